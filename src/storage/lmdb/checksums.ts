// In the data file each value ends with a CRC-32 of its key and itself, seeded with the key's length.

import { crc32 } from 'node:zlib';
import { Slice } from '../../base/slice.js';

const CHECKSUM_BYTES = 4;
/** The CRC-32 of any bytes that are followed by their own CRC-32, lowest byte first. */
const RESIDUE = 0x2144df1c;

// Both functions copy key and value into one piece, since a second call of `crc32` would cost more.

/** Returns the value as the file stores it. */
export function withChecksum(key: Slice, value: Slice): Uint8Array {
  const sizeBytes = key.length + value.length;
  const record = Slice.allocate(sizeBytes + CHECKSUM_BYTES);
  record.setBytes(0, key);
  record.setBytes(key.length, value);
  const { memory, numbers } = record.block;
  const checksum = crc32(new Uint8Array(memory, record.start, sizeBytes), key.length);
  numbers.setUint32(record.start + sizeBytes, checksum, true);
  return new Uint8Array(memory, record.start + key.length, value.length + CHECKSUM_BYTES);
}

/** Returns a copy of a stored value without its checksum, or undefined if the checksum does not match. */
export function checked(key: Slice, stored: Uint8Array): Slice | undefined {
  const record = Slice.allocate(key.length + stored.length);
  const { block, start, length } = record;
  record.setBytes(0, key);
  block.bytes.set(stored, start + key.length);
  if (!isIntact(new Uint8Array(block.memory, start, length), key.length)) return undefined;
  return new Slice(block, start + key.length, stored.length - CHECKSUM_BYTES);
}

/** `record` is a key, followed by its stored value. */
export function isIntact(record: Uint8Array, keyBytes: number): boolean {
  return record.length >= keyBytes + CHECKSUM_BYTES && crc32(record, keyBytes) === RESIDUE;
}
