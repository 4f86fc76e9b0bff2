// The layout of the values in the data and expiries tables. Times and counts are big-endian doubles.

import { ByteReader, ByteWriter } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import type { HashedKey, Key, Writer } from '../../storage/key-value.js';

/** What decides when an entry expires. */
export interface Stamp {
  readonly timestampMs: number;
  /** The TTL of the write, which replaces the state's. */
  readonly ownTtlMs: number | undefined;
  /** In a collection that expires whole: its last renewal, from which the TTL counts in place of `timestampMs`. */
  readonly renewedMs?: number;
}

export interface StoredEntry extends Stamp {
  /** The time under which the expiry index has it, if it is indexed. A renewal does not move the index record. */
  readonly indexedAtMs: number | undefined;
  /** It may lie in storage's own memory, so copy it to keep it beyond the operation. */
  readonly payload: Slice;
}

/** The record that describes a list or map. It exists for as long as the collection has elements. */
export interface CollectionHeader {
  /** Part of each element's key, so that elements of a cleared collection are unreachable at once. */
  readonly generation: number;
  count: number;
  sizeBytes: number;
  /** How many elements were appended to the list, and so the next one's sequence number. */
  appended: number;
  /** Set if the collection expires whole. */
  renewedMs: number | undefined;
}

/** An expired entry or a closed window that waits for its event to be acknowledged. A window's timestamp is its start. */
export interface QueuedExpiry {
  readonly dataKey: Key;
  readonly timestampMs: number;
  readonly expiresAtMs: number;
  readonly payload: Buffer;
}

// An entry is its flags, its timestamp, its index time, its own TTL, and its payload. The flags tell which it has.
const HAS_OWN_TTL = 1;
/** An entry with its own TTL is always indexed. */
const IS_UNINDEXED = 2;
const TIMESTAMP_AT = 1;
const INDEXED_AT = 9;
const OWN_TTL_AT = 17;

/** Writes an entry straight into the writer's memory. */
export function putEntry(
  writer: Writer,
  key: HashedKey,
  { timestampMs, ownTtlMs }: Stamp,
  indexedAtMs: number | undefined,
  payload: Slice,
  isNew = false,
): void {
  const flags = ownTtlMs !== undefined ? HAS_OWN_TTL : indexedAtMs === undefined ? IS_UNINDEXED : 0;
  const payloadAt = payloadAfter(flags);
  const record = writer.reserve(key, payloadAt + payload.length, isNew);
  record.setByte(0, flags);
  record.setDouble(TIMESTAMP_AT, timestampMs);
  if (indexedAtMs !== undefined) record.setDouble(INDEXED_AT, indexedAtMs);
  if (ownTtlMs !== undefined) record.setDouble(OWN_TTL_AT, ownTtlMs);
  record.setBytes(payloadAt, payload);
}

export function decodeEntry(record: Slice, header?: CollectionHeader): StoredEntry {
  const flags = record.byteAt(0);
  return {
    timestampMs: record.doubleAt(TIMESTAMP_AT),
    ownTtlMs: flags === HAS_OWN_TTL ? record.doubleAt(OWN_TTL_AT) : undefined,
    renewedMs: header?.renewedMs,
    indexedAtMs: flags === IS_UNINDEXED ? undefined : record.doubleAt(INDEXED_AT),
    payload: record.from(payloadAfter(flags)),
  };
}

function payloadAfter(flags: number): number {
  return flags === HAS_OWN_TTL ? OWN_TTL_AT + 8 : flags === IS_UNINDEXED ? INDEXED_AT : OWN_TTL_AT;
}

const RENEWED_AT = 32;

export function putCollectionHeader(
  writer: Writer,
  key: HashedKey,
  header: CollectionHeader,
  isNew = false,
): void {
  const record = writer.reserve(key, header.renewedMs === undefined ? RENEWED_AT : RENEWED_AT + 8, isNew);
  record.setDouble(0, header.generation);
  record.setDouble(8, header.count);
  record.setDouble(16, header.sizeBytes);
  record.setDouble(24, header.appended);
  if (header.renewedMs !== undefined) record.setDouble(RENEWED_AT, header.renewedMs);
}

export function decodeCollectionHeader(record: Slice): CollectionHeader {
  return {
    generation: record.doubleAt(0),
    count: record.doubleAt(8),
    sizeBytes: record.doubleAt(16),
    appended: record.doubleAt(24),
    renewedMs: record.length > RENEWED_AT ? record.doubleAt(RENEWED_AT) : undefined,
  };
}

/** The record starts with the event's id, as a timer's record does, so `eventIdOf` reads both. */
export function encodeExpiry(
  id: Slice,
  { dataKey, timestampMs, expiresAtMs, payload }: QueuedExpiry,
): Buffer {
  const writer = new ByteWriter(32 + id.length + dataKey.length + payload.length);
  return writer.bytes(id).latin1(dataKey).double(timestampMs).double(expiresAtMs).bytes(payload).finish();
}

export function decodeExpiry(record: Slice): QueuedExpiry {
  const reader = new ByteReader(record);
  reader.latin1();
  return {
    dataKey: reader.latin1(),
    timestampMs: reader.double(),
    expiresAtMs: reader.double(),
    payload: reader.bytes(),
  };
}

export function putTimer(writer: Writer, key: HashedKey, id: Slice, isNew: boolean): void {
  const record = writer.reserve(key, 4 + id.length, isNew);
  record.setUint32(0, id.length);
  record.setBytes(4, id);
}

export function eventIdOf(record: Slice): Key {
  return new ByteReader(record).latin1();
}
