// The layout of the values in the data and expiries tables. Times and counts are big-endian doubles.
import { ByteReader, ByteWriter, readDouble, writeDouble } from '../../base/bytes.js';
import type { Key } from '../../storage/key-value.js';

/** What decides when an entry expires. */
export interface Stamp {
  readonly timestampMs: number;
  /** The TTL of the write, which replaces the state's. */
  readonly ownTtlMs: number | undefined;
}

export interface StoredEntry extends Stamp {
  /** The time under which the expiry index lists the entry. A renewal usually leaves it unchanged. */
  readonly indexedAtMs: number;
  readonly payload: Buffer;
}

/** The record that describes a list or map. It exists for as long as the collection has elements. */
export interface CollectionHeader {
  /** Part of each element's key, so that elements of a cleared collection are unreachable at once. */
  readonly generation: number;
  count: number;
  sizeBytes: number;
  /** How many elements were appended to the list, and so the next one's sequence number. */
  appended: number;
}

/** An expired entry that waits for its event to be acknowledged. */
export interface QueuedExpiry {
  readonly dataKey: Key;
  readonly timestampMs: number;
  readonly expiresAtMs: number;
  readonly payload: Buffer;
}

const HAS_OWN_TTL = 1;
const TIMESTAMP_AT = 1;
const INDEXED_AT = 9;
const OWN_TTL_AT = 17;

export function encodeEntry(stamp: Stamp, indexedAtMs: number, payload: Uint8Array): Buffer {
  const record = Buffer.allocUnsafe(entryRecordBytes(stamp, payload));
  writeEntry(record, 0, stamp, indexedAtMs, payload);
  return record;
}

export function entryRecordBytes({ ownTtlMs }: Stamp, payload: Uint8Array): number {
  return OWN_TTL_AT + (ownTtlMs === undefined ? 0 : 8) + payload.length;
}

/** Writes flags, the timestamp, the index time, the entry's own TTL if it has one, and the payload. */
export function writeEntry(
  target: Buffer,
  start: number,
  stamp: Stamp,
  indexedAtMs: number,
  payload: Uint8Array,
): void {
  const { timestampMs, ownTtlMs } = stamp;
  target[start] = ownTtlMs === undefined ? 0 : HAS_OWN_TTL;
  writeDouble(timestampMs, target, start + TIMESTAMP_AT);
  writeDouble(indexedAtMs, target, start + INDEXED_AT);
  const end = ownTtlMs === undefined ? start + OWN_TTL_AT : writeDouble(ownTtlMs, target, start + OWN_TTL_AT);
  target.set(payload, end);
}

export function decodeEntry(record: Buffer): StoredEntry {
  const { timestampMs, ownTtlMs } = decodeStamp(record);
  return {
    timestampMs,
    ownTtlMs,
    indexedAtMs: readDouble(record, INDEXED_AT),
    payload: record.subarray(payloadAt(record)),
  };
}

export function decodeStamp(record: Buffer): Stamp {
  const ownTtlMs = record[0] === HAS_OWN_TTL ? readDouble(record, OWN_TTL_AT) : undefined;
  return { timestampMs: readDouble(record, TIMESTAMP_AT), ownTtlMs };
}

export function payloadAt(record: Buffer): number {
  return record[0] === HAS_OWN_TTL ? OWN_TTL_AT + 8 : OWN_TTL_AT;
}

export function encodeCollectionHeader({ generation, count, sizeBytes, appended }: CollectionHeader): Buffer {
  return new ByteWriter(32).double(generation).double(count).double(sizeBytes).double(appended).finish();
}

export function decodeCollectionHeader(record: Buffer): CollectionHeader {
  const reader = new ByteReader(record);
  return {
    generation: reader.double(),
    count: reader.double(),
    sizeBytes: reader.double(),
    appended: reader.double(),
  };
}

/** The record starts with the event's id, as a timer's record does, so `eventIdOf` reads both. */
export function encodeExpiry(id: Key, { dataKey, timestampMs, expiresAtMs, payload }: QueuedExpiry): Buffer {
  const writer = new ByteWriter(32 + id.length + dataKey.length + payload.length);
  return writer.latin1(id).latin1(dataKey).double(timestampMs).double(expiresAtMs).bytes(payload).finish();
}

export function decodeExpiry(record: Buffer): QueuedExpiry {
  const reader = new ByteReader(record);
  reader.latin1();
  return {
    dataKey: reader.latin1(),
    timestampMs: reader.double(),
    expiresAtMs: reader.double(),
    payload: reader.bytes(),
  };
}

export function encodeTimer(id: Key): Buffer {
  return new ByteWriter(4 + id.length).latin1(id).finish();
}

export function eventIdOf(record: Buffer): Key {
  return new ByteReader(record).latin1();
}
