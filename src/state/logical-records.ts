// A store's content with nothing of its layout: what snapshots hold.
import { NO_BYTES } from '../base/bytes.js';
import { type Key, type KeyRange, withPrefix } from '../storage/key-value.js';
import { Cell, POINT } from './cell.js';
import { isCollection, type State, type TimeDomain } from './descriptor.js';
import { queueExpiry, queueRange } from './expiry-queue.js';
import {
  addressOf,
  cellKey,
  cellKeyOf,
  elementPrefix,
  serialKey,
  serialOf,
  subKeyOf,
  timeOf,
  timerAddressOf,
  timerPartition,
  toBytes,
  toKey,
} from './keys.js';
import type { Address, Timer } from './operation.js';
import { decodeExpiry, type Stamp } from './records.js';
import type { Session } from './session.js';
import { setTimer, TIME_DOMAINS } from './timers.js';
import { livenessOf } from './ttl.js';
import { walk } from './walk.js';

export interface EntryRecord extends Address, Stamp {
  readonly type: 'entry';
  readonly state: State;
  /** Empty unless the state is a map. */
  readonly mapKey: Buffer;
  /** For a list: the element's number, and how many elements the list was ever given. Otherwise 0. */
  readonly sequence: number;
  readonly appended: number;
  readonly isExpired: boolean;
  readonly payload: Buffer;
}

export interface ExpiryRecord extends Address {
  readonly type: 'expiry';
  readonly state: State;
  readonly mapKey: Buffer;
  readonly timestampMs: number;
  readonly expiresAtMs: number;
  readonly payload: Buffer;
}

export interface TimerRecord extends Address, Timer {
  readonly type: 'timer';
}

export type LogicalRecord = EntryRecord | ExpiryRecord | TimerRecord;

/** A stored key, with its record unless that is left out of snapshots. */
export type Exported = readonly [key: Key, record: LogicalRecord | undefined];

/** Each source gives a part of the store, in key order from the given key. */
export function recordSources(session: Session): ((resumeAt: Key) => Iterable<Exported>)[] {
  const states = [...session.ledger.states.values()];
  return [
    ...states.map((state) => (resumeAt: Key) => exportEntries(session, state, resumeAt)),
    ...states.map((state) => (resumeAt: Key) => exportExpiries(session, state, resumeAt)),
    ...TIME_DOMAINS.map((domain) => (resumeAt: Key) => exportTimers(session, domain, resumeAt)),
  ];
}

/** Adds a record to the store. False if its entry is there already. */
export function importRecord(session: Session, record: LogicalRecord): boolean {
  session.spend();
  if (record.type === 'timer') {
    setTimer(session, record, record);
    return true;
  }
  const { state, payload } = record;
  const key = cellKey(state.id, record);
  if (record.type === 'expiry') {
    const dataKey = isCollection(state) ? elementPrefix(key, 0) + toKey(record.mapKey) : key;
    queueExpiry(session, state, { ...record, dataKey });
    return true;
  }
  const cell = new Cell(session, state, key);
  const isList = state.kind.type === 'list';
  const sub = isList ? serialKey(record.sequence) : isCollection(state) ? toKey(record.mapKey) : POINT;
  if (cell.load(sub) || (cell.head && cell.head.appended !== record.appended)) return false;
  if (isList) cell.openHead().appended = record.appended;
  cell.store(sub, undefined, record, payload);
  return true;
}

function* exportEntries(session: Session, state: State, resumeAt: Key): Generator<Exported, void> {
  const keepsExpired = state.notifyOnExpiry || state.ttl?.keepExpiredInSnapshots;
  const isList = state.kind.type === 'list';
  for (const step of walk(session.kv.base, state, resumeAt)) {
    const isExpired = step.type === 'entry' && livenessOf(session, state, step.entry) === 'expired';
    if (step.type !== 'entry' || (isExpired && !keepsExpired)) {
      yield [step.key, undefined];
      continue;
    }
    const { key, namespace } = addressOf(step.cell);
    const { timestampMs, ownTtlMs, payload } = step.entry;
    const mapKey = isList ? NO_BYTES : toBytes(step.sub);
    const sequence = isList ? serialOf(step.sub) : 0;
    const appended = step.head?.appended ?? 0;
    yield [
      step.key,
      {
        type: 'entry',
        state,
        key,
        namespace,
        mapKey,
        sequence,
        appended,
        timestampMs,
        ownTtlMs,
        isExpired,
        payload,
      },
    ];
  }
}

function* exportExpiries(session: Session, state: State, resumeAt: Key): Generator<Exported, void> {
  for (const [key, record] of session.kv.base.range(resumed(queueRange(state), resumeAt))) {
    const { dataKey, ...expiry } = decodeExpiry(record);
    const mapKey = state.kind.type === 'map' ? toBytes(subKeyOf(cellKeyOf(dataKey), dataKey)) : NO_BYTES;
    yield [key, { type: 'expiry', state, ...addressOf(dataKey), mapKey, ...expiry }];
  }
}

function* exportTimers(session: Session, timeDomain: TimeDomain, resumeAt: Key): Generator<Exported, void> {
  for (const [key] of session.kv.base.range(resumed(withPrefix(timerPartition(timeDomain)), resumeAt))) {
    yield [key, { type: 'timer', ...timerAddressOf(key), timeDomain, timeMs: timeOf(key) }];
  }
}

function resumed({ from, to }: KeyRange, resumeAt: Key): KeyRange {
  return { from: resumeAt > from ? resumeAt : from, to };
}
