import { randomInt } from 'node:crypto';
import { byteAt } from '../../base/bytes.js';
import type { Key } from '../key-value.js';

/** Random, so that a client cannot choose keys that collide. */
const SEED = randomInt(2 ** 31);

/** The last hash is cached, since a read looks one key up in several tables in a row. */
let lastKey: Key | undefined;
let lastHash = 0;

export function hashOf(key: Key): number {
  if (key === lastKey) return lastHash;
  const { length } = key;
  let hash = SEED ^ length;
  let at = 0;
  for (; at + 4 <= length; at += 4)
    hash = mix(
      hash,
      byteAt(key, at) |
        (byteAt(key, at + 1) << 8) |
        (byteAt(key, at + 2) << 16) |
        (byteAt(key, at + 3) << 24),
    );
  for (; at < length; at++) hash = mix(hash, byteAt(key, at));
  // Thirty bits, which V8 keeps unboxed on every platform. The lowest is not part of a slot's number.
  lastHash = (Math.imul(hash, 0x85ebca6b) >>> 2) | 1;
  lastKey = key;
  return lastHash;
}

/** Two rounds, since after one the highest bit of a word could be undone by the next word, whatever the seed. */
function mix(hash: number, word: number): number {
  const first = Math.imul(hash ^ word, 0x9e3779b1);
  const second = Math.imul(first ^ (first >>> 15), 0x2c1b3c6d);
  return second ^ (second >>> 13);
}
