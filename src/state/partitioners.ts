// Assigns keys to partitions as Kafka's producers do.
import { crc32 } from 'node:zlib';

export type Partitioner = 'murmur2' | 'crc32';

export interface Partition {
  readonly index: number;
  readonly count: number;
  readonly partitioner: Partitioner;
}

const SEED = 0x9747b28c;
const MULTIPLIER = 0x5bd1e995;

export function partitionOf(key: Uint8Array, partitioner: Partitioner, count: number): number {
  return (partitioner === 'crc32' ? crc32(key) : murmur2(key) & 0x7fffffff) % count;
}

/** MurmurHash2 with Kafka's seed, as a signed 32-bit number. */
export function murmur2(key: Uint8Array): number {
  const wordAt = (start: number): number =>
    (key[start] ?? 0) |
    ((key[start + 1] ?? 0) << 8) |
    ((key[start + 2] ?? 0) << 16) |
    ((key[start + 3] ?? 0) << 24);
  const tailAt = key.length & ~3;
  let hash = SEED ^ key.length;
  for (let start = 0; start < tailAt; start += 4) {
    const word = Math.imul(wordAt(start), MULTIPLIER);
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (tailAt < key.length) hash = Math.imul(hash ^ wordAt(tailAt), MULTIPLIER);
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return hash ^ (hash >>> 15);
}
