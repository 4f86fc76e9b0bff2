// A page token is a checksum, then the position at which the next page starts. The checksum ties the token to
// the read that it continues.
import { crc32 } from 'node:zlib';
import { invalidOperation } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Key } from '../../storage/key-value.js';
import { toBytes } from './keys.js';

const CHECKSUM_BYTES = 4;

export function pageToken(read: Key, position: Key): Buffer {
  const token = toBytes('\0'.repeat(CHECKSUM_BYTES) + position);
  token.writeUInt32BE(checksum(read, position));
  return token;
}

/**
 * Returns the token's position, or undefined for the first page. A client can forge a position, so the caller
 * must clamp it to the read's range.
 */
export function positionIn(token: Buffer, read: Key, maxBytes = LIMITS.keyBytes * 1.2): Key | undefined {
  if (token.length === 0) return undefined;
  if (token.length >= CHECKSUM_BYTES && token.length <= CHECKSUM_BYTES + maxBytes) {
    const position = token.toString('latin1', CHECKSUM_BYTES);
    if (token.readUInt32BE() === checksum(read, position)) return position;
  }
  throw invalidOperation(
    'The page token does not belong to this read, or the store was restored since. Start the read again.',
  );
}

function checksum(read: Key, position: Key): number {
  return crc32(position, crc32(read));
}
