// In the data file each value ends with a CRC-32 of its key and itself, seeded with the key's length.

import { crc32 } from 'node:zlib';
import { writeLatin1 } from '../../base/bytes.js';
import { KIB } from '../../base/limits.js';
import { Block } from '../../base/slice.js';
import type { Key } from '../key-value.js';

const CHECKSUM_BYTES = 4;
/** The CRC-32 of any bytes that are followed by their own CRC-32, lowest byte first. */
const RESIDUE = 0x2144df1c;

const POOL_BYTES = 64 * KIB;

/** Records are laid out one after another in a pool, as Buffers are, but each costs far less. */
let pool = new Block(new ArrayBuffer(0));
let poolUsedBytes = 0;

/** Returns the value as the file stores it. */
export function withChecksum(key: Key, value: Uint8Array): Uint8Array {
  const keyBytes = key.length;
  const sizeBytes = keyBytes + value.length;
  const start = join(key, value, CHECKSUM_BYTES);
  pool.numbers.setUint32(
    start + sizeBytes,
    crc32(new Uint8Array(pool.memory, start, sizeBytes), keyBytes),
    true,
  );
  return new Uint8Array(pool.memory, start + keyBytes, value.length + CHECKSUM_BYTES);
}

/** Returns a copy of a stored value without its checksum, or undefined if the checksum does not match. */
export function checked(key: Key, stored: Uint8Array): Buffer | undefined {
  const keyBytes = key.length;
  const start = join(key, stored, 0);
  if (!isIntact(new Uint8Array(pool.memory, start, keyBytes + stored.length), keyBytes)) return undefined;
  return Buffer.from(pool.memory, start + keyBytes, stored.length - CHECKSUM_BYTES);
}

/** `record` is a key, followed by its stored value. */
export function isIntact(record: Uint8Array, keyBytes: number): boolean {
  return record.length >= keyBytes + CHECKSUM_BYTES && crc32(record, keyBytes) === RESIDUE;
}

/** Copies both into the pool, and returns where they start. A second call of `crc32` would cost more. */
function join(key: Key, value: Uint8Array, spareBytes: number): number {
  const sizeBytes = key.length + value.length + spareBytes;
  if (poolUsedBytes + sizeBytes > pool.bytes.length) {
    pool = new Block(Buffer.allocUnsafeSlow(Math.max(POOL_BYTES, sizeBytes)).buffer);
    poolUsedBytes = 0;
  }
  const start = poolUsedBytes;
  poolUsedBytes += sizeBytes;
  pool.bytes.set(value, writeLatin1(key, pool.bytes, start));
  return start;
}
