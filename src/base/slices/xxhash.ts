// XXH32, as https://github.com/Cyan4973/xxHash/blob/dev/doc/xxhash_spec.md defines it. For a record of 150 bytes, a call
// into zlib's CRC-32 takes several times as long as this does.
import type { Slice } from './slice.js';

const PRIME_1 = 0x9e3779b1 | 0;
const PRIME_2 = 0x85ebca77 | 0;
const PRIME_3 = 0xc2b2ae3d | 0;
const PRIME_4 = 0x27d4eb2f;
const PRIME_5 = 0x165667b1;

/** Returns a signed 32-bit integer. */
export function xxhash32({ block: { numbers }, start, length }: Slice, seed: number): number {
  const end = start + length;
  let at = start;
  let hash = (seed + PRIME_5) | 0;
  if (length >= 16) {
    let first = (seed + PRIME_1 + PRIME_2) | 0;
    let second = (seed + PRIME_2) | 0;
    let third = seed | 0;
    let fourth = (seed - PRIME_1) | 0;
    for (; at + 16 <= end; at += 16) {
      first = round(first, numbers.getInt32(at, true));
      second = round(second, numbers.getInt32(at + 4, true));
      third = round(third, numbers.getInt32(at + 8, true));
      fourth = round(fourth, numbers.getInt32(at + 12, true));
    }
    hash = (rotate(first, 1) + rotate(second, 7) + rotate(third, 12) + rotate(fourth, 18)) | 0;
  }
  hash = (hash + length) | 0;
  for (; at + 4 <= end; at += 4)
    hash = Math.imul(rotate(hash + Math.imul(numbers.getInt32(at, true), PRIME_3), 17), PRIME_4);
  for (; at < end; at++)
    hash = Math.imul(rotate(hash + Math.imul(numbers.getUint8(at), PRIME_5), 11), PRIME_1);
  hash = Math.imul(hash ^ (hash >>> 15), PRIME_2);
  hash = Math.imul(hash ^ (hash >>> 13), PRIME_3);
  return hash ^ (hash >>> 16);
}

function round(lane: number, word: number): number {
  return Math.imul(rotate(lane + Math.imul(word, PRIME_2), 13), PRIME_1);
}

function rotate(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits));
}
