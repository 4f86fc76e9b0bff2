// How state is encoded: keys here, values in records.ts and accumulators.ts, and the opaque tokens that
// clients send back in event-tokens.ts and page-tokens.ts.

// The layout of every key. Each starts with a table prefix: a table, a 32-bit id and one more byte.
//   meta     01 0 0            name
//   counts   01 state 0        [shard]
//   data     02 state shard    key namespace [generation sub]     sub: a map key or a sequence number
//   index    03 state bucket   time, then the data key without its table prefix
//   timers   04 domain 0       time key namespace
//   expiries 05 state 0        serial
//   garbage  06 0 0            a prefix whose keys are to be removed
//   by key   07 0 shard        key namespace domain time          a second record per timer, to find a key's timers
//   by key   08 state 0        key serial                         each expiry again, so that a key's can be found
import { type ByteWriter, byteAt, NO_BYTES, writeLatin1, writeUint32 } from '../../base/bytes.js';
import { LIMITS } from '../../base/limits.js';
import { type Key, TABLE_PREFIX_BYTES } from '../../storage/key-value.js';
import type { Address, Timer } from '../operations/operation.js';
import type { TimeDomain } from '../schema/descriptor.js';

export const SHARDS = 64;
/** The expiry index has two buckets per shard: entries under the state's TTL, and entries with their own. */
export const BUCKETS = 2 * SHARDS;

export const Table = {
  meta: 1,
  data: 2,
  index: 3,
  timers: 4,
  expiries: 5,
  garbage: 6,
  timersByKey: 7,
  expiriesByKey: 8,
} as const;

const TIME_BYTES = 7;
const SERIAL_BYTES = 6;
const GROUP_BYTES = 8;
/** The marker after each group of a key but the last. The last group's marker is its length, which is lower. */
const MORE_GROUPS = GROUP_BYTES + 1;

const scratch = Buffer.allocUnsafeSlow(2 * LIMITS.keyBytes);

export function tablePrefix(table: number, id: number, part: number): Key {
  return String.fromCharCode(table, id >>> 24, (id >>> 16) & 255, (id >>> 8) & 255, id & 255, part);
}

export function stateIdOf(key: Key): number {
  return readNumber(key, 1, 4);
}

export function metaKey(name: string): Key {
  return tablePrefix(Table.meta, 0, 0) + Buffer.from(name).toString('latin1');
}

export function metaNameOf(key: Key): string {
  return toBytes(key.slice(TABLE_PREFIX_BYTES)).toString();
}

export function shardOf(key: Uint8Array): number {
  return hashOf(key) >>> 26;
}

/** FNV-1a, mixed once more because its top bits barely depend on the last byte. Part of the format. */
export function hashOf(key: Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let i = 0, { length } = key; i < length; i++) hash = Math.imul(hash ^ (key[i] as number), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
}

/** Returns the key of a point entry or a collection's header. A collection's element keys start with it. */
export function cellKey(stateId: number, address: Address): Key {
  writeTablePrefix(scratch, Table.data, stateId, shardOf(address.key));
  return scratch.toString('latin1', 0, writeAddress(scratch, address, TABLE_PREFIX_BYTES));
}

/**
 * Returns a bound that sorts at or before the shard's cells whose keys are at least `key`, and after all its
 * other cells.
 */
export function firstCellKey(stateId: number, shard: number, key: Uint8Array): Key {
  return (
    tablePrefix(Table.data, stateId, shard) + scratch.toString('latin1', 0, writePadded(scratch, key, 0))
  );
}

export function cellKeyOf(dataKey: Key): Key {
  const lengthAt = paddedEnd(dataKey, TABLE_PREFIX_BYTES);
  return dataKey.slice(0, lengthAt + 2 + readNumber(dataKey, lengthAt, 2));
}

export function addressOf(dataKey: Key): Address {
  return readAddress(dataKey, TABLE_PREFIX_BYTES);
}

/**
 * Writes the key and then the namespace, each after its length. Unlike `addressOf`, it allocates no buffers.
 */
