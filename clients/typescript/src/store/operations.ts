// What a store, a batch and an owner all offer.
import { ignore } from '../errors.js';
import { bind } from '../state/bound-handle.js';
import type { Handles, States } from '../state/definitions.js';
import { choose, TIME_DOMAINS, type Time } from '../state/descriptor.js';
import type { Channel } from '../state/handle.js';
import type { Reader } from '../wire/reader.js';
import {
  Action,
  checkInt64,
  checkLimit,
  checkTime,
  givenKey,
  type Key,
  type ReadResult,
  Step,
} from '../wire/step.js';
import type { Writer } from '../wire/writer.js';
import { type Events, readEvents } from './events.js';

export interface TimerOptions {
  /** Default: `event`. */
  readonly time?: Time;
  readonly namespace?: Key;
}

export interface Clocks {
  readonly watermarkMs: number | undefined;
  /** Trails the watermark while an event-time timer is unacknowledged. */
  readonly eventClockMs: number | undefined;
  /** False: a poll would give nothing. */
  readonly eventsDue: boolean;
}

/** Each state is a property too, unless its name is taken; `states` has them all. */
export type WithStates<Base, S extends States> = Base & Omit<Handles<S>, keyof Base | 'then'>;

export function withStates<Base extends { readonly states: object }, S extends States>(
  base: Base,
): WithStates<Base, S> {
  for (const [name, value] of Object.entries(base.states)) {
    if (!(name in base) && name !== 'then') Object.defineProperty(base, name, { value, enumerable: true });
  }
  return base as WithStates<Base, S>;
}

export function handlesOf<S extends States>(channel: Channel, definitions: S): Handles<S> {
  const handles = Object.entries(definitions).map(([name, definition]) => {
    const handle = definition.handle(channel, name);
    return [name, definition.scope === 'keyed' ? handle : bind(handle, '')];
  });
  return Object.fromEntries(handles);
}

export function timerStep(action: number, key: Key, timeMs: number, options?: TimerOptions): Step<void> {
  const write = (writer: Writer): void => {
    writer.integer(1, choose('time', TIME_DOMAINS, options?.time ?? 'event'));
    writer.integer(2, checkTime("The timer's time", timeMs));
  };
  return new Step(action, write, ignore, '', givenKey(key), options && { namespace: options.namespace });
}

export class Operations<S extends States> {
  readonly states: Handles<S>;
  // Truly private, so that states can have any of these names.
  readonly #channel: Channel;
  readonly #definitions: S;

  constructor(channel: Channel, definitions: S) {
    this.#channel = channel;
    this.#definitions = definitions;
    this.states = handlesOf(channel, definitions);
  }

  /** A timer is its key, namespace, kind of time and time: setting it twice makes one. */
  setTimer(key: Key, timeMs: number, options?: TimerOptions): Promise<void> {
    return this.#channel.run(timerStep(Action.setTimer, key, timeMs, options));
  }

  deleteTimer(key: Key, timeMs: number, options?: TimerOptions): Promise<void> {
    return this.#channel.run(timerStep(Action.deleteTimer, key, timeMs, options));
  }

  /** The timers, expiries and closed windows that are due. They stay due until acknowledged. */
  pollEvents(limit?: number): Promise<Events<S>> {
    const write = (writer: Writer): void => {
      if (limit !== undefined) writer.integer(1, checkLimit('The limit', limit));
    };
    return this.#run(Action.pollEvents, write, (result) => readEvents(result, this.#definitions));
  }

  ackEvents(events: readonly { readonly token: Uint8Array }[]): Promise<void> {
    const write = (writer: Writer): void => {
      for (const { token } of events) writer.bytes(1, token);
    };
    return this.#run(Action.ackEvents, write, ignore);
  }

  /** `idle` leaves the input out of the store's watermark until it advances again. */
  advanceWatermark(timeMs: number | 'idle', input = ''): Promise<Clocks> {
    const write = (writer: Writer): void => {
      writer.bytes(1, input);
      if (timeMs === 'idle') writer.empty(3);
      else writer.integer(2, checkTime('The watermark', timeMs));
    };
    return this.#run(Action.advanceWatermark, write, readClocks);
  }

  /** Moves the clock of a store that was opened with `manualClock`. */
  setClock(timeMs: number): Promise<void> {
    return this.#run(Action.setClock, (writer) => writer.integer(1, checkTime('The time', timeMs)), ignore);
  }

  #run<T>(action: number, write: (writer: Writer) => void, read: ReadResult<T>): Promise<T> {
    return this.#channel.run(new Step(action, write, read));
  }
}

/** Operations that commit together, and so can carry a source's position. */
export class AtomicOperations<S extends States> extends Operations<S> {
  readonly #channel: Channel;

  constructor(channel: Channel, definitions: S) {
    super(channel, definitions);
    this.#channel = channel;
  }

  /**
   * Records where to resume a source. Fails with POSITION_MISMATCH unless the stored offset is `expected`
   * (0 if none) or, without that, unless the offset moves forward.
   */
  setPosition(
    source: string,
    offset: number | bigint,
    options?: { expected?: number | bigint },
  ): Promise<void> {
    const write = (writer: Writer): void => {
      writer.bytes(1, source);
      writer.integer(2, checkInt64('The offset', offset));
      if (options?.expected !== undefined)
        writer.integer(3, checkInt64('The expected offset', options.expected));
    };
    return this.#channel.run(new Step(Action.setPosition, write, ignore));
  }
}

function readClocks(result: Reader): Clocks {
  const reader = result.message();
  const values: (number | undefined)[] = [];
  for (let field = reader.next(); field !== 0; field = reader.next())
    if (field <= 3) values[field] = reader.integer();
  return { watermarkMs: values[1], eventClockMs: values[2], eventsDue: Boolean(values[3]) };
}
