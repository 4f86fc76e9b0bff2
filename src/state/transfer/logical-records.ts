// Moves state in and out of a store as logical records: its content without its key layout, as snapshots hold
// it. This file exports a whole store, and import-records.ts writes records into one. changes.ts has the further
// records of a delta of format 1, and stored-records.ts serves checkpoints, which keep the key layout.

import { EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import { type Key, type KeyRange, resumed, withPrefix } from '../../storage/key-value.js';
import {
  addressIn,
  cellKeyOf,
  domainOf,
  SHARDS,
  type SliceAddress,
  serialOf,
  serialOfExpiry,
  subKeyOf,
  Table,
  tablePrefix,
  timeOf,
  timerAddressIn,
  timerPrefix,
} from '../encoding/keys.js';
import { type CollectionHeader, decodeExpiry, type Stamp, type StoredEntry } from '../encoding/records.js';
import type { Timer } from '../operations/operation.js';
import { walk } from '../operations/walk.js';
import { isCollection, type State, type TimeDomain } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { TIME_DOMAINS } from '../timers/timers.js';
import { queueRange } from '../ttl/expiry-queue.js';
import { livenessOf } from '../ttl/ttl.js';
import type { WindowStep } from '../windows/window-steps.js';

export interface EntryRecord extends SliceAddress, Stamp {
  readonly type: 'entry';
  readonly state: State;
  /** Empty unless the state is a map. */
  readonly mapKey: Slice;
  /** For a list: the element's number, and how many elements the list was ever given. Otherwise 0. */
  readonly sequence: number;
  readonly appended: number;
  readonly payload: Slice;
  /** With windows, the record is a pane that starts at `timestampMs`, or a list's element. */
  readonly window?: {
    readonly endMs: number;
    /** Its key's windows that end before this time have closed. */
    readonly dueMs: number;
  };
}

export interface ExpiryRecord extends SliceAddress {
  readonly type: 'expiry';
  readonly state: State;
  readonly mapKey: Slice;
  /** The expiry's position in its state's queue. */
  readonly serial: number;
  readonly timestampMs: number;
  readonly expiresAtMs: number;
  readonly payload: Slice;
}

export interface TimerRecord extends SliceAddress, Timer {
  readonly type: 'timer';
}

export type LogicalRecord = EntryRecord | ExpiryRecord | TimerRecord;

/** A stored key, with its record unless that is left out of snapshots. */
export type Exported = readonly [key: Key, record: LogicalRecord | undefined];

/** A section of a store's records, which `recordsFrom` yields in storage order from `resumeAt` on. */
export interface Part {
  readonly recordsFrom: (resumeAt: Key) => Iterable<Exported>;
  /** The state whose entries this part holds. Set only if the state is not a list or a map. */
  readonly pointsOf?: State;
}

export function partsOfStore(session: Session): Part[] {
  return [
    ...[...session.metadata.states.values()].flatMap((state) => partsOfState(session, state)),
    // In the order of their keys, which is the quickest to restore.
    ...TIME_DOMAINS.toReversed().map((domain) => ({
      recordsFrom: (resumeAt: Key) => exportTimers(session, domain, resumeAt),
    })),
  ];
}

function partsOfState(session: Session, state: State): Part[] {
  return [
    { recordsFrom: (resumeAt) => exportExpiries(session, state, resumeAt) },
    {
      recordsFrom: (resumeAt) => exportEntries(session, state, resumeAt),
      pointsOf: isCollection(state) ? undefined : state,
    },
  ];
}

/** Returns the key ranges of a state's entries, one per shard. */
export function pointRanges(state: State): KeyRange[] {
  return Array.from({ length: SHARDS }, (_, shard) => withPrefix(tablePrefix(Table.data, state.id, shard)));
}

export function isInSnapshots(session: Session, state: State, stamp: Stamp): boolean {
  return keepsExpired(state) || livenessOf(session, state, stamp) === 'live';
}

/** Whether snapshots hold an entry of this state that has expired. */
export function keepsExpired(state: State): boolean {
  return state.notifyOnExpiry || state.ttl?.keepExpiredInSnapshots === true;
}

export function entryRecord(
  state: State,
  cell: Key,
  sub: Slice,
  entry: StoredEntry,
  header?: CollectionHeader,
): EntryRecord {
  const isList = state.kind.type === 'list';
  const { key, namespace } = addressIn(cell);
  return {
    type: 'entry',
    state,
    key,
    namespace,
    mapKey: isList ? EMPTY_SLICE : sub,
    sequence: isList ? serialOf(sub) : 0,
    appended: header?.appended ?? 0,
    timestampMs: entry.timestampMs,
    ownTtlMs: entry.ownTtlMs,
    renewedMs: entry.renewedMs,
    payload: entry.payload.copy(),
  };
}

function windowRecord(state: State, { cell, startMs, endMs, dueMs, payload }: WindowStep): EntryRecord {
  const entry = { mapKey: EMPTY_SLICE, sequence: 0, appended: 0, timestampMs: startMs, ownTtlMs: undefined };
  return { type: 'entry', state, ...addressIn(cell), ...entry, payload, window: { endMs, dueMs } };
}

export function expiryRecord(state: State, key: Key, record: Slice): ExpiryRecord {
  const { dataKey, ...expiry } = decodeExpiry(record);
  const mapKey = state.kind.type === 'map' ? subKeyOf(cellKeyOf(dataKey), dataKey) : EMPTY_SLICE;
  const serial = serialOfExpiry(key);
  return {
    type: 'expiry',
    state,
    ...addressIn(dataKey),
    mapKey,
    serial,
    ...expiry,
    payload: Slice.of(expiry.payload),
  };
}

export function timerRecord(storageKey: Key): TimerRecord {
  const { key, namespace } = timerAddressIn(storageKey);
  return { type: 'timer', key, namespace, timeDomain: domainOf(storageKey), timeMs: timeOf(storageKey) };
}

function* exportEntries(session: Session, state: State, resumeAt: Key): Generator<Exported, void> {
  for (const step of walk(session.kv, state, resumeAt)) {
    if (step.type === 'window') yield [step.key, windowRecord(state, step)];
    else if (step.type === 'entry' && isInSnapshots(session, state, step.entry))
      yield [step.key, entryRecord(state, step.cell, step.sub, step.entry, step.header)];
    else yield [step.key, undefined];
  }
}

function* exportExpiries(session: Session, state: State, resumeAt: Key): Generator<Exported, void> {
  for (const [key, record] of session.kv.range(resumed(queueRange(state), resumeAt))) {
    yield [key, expiryRecord(state, key, record)];
  }
}

function* exportTimers(session: Session, timeDomain: TimeDomain, resumeAt: Key): Generator<Exported, void> {
  for (const [key] of session.kv.range(resumed(withPrefix(timerPrefix(timeDomain)), resumeAt))) {
    yield [key, timerRecord(key)];
  }
}