export function writeAddressOf(dataKey: Key, writer: ByteWriter): void {
  const end = paddedEnd(dataKey, TABLE_PREFIX_BYTES);
  const keyBytes = unpaddedBytes(dataKey, TABLE_PREFIX_BYTES, end);
  for (let i = 0; i < keyBytes; i++) scratch[i] = byteAt(dataKey, TABLE_PREFIX_BYTES + i + (i >> 3));
  writer.uint32(keyBytes).range(scratch, 0, keyBytes);
  writer.latin1(dataKey.slice(end + 2, end + 2 + readNumber(dataKey, end, 2)));
}

export function elementPrefix(cell: Key, generation: number): Key {
  return cell + serialKey(generation);
}

/** Returns the map key or sequence number of an element of this cell. */
export function subKeyOf(cell: Key, elementKey: Key): Key {
  return elementKey.slice(cell.length + SERIAL_BYTES);
}

export function bucketOf(dataKey: Key, hasOwnTtl: boolean): number {
  return shardIn(dataKey) * 2 + (hasOwnTtl ? 1 : 0);
}

export function isOwnTtlBucket(bucket: number): boolean {
  return bucket % 2 === 1;
}

// `indexKey` and `dataKeyOf` build their keys in the scratch buffer, because V8 must flatten a concatenated
// string before it can be hashed.
export function indexKey(dataKey: Key, bucket: number, timeMs: number): Key {
  const end = writeLatin1(dataKey, scratch, TIME_BYTES);
  for (let i = 1; i < TABLE_PREFIX_BYTES - 1; i++) scratch[i] = byteAt(dataKey, i);
  scratch[0] = Table.index;
  scratch[TABLE_PREFIX_BYTES - 1] = bucket;
  writeTime(scratch, timeMs, TABLE_PREFIX_BYTES);
  return scratch.toString('latin1', 0, end);
}

export function dataKeyOf(indexed: Key): Key {
  const end = writeLatin1(indexed, scratch, 0);
  for (let i = 1; i < TABLE_PREFIX_BYTES - 1; i++) scratch[TIME_BYTES + i] = byteAt(indexed, i);
  scratch[TIME_BYTES] = Table.data;
  scratch[TIME_BYTES + TABLE_PREFIX_BYTES - 1] = shardIn(indexed) >> 1;
  return scratch.toString('latin1', TIME_BYTES, end);
}

/** Returns the time in an index key or a timer key. */
export function timeOf(key: Key): number {
  const high = readNumber(key, TABLE_PREFIX_BYTES, 3) - 2 ** 23;
  return high * 2 ** 32 + readNumber(key, TABLE_PREFIX_BYTES + 3, 4);
}

export function timeKey(timeMs: number): Key {
  writeTime(scratch, timeMs, 0);
  return scratch.toString('latin1', 0, TIME_BYTES);
}

export function timerPrefix(domain: TimeDomain): Key {
  return tablePrefix(Table.timers, domain === 'event' ? 1 : 0, 0);
}

export function timerKey(address: Address, { timeDomain, timeMs }: Timer): Key {
  return (
    timerPrefix(timeDomain) +
    timeKey(timeMs) +
    scratch.toString('latin1', 0, writeAddress(scratch, address, 0))
  );
}

export function timerAddressOf(key: Key): Address {
  return readAddress(key, TABLE_PREFIX_BYTES + TIME_BYTES);
}

/** Returns the prefix of this key's records in the timers-by-key table. */
export function timersOfKey(key: Uint8Array): Key {
  return (
    tablePrefix(Table.timersByKey, 0, shardOf(key)) +
    scratch.toString('latin1', 0, writePadded(scratch, key, 0))
  );
}

export function timerByKeyOf(timer: Key): Key {
  const addressAt = TABLE_PREFIX_BYTES + TIME_BYTES;
  const prefix = tablePrefix(Table.timersByKey, 0, shardOf(timerAddressOf(timer).key));
  return prefix + timer.slice(addressAt) + timer.charAt(4) + timer.slice(TABLE_PREFIX_BYTES, addressAt);
}

export function timerKeyOf(byKey: Key): Key {
  const domainAt = byKey.length - TIME_BYTES - 1;
  const prefix = tablePrefix(Table.timers, byteAt(byKey, domainAt), 0);
  return prefix + byKey.slice(domainAt + 1) + byKey.slice(TABLE_PREFIX_BYTES, domainAt);
}

