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

import { byteAt, sliceOfLatin1 } from '../../base/bytes.js';
import { type Bytes, Slice } from '../../base/slices/slice.js';
import { HashedKey, type Key, TABLE_PREFIX_BYTES } from '../../storage/key-value.js';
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
export const SERIAL_BYTES = 6;
const GROUP_BYTES = 8;
/** The marker after each group of a key but the last. The last group's marker is its length, which is lower. */
const MORE_GROUPS = GROUP_BYTES + 1;

/** An address as operations and a snapshot's records have it. */
export interface SliceAddress {
  readonly key: Slice;
  readonly namespace: Slice;
}

/** A SliceAddress, or an address in buffers, as events have it. */
export interface AnyAddress {
  readonly key: Bytes;
  readonly namespace: Bytes;
}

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

export function shardOf(key: Bytes): number {
  return hashOf(key) >>> 26;
}

/** FNV-1a, mixed once more because its top bits barely depend on the last byte. Part of the format. */
export function hashOf(key: Bytes): number {
  const { block, start, length } = Slice.of(key);
  const { bytes } = block;
  let hash = 0x811c9dc5 | 0;
  for (let i = 0; i < length; i++) hash = Math.imul(hash ^ (bytes[start + i] as number), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
}

/** Returns the key of a point entry or a collection's header. A collection's element keys start with it. */
export function cellKey(stateId: number, address: AnyAddress): HashedKey {
  const key = startKey(Table.data, stateId, shardOf(address.key), addressBytes(address));
  writeAddress(key, TABLE_PREFIX_BYTES, address);
  return new HashedKey(key);
}

/**
 * Returns a bound that sorts at or before the shard's cells whose keys are at least `key`, and after all its
 * other cells.
 */
export function firstCellKey(stateId: number, shard: number, key: Bytes): Key {
  return tablePrefix(Table.data, stateId, shard) + padded(key);
}

export function cellKeyOf(dataKey: Key): Key {
  const lengthAt = paddedEnd(dataKey, TABLE_PREFIX_BYTES);
  return dataKey.slice(0, lengthAt + 2 + readNumber(dataKey, lengthAt, 2));
}

export function addressOf(dataKey: Key): Address {
  return asAddress(addressIn(dataKey));
}

/** Like `addressOf`, but returns slices, which are cheaper to make than buffers. */
export function addressIn(dataKey: Key): SliceAddress {
  return readAddress(dataKey, TABLE_PREFIX_BYTES);
}

export function elementPrefix(cell: Key, generation: number): Key {
  return cell + serialKey(generation);
}

export function elementKey({ bytes: cell }: HashedKey, generation: number, sub: Slice): HashedKey {
  const key = Slice.allocate(cell.length + SERIAL_BYTES + sub.length);
  key.setBytes(0, cell);
  writeSerial(key, cell.length, generation);
  key.setBytes(cell.length + SERIAL_BYTES, sub);
  return new HashedKey(key);
}

/** Returns the map key or sequence number of an element of this cell. */
export function subKeyOf(cell: Key, elementKey: Key): Slice {
  return sliceOfLatin1(elementKey, cell.length + SERIAL_BYTES);
}

export function bucketOf(dataKey: HashedKey, hasOwnTtl: boolean): number {
  return shardIn(dataKey) * 2 + (hasOwnTtl ? 1 : 0);
}

export function isOwnTtlBucket(bucket: number): boolean {
  return bucket % 2 === 1;
}

export function indexKey({ bytes: dataKey }: HashedKey, bucket: number, timeMs: number): HashedKey {
  const key = Slice.allocate(TIME_BYTES + dataKey.length);
  key.setBytes(TIME_BYTES, dataKey);
  writeTablePrefix(key, Table.index, dataKey.uint32At(1), bucket);
  writeTime(key, TABLE_PREFIX_BYTES, timeMs);
  return new HashedKey(key);
}

export function dataKeyOf(indexed: Key): HashedKey {
  const key = sliceOfLatin1(indexed).from(TIME_BYTES);
  writeTablePrefix(key, Table.data, stateIdOf(indexed), byteAt(indexed, TABLE_PREFIX_BYTES - 1) >> 1);
  return new HashedKey(key);
}

/** Returns the time in an index key or a timer key. */
export function timeOf(key: Key): number {
  const high = readNumber(key, TABLE_PREFIX_BYTES, 3) - 2 ** 23;
  return high * 2 ** 32 + readNumber(key, TABLE_PREFIX_BYTES + 3, 4);
}

export function timeKey(timeMs: number): Key {
  const key = Slice.allocate(TIME_BYTES);
  writeTime(key, 0, timeMs);
  return key.latin1();
}

export function timerPrefix(domain: TimeDomain): Key {
  return tablePrefix(Table.timers, domainNumber(domain), 0);
}

export function timerKey(address: AnyAddress, { timeDomain, timeMs }: Timer): HashedKey {
  const key = startKey(Table.timers, domainNumber(timeDomain), 0, TIME_BYTES + addressBytes(address));
  writeTime(key, TABLE_PREFIX_BYTES, timeMs);
  writeAddress(key, TABLE_PREFIX_BYTES + TIME_BYTES, address);
  return new HashedKey(key);
}

export function timerAddressOf(key: Key): Address {
  return asAddress(timerAddressIn(key));
}

/** Like `timerAddressOf`, but returns slices. */
export function timerAddressIn(key: Key): SliceAddress {
  return readAddress(key, TABLE_PREFIX_BYTES + TIME_BYTES);
}

/** Returns the prefix of this key's records in the timers-by-key table. */
export function timersOfKey(key: Bytes): Key {
  return tablePrefix(Table.timersByKey, 0, shardOf(key)) + padded(key);
}

/** Returns the key of the timer's record in the timers-by-key table. */
export function timerByKey(address: AnyAddress, { timeDomain, timeMs }: Timer): HashedKey {
  const key = startKey(Table.timersByKey, 0, shardOf(address.key), addressBytes(address) + 1 + TIME_BYTES);
  const domainAt = writeAddress(key, TABLE_PREFIX_BYTES, address);
  key.setByte(domainAt, domainNumber(timeDomain));
  writeTime(key, domainAt + 1, timeMs);
  return new HashedKey(key);
}

export function timerByKeyOf(timer: Key): HashedKey {
  return timerByKey(timerAddressIn(timer), { timeDomain: domainOf(timer), timeMs: timeOf(timer) });
}

export function domainOf(timer: Key): TimeDomain {
  return stateIdOf(timer) === domainNumber('event') ? 'event' : 'processing';
}

export function timerKeyOf(byKey: Key): Key {
  const domainAt = byKey.length - TIME_BYTES - 1;
  const prefix = tablePrefix(Table.timers, byteAt(byKey, domainAt), 0);
  return prefix + byKey.slice(domainAt + 1) + byKey.slice(TABLE_PREFIX_BYTES, domainAt);
}

/** Returns the prefix of the by-key records of this key's queued expiries. */
export function expiriesOfKey(stateId: number, key: Bytes): Key {
  return tablePrefix(Table.expiriesByKey, stateId, 0) + padded(key);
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

export function shardIn(dataKey: HashedKey): number {
  return dataKey.bytes.byteAt(TABLE_PREFIX_BYTES - 1);
}

export function serialKey(serial: number): Key {
  return serialBytes(serial).latin1();
}

export function serialBytes(serial: number): Slice {
  const bytes = Slice.allocate(SERIAL_BYTES);
  writeSerial(bytes, 0, serial);
  return bytes;
}

export function writeSerial(target: Slice, at: number, serial: number): void {
  // The second write replaces all but the highest two bytes of the first.
  target.setUint32(at, Math.floor(serial / 2 ** 16));
  target.setUint32(at + 2, serial >>> 0);
}

/** Reads the serial that the bytes start with. */
export function serialOf(bytes: Slice): number {
  return (bytes.uint32At(0) >>> 16) * 2 ** 32 + bytes.uint32At(2);
}

/** Returns the position in its queue of the expiry with this key. */
export function serialOfExpiry(key: Key): number {
  return serialOf(sliceOfLatin1(key, TABLE_PREFIX_BYTES));
}

export function toKey(bytes: Bytes): Key {
  return Slice.of(bytes).latin1();
}

export function toBytes(key: Key): Buffer {
  return sliceOfLatin1(key).asBuffer();
}

function domainNumber(domain: TimeDomain): number {
  return domain === 'event' ? 1 : 0;
}

/** Returns a key with its table prefix, and room for the rest. */
function startKey(table: number, id: number, part: number, restBytes: number): Slice {
  const key = Slice.allocate(TABLE_PREFIX_BYTES + restBytes);
  writeTablePrefix(key, table, id, part);
  return key;
}

function writeTablePrefix(
  { block: { numbers }, start }: Slice,
  table: number,
  id: number,
  part: number,
): void {
  numbers.setUint8(start, table);
  numbers.setUint32(start + 1, id);
  numbers.setUint8(start + TABLE_PREFIX_BYTES - 1, part);
}

/** Adds a bias to the time, so that negative times sort first. */
function writeTime(target: Slice, at: number, timeMs: number): void {
  target.setUint32(at, (Math.floor(timeMs / 2 ** 32) + 2 ** 23) << 8);
  target.setUint32(at + 3, timeMs >>> 0);
}

function addressBytes({ key, namespace }: AnyAddress): number {
  return paddedBytes(key.length) + 2 + namespace.length;
}

/** Returns the end offset. */
function writeAddress(target: Slice, start: number, { key, namespace }: AnyAddress): number {
  const { length } = namespace;
  const at = writePadded(target, start, Slice.of(key));
  target.block.numbers.setUint16(target.start + at, length);
  if (length > 0) target.setBytes(at + 2, Slice.of(namespace));
  return at + 2 + length;
}

function paddedBytes(length: number): number {
  return Math.max(1, (length + GROUP_BYTES - 1) >> 3) * (GROUP_BYTES + 1);
}

function padded(bytes: Bytes): Key {
  const target = Slice.allocate(paddedBytes(bytes.length));
  writePadded(target, 0, Slice.of(bytes));
  return target.latin1();
}

/**
 * Writes bytes in zero-padded groups of eight, each followed by a marker, and returns the end offset. That
 * keeps the order of keys, as escaping would, but grows a key by an eighth and not by half.
 */
function writePadded(target: Slice, start: number, source: Slice): number {
  const to = target.block.numbers;
  const from = source.block.numbers;
  let toAt = target.start + start;
  let fromAt = source.start;
  let left = source.length;
  for (; left > GROUP_BYTES; left -= GROUP_BYTES, fromAt += GROUP_BYTES, toAt += GROUP_BYTES + 1) {
    to.setInt32(toAt, from.getInt32(fromAt, true), true);
    to.setInt32(toAt + 4, from.getInt32(fromAt + 4, true), true);
    to.setUint8(toAt + GROUP_BYTES, MORE_GROUPS);
  }
  to.setFloat64(toAt, 0);
  if (left < 4) for (let i = 0; i < left; i++) to.setUint8(toAt + i, from.getUint8(fromAt + i));
  else {
    // The two halves may overlap.
    to.setInt32(toAt, from.getInt32(fromAt, true), true);
    to.setInt32(toAt + left - 4, from.getInt32(fromAt + left - 4, true), true);
  }
  to.setUint8(toAt + GROUP_BYTES, left);
  return toAt + GROUP_BYTES + 1 - target.start;
}

function paddedEnd(key: Key, start: number): number {
  let markerAt = start + GROUP_BYTES;
  while (byteAt(key, markerAt) === MORE_GROUPS) markerAt += GROUP_BYTES + 1;
  return markerAt + 1;
}

function readAddress(source: Key, start: number): SliceAddress {
  const end = paddedEnd(source, start);
  const key = Slice.allocate(((end - start) / (GROUP_BYTES + 1) - 1) * GROUP_BYTES + byteAt(source, end - 1));
  const { bytes } = key.block;
  for (let i = 0; i < key.length; i++) bytes[key.start + i] = byteAt(source, start + i + (i >> 3));
  return { key, namespace: sliceOfLatin1(source.slice(end + 2, end + 2 + readNumber(source, end, 2))) };
}

function asAddress({ key, namespace }: SliceAddress): Address {
  return { key: key.asBuffer(), namespace: namespace.asBuffer() };
}

function readNumber(key: Key, start: number, sizeBytes: number): number {
  let value = 0;
  for (let i = 0; i < sizeBytes; i++) value = value * 256 + byteAt(key, start + i);
  return value;
}
