// The functions that give a state windows. docs/guides/windows.md has the rules.
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { type Duration, toMilliseconds } from '../duration.js';
import { invalid } from '../errors.js';
import {
  type StateDescriptor,
  StateDescriptorSchema,
  WindowingSchema,
  WindowType,
} from '../gen/ebbstore/v1/state_descriptor_pb.js';
import type { Entry } from '../wire/results.js';
import type { Key, KeyOptions } from '../wire/step.js';
import type { KeyedState, Late, Windowable } from './definitions.js';
import { checkNames, choose, TIME_DOMAINS, type Time } from './descriptor.js';
import type { FoldHandle } from './single-handles.js';

interface Aligned {
  /** Moves the starts, which are otherwise multiples of the slide since 1970 in UTC. */
  readonly offset?: Duration;
}

export type WindowOptions = (
  | (Aligned & { readonly tumbling: Duration; hopping?: never; every?: never; session?: never })
  | (Aligned & { readonly hopping: Duration; readonly every: Duration; tumbling?: never; session?: never })
  | { readonly session: Duration; tumbling?: never; hopping?: never; every?: never; offset?: never }
) & {
  /** Default: `event`. */
  readonly time?: Time;
  /** A window that has closed still takes writes for this long, and fires again for each. */
  readonly allowedLateness?: Duration;
};

export interface RollingOptions<D extends Time = Time> extends Aligned {
  /** A whole number of steps. */
  readonly last: Duration;
  readonly every: Duration;
  /** Default: `processing`. */
  readonly time?: D;
}

/** A state whose windows close. `Content` is what a closed one holds. */
export interface WindowedState<H = unknown, T = unknown, Content = unknown> extends KeyedState<H, T> {
  contentOf(entries: readonly Entry<T>[]): Content;
}

export interface RollingHandle<Term, T, L>
  extends Pick<FoldHandle<Term, T, L>, 'get' | 'getEntry' | 'clear' | 'scan'> {
  /** Gives the aggregate with this term in it, or `undefined` if the write was late. */
  add(key: Key, term: Term, options?: KeyOptions): Promise<T | L>;
}

const TYPES = {
  tumbling: { type: WindowType.TUMBLING, options: ['offset'] },
  hopping: { type: WindowType.HOPPING, options: ['every', 'offset'] },
  session: { type: WindowType.SESSION, options: [] },
};

/** Groups the writes to a list, a reducing state or stats by their time. Each window that closes gives an event. */
export function windowed<H, T, Content>(
  state: Windowable<H, T, Content>,
  options: WindowOptions,
): WindowedState<H, T, Content> {
  const name = (['tumbling', 'hopping', 'session'] as const).find((each) => options?.[each] !== undefined);
  if (!name) throw invalid('Give the window as tumbling, hopping or session.', 'INVALID_DESCRIPTOR');
  checkNames(options, [name, ...TYPES[name].options, 'time', 'allowedLateness']);
  const descriptor = withWindow(state, options.time, 'event', {
    type: TYPES[name].type,
    sizeMs: lengthOf(name, options[name]),
    slideMs: name === 'hopping' ? lengthOf('every', options.every) : 0n,
    offsetMs: lengthOf('offset', options.offset ?? 0, 0),
    allowedLatenessMs: lengthOf('allowedLateness', options.allowedLateness ?? 0, 0),
  });
  const { handle, contentOf } = state.inWindows;
  return { scope: 'keyed', descriptor, readEntry: state.readEntry, handle, contentOf };
}

/** Makes a reducing state or stats cover only the last so long. It gives no events. */
export function rolling<Term, T, L, D extends Time = 'processing'>(
  state: KeyedState<FoldHandle<Term, T, L>, T> & Pick<Windowable, 'inWindows'>,
  options: RollingOptions<D>,
): KeyedState<RollingHandle<Term, T, L | Late<NoInfer<D>>>, T> {
  checkNames(options, ['last', 'every', 'offset', 'time']);
  const descriptor = withWindow(state, options.time, 'processing', {
    type: WindowType.ROLLING,
    sizeMs: lengthOf('last', options.last),
    slideMs: lengthOf('every', options.every),
    offsetMs: lengthOf('offset', options.offset ?? 0, 0),
  });
  return { scope: 'keyed', descriptor, readEntry: state.readEntry, handle: state.handle };
}

export function isWindowed(state: object | undefined): state is WindowedState {
  return state !== undefined && 'contentOf' in state;
}

function lengthOf(what: string, length: Duration | undefined, leastMs = 1): bigint {
  return BigInt(toMilliseconds(length as Duration, what, leastMs));
}

function withWindow(
  state: Pick<Windowable, 'descriptor' | 'inWindows'>,
  time: Time | undefined,
  defaultTime: Time,
  window: MessageInitShape<typeof WindowingSchema>,
): StateDescriptor {
  if (!state?.inWindows)
    throw invalid('Only listState(), reducingState() and statsState() take a window.', 'INVALID_DESCRIPTOR');
  const own = state.inWindows.time;
  if (time && own && time !== own)
    throw invalid(`The state is in ${own} time, and its window in ${time} time.`, 'INVALID_DESCRIPTOR');
  return create(StateDescriptorSchema, {
    ...state.descriptor,
    window: create(WindowingSchema, window),
    timeDomain: choose('time', TIME_DOMAINS, time ?? own ?? defaultTime),
  });
}