/** Returns the prefix of the by-key records of this key's queued expiries. */
export function expiriesOfKey(stateId: number, key: Uint8Array): Key {
  return (
    tablePrefix(Table.expiriesByKey, stateId, 0) + scratch.toString('latin1', 0, writePadded(scratch, key, 0))
  );
}

export function expiryByKeyOf(expiry: Key, dataKey: Key): Key {
  const paddedKey = dataKey.slice(TABLE_PREFIX_BYTES, paddedEnd(dataKey, TABLE_PREFIX_BYTES));
  return (
    tablePrefix(Table.expiriesByKey, stateIdOf(expiry), 0) + paddedKey + expiry.slice(TABLE_PREFIX_BYTES)
  );
}

export function expiryKeyOf(byKey: Key): Key {
  return tablePrefix(Table.expiries, stateIdOf(byKey), 0) + byKey.slice(-SERIAL_BYTES);
}

export function shardIn(dataKey: Key): number {
  return byteAt(dataKey, TABLE_PREFIX_BYTES - 1);
}

export function serialKey(serial: number): Key {
  scratch.writeUIntBE(serial, 0, SERIAL_BYTES);
  return scratch.toString('latin1', 0, SERIAL_BYTES);
}

export function serialOf(key: Key): number {
  return readNumber(key, 0, SERIAL_BYTES);
}

export function toKey(bytes: Buffer): Key {
  return bytes.toString('latin1');
}

export function toBytes(key: Key): Buffer {
  if (key === '') return NO_BYTES;
  const bytes = Buffer.allocUnsafe(key.length);
  writeLatin1(key, bytes, 0);
  return bytes;
}

function writeTablePrefix(target: Buffer, table: number, id: number, part: number): void {
  target[0] = table;
  writeUint32(id, target, 1);
  target[TABLE_PREFIX_BYTES - 1] = part;
}

/** Adds a bias to the time, so that negative times sort first. */
function writeTime(target: Buffer, timeMs: number, start: number): void {
  const high = Math.floor(timeMs / 2 ** 32) + 2 ** 23;
  target[start] = high >>> 16;
  target[start + 1] = high >>> 8;
  target[start + 2] = high;
  writeUint32(timeMs >>> 0, target, start + 3);
}

function writeAddress(target: Buffer, { key, namespace }: Address, start: number): number {
  const { length } = namespace;
  let at = writePadded(target, key, start);
  target[at++] = length >>> 8;
  target[at++] = length;
  if (length > 0) target.set(namespace, at);
  return at + length;
}

/**
 * Writes bytes in zero-padded groups of eight, each followed by a marker, and returns the end offset. That
 * keeps the order of keys, as escaping would, but grows a key by an eighth and not by half.
 */
function writePadded(target: Buffer, bytes: Uint8Array, start: number): number {
  let at = start;
  for (let done = 0; ; done += GROUP_BYTES) {
    const left = bytes.length - done;
    for (let i = 0; i < GROUP_BYTES; i++) target[at++] = i < left ? (bytes[done + i] as number) : 0;
    target[at++] = Math.min(left, MORE_GROUPS);
    if (left <= GROUP_BYTES) return at;
  }
}

function paddedEnd(key: Key, start: number): number {
  let markerAt = start + GROUP_BYTES;
  while (byteAt(key, markerAt) === MORE_GROUPS) markerAt += GROUP_BYTES + 1;
  return markerAt + 1;
}

function unpaddedBytes(source: Key, start: number, end: number): number {
  return ((end - start) / (GROUP_BYTES + 1) - 1) * GROUP_BYTES + byteAt(source, end - 1);
}

function readAddress(source: Key, start: number): Address {
  const end = paddedEnd(source, start);
  const key = Buffer.allocUnsafe(unpaddedBytes(source, start, end));
  for (let i = 0; i < key.length; i++) key[i] = byteAt(source, start + i + Math.floor(i / GROUP_BYTES));
  return { key, namespace: toBytes(source.slice(end + 2, end + 2 + readNumber(source, end, 2))) };
}

function readNumber(key: Key, start: number, sizeBytes: number): number {
  let value = 0;
  for (let i = 0; i < sizeBytes; i++) value = value * 256 + byteAt(key, start + i);
  return value;
}
