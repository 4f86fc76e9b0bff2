// Timers, expiries and closed windows, as a poll gives them.

import { EbbError, ignore, invalid } from '../errors.js';
import { TimeDomain } from '../gen/ebbstore/v1/state_descriptor_pb.js';
import type { EntryOf, StateDefinition, States } from '../state/definitions.js';
import type { Time } from '../state/descriptor.js';
import { NO_BYTES } from '../state/handle.js';
import { isWindowed, type WindowedState } from '../state/windows.js';
import { Reader } from '../wire/reader.js';
import { type Entry, readBounds, type WindowBounds } from '../wire/results.js';
import { Action, Step } from '../wire/step.js';
import type { Writer } from '../wire/writer.js';

interface EventBase {
  /** What acknowledges it. */
  readonly token: Buffer;
  readonly key: Buffer;
  readonly namespace: Buffer;
}

export interface TimerEvent extends EventBase {
  readonly type: 'timer';
  readonly time: Time;
  readonly timeMs: number;
}

/** Test `state` to narrow `entry` to that state's type. */
export type ExpiryEvent<S extends States = States> = {
  [N in keyof S & string]: S[N] extends WindowedState
    ? never
    : EventBase & {
        readonly type: 'expiry';
        readonly state: N;
        readonly expiresAtMs: number;
        /** Its last content. It is decoded when first read, so that one bad value cannot block a poll. */
        readonly entry: EntryOf<S[N]>;
        /** The contract's Entry message. */
        readonly entryBytes: Buffer;
      };
}[keyof S & string];

interface ClosedWindow<N, T, Content> extends EventBase, WindowBounds {
  readonly type: 'window';
  readonly state: N;
  /** The aggregate, or a list's values in time order. If one cannot be decoded, reading this throws. */
  readonly value: Content;
  /** The same with their timestamps. An aggregate has one entry. */
  readonly entries: Entry<T>[];
  /** A write within the allowed lateness has fired it. It replaces what earlier events said about this time. */
  readonly late: boolean;
}

/** Test `state` to narrow `value` to that state's type. */
export type WindowEvent<S extends States = States> = string extends keyof S
  ? ClosedWindow<string, unknown, unknown>
  : {
      [N in keyof S & string]: S[N] extends WindowedState<unknown, infer T, infer Content>
        ? ClosedWindow<N, T, Content>
        : never;
    }[keyof S & string];

export type StoreEvent<S extends States = States> = TimerEvent | ExpiryEvent<S> | WindowEvent<S>;

export interface Events<S extends States = States> {
  readonly events: StoreEvent<S>[];
  /** Poll again after acknowledging these. */
  readonly more: boolean;
}

/**
 * An event does not name its codec. So a poll on a shared store is followed by these peeks, which the server
 * refuses if a state is no longer what the caller declared.
 */
export function eventChecks(states: States): Step<void>[] {
  const countOne = (writer: Writer): void => {
    writer.integer(4, 1);
    writer.flag(6, true);
  };
  return Object.entries(states).flatMap(([name, definition]) => {
    const { descriptor } = definition;
    if (!descriptor.notifyOnExpiry && !isWindowed(definition)) return [];
    const isCollection = descriptor.kind.case === 'list' || descriptor.kind.case === 'map';
    const [action, write] = isCollection ? [Action.range, countOne] : [Action.get, undefined];
    return new Step(action, write, ignore, name, '', { peek: true });
  });
}

export function readEvents<S extends States>(result: Reader, states: S): Events<S> {
  const reader = result.message();
  const events: StoreEvent<S>[] = [];
  let more = false;
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1) events.push(readEvent(reader.message(), states) as StoreEvent<S>);
    else if (field === 2) more = reader.integer() !== 0;
  }
  return { events, more };
}

export function readEvent(reader: Reader, states: States): object {
  const base = { token: NO_BYTES, key: NO_BYTES, namespace: NO_BYTES };
  let cause: object = {};
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1) base.token = reader.copy();
    else if (field === 2) base.key = reader.copy();
    else if (field === 3) base.namespace = reader.copy();
    else if (field === 4) cause = readTimer(reader.message());
    else if (field === 5) cause = readExpiry(reader.message(), states);
    else if (field === 6) cause = readWindow(reader.message(), states);
  }
  return Object.assign(cause, base);
}

function readTimer(reader: Reader): object {
  const timer = { type: 'timer', time: 'processing', timeMs: 0 };
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1 && reader.integer() === TimeDomain.EVENT) timer.time = 'event';
    else if (field === 2) timer.timeMs = reader.integer();
  }
  return timer;
}

function readExpiry(reader: Reader, states: States): object {
  let state = '';
  let entryBytes = NO_BYTES;
  let entry: unknown;
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1) state = reader.text();
    else if (field === 2) entryBytes = reader.copy();
  }
  const fields = new Reader(entryBytes);
  return {
    type: 'expiry',
    state,
    expiresAtMs: fields.find(7) ? fields.integer() : 0,
    entryBytes,
    get entry(): unknown {
      const definition = definitionOf(states, state, 'expiry');
      if (!definition.descriptor.notifyOnExpiry) throw changed(state);
      entry ??= definition.readEntry(Reader.around(entryBytes));
      return entry;
    },
  };
}

function readWindow(reader: Reader, states: States): object {
  const window = {
    type: 'window',
    state: '',
    startMs: 0,
    endMs: 0,
    late: false,
    value: undefined as unknown,
    entries: [] as Entry<unknown>[],
  };
  const content = reader.clone();
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1) window.state = reader.text();
    else if (field === 2) ({ startMs: window.startMs, endMs: window.endMs } = readBounds(reader));
    else if (field === 4) window.late = reader.integer() !== 0;
  }
  try {
    const definition = definitionOf(states, window.state, 'window');
    if (!isWindowed(definition)) throw changed(window.state);
    while (content.find(3)) window.entries.push(definition.readEntry(content));
    window.value = definition.contentOf(window.entries);
  } catch (thrown) {
    // So that one bad value cannot block a poll.
    const get = (): never => {
      throw thrown;
    };
    Object.defineProperties(window, { value: { get }, entries: { get } });
  }
  return window;
}

function definitionOf(states: States, state: string, cause: 'expiry' | 'window'): StateDefinition {
  if (Object.hasOwn(states, state)) return states[state] as StateDefinition;
  const event =
    cause === 'expiry' ? `An entry of state "${state}" expired` : `A window of state "${state}" closed`;
  throw invalid(`${event}. Declare that state, or drop it.`);
}

function changed(state: string): EbbError {
  const message = `State "${state}" has changed since you opened the store. Open it again with the new declaration.`;
  return new EbbError('FAILED_PRECONDITION', 'DESCRIPTOR_MISMATCH', message);
}
