import { randomBytes } from 'node:crypto';

export const VALUE_BYTES = 100;
export const KEY_PREFIX = 'user-';
const ZIPF_EXPONENT = 0.99;
const DRAWS = 1 << 22;

export type Distribution = 'uniform' | 'zipf';

/** Random, so that no side gains by compressing, and many, so that a snapshot does not either. */
const pool = randomBytes(64 << 20);
let poolOffset = 0;

export function nextValue(): Buffer {
  poolOffset = (poolOffset + VALUE_BYTES) % (pool.length - VALUE_BYTES);
  return pool.subarray(poolOffset, poolOffset + VALUE_BYTES);
}

export function keyAt(index: number): string {
  return KEY_PREFIX + index;
}

/** Endless keys, drawn beforehand so that drawing costs the load nothing. The same for the same arguments. */
export function keyStream(distribution: Distribution, keyCount: number): () => string {
  let seed = 1;
  const random = (): number => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed / 2 ** 32;
  };
  const draw =
    distribution === 'uniform' ? (): number => Math.floor(random() * keyCount) : zipf(keyCount, random);
  const draws = Uint32Array.from({ length: Math.max(DRAWS, keyCount) }, draw);
  let next = 0;
  return () => keyAt(draws[next++ % draws.length] as number);
}

function zipf(keyCount: number, random: () => number): () => number {
  const cumulative = new Float64Array(keyCount);
  let total = 0;
  for (let rank = 0; rank < keyCount; rank++) {
    total += (rank + 1) ** -ZIPF_EXPONENT;
    cumulative[rank] = total;
  }
  return () => {
    const wanted = random() * total;
    let [low, high] = [0, keyCount - 1];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((cumulative[middle] as number) < wanted) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}
