// In the data file each value ends with four bytes of checksum: its XXH32, seeded with the XXH32 of its key.
import type { ByteWriter } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import { xxhash32 } from '../../base/slices/xxhash.js';

const CHECKSUM_BYTES = 4;

/** Writes the value as the file stores it. */
export function writeWithChecksum(writer: ByteWriter, key: Slice, value: Slice): void {
  writer.slice(value).uint32(checksumOf(key, value));
}

/** Returns a stored value without its checksum, or undefined if the checksum does not match. */
export function checked(key: Slice, stored: Slice): Slice | undefined {
  if (stored.length < CHECKSUM_BYTES) return undefined;
  const value = stored.upTo(stored.length - CHECKSUM_BYTES);
  return (stored.uint32At(value.length) | 0) === checksumOf(key, value) ? value : undefined;
}

function checksumOf(key: Slice, value: Slice): number {
  return xxhash32(value, xxhash32(key, 0));
}
