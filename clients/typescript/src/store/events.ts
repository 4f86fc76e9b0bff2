// Timers and expiries, as a poll gives them.

import { EbbError, ignore, invalid } from '../errors.js';
import { TimeDomain } from '../gen/ebbstore/v1/state_descriptor_pb.js';
import type { EntryOf, States } from '../state/definitions.js';
import type { Time } from '../state/descriptor.js';
import { NO_BYTES } from '../state/handle.js';
import { Reader } from '../wire/reader.js';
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
  [N in keyof S & string]: EventBase & {
    readonly type: 'expiry';
    readonly state: N;
    readonly expiresAtMs: number;
    /** Its last content. It is decoded when first read, so that one bad value cannot block a poll. */
    readonly entry: EntryOf<S[N]>;
    /** The contract's Entry message. */
    readonly entryBytes: Buffer;
  };
}[keyof S & string];

export type StoreEvent<S extends States = States> = TimerEvent | ExpiryEvent<S>;

export interface Events<S extends States = States> {
  readonly events: StoreEvent<S>[];
  /** Poll again after acknowledging these. */
  readonly more: boolean;
}

/**
 * An expiry does not name its codec. So a poll on a shared store is followed by these peeks, which the server
 * refuses if a state is no longer what the caller declared.
 */
export function expiryChecks(states: States): Step<void>[] {
  const countOne = (writer: Writer): void => {
    writer.integer(4, 1);
    writer.flag(6, true);
  };
  return Object.entries(states).flatMap(([name, { descriptor }]) => {
    if (!descriptor.notifyOnExpiry) return [];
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
      const definition = Object.hasOwn(states, state) ? states[state] : undefined;
      if (!definition) throw invalid(`An entry of state "${state}" expired. Declare that state, or drop it.`);
      if (!definition.descriptor.notifyOnExpiry) {
        const message = `State "${state}" has changed since you opened the store. Open it again with the new declaration.`;
        throw new EbbError('FAILED_PRECONDITION', 'DESCRIPTOR_MISMATCH', message);
      }
      entry ??= definition.readEntry(Reader.around(entryBytes));
      return entry;
    },
  };
}
