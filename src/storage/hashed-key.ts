import { randomInt } from 'node:crypto';
import { sliceOfLatin1 } from '../base/bytes.js';
import type { Slice } from '../base/slices/slice.js';

/** Random, so that a client cannot choose keys that collide. */
const SEEDS = { even: randomInt(2 ** 30), odd: randomInt(2 ** 30) };

/** A write as it lies in a table or in the journal. The value is null for a removal. */
export type HashedWrite = readonly [key: HashedKey, value: Slice | null];

/** A key as point reads and writes take it. It is built and hashed once, and then looked up in several tables. */
export class HashedKey {
  /** What a write batch has remembered under this key: the batch, and a copy of its base's value. */
  rememberedBy: object | undefined = undefined;
  remembered: Slice | undefined = undefined;

  /** Takes text with one character for each byte. */
  static of(key: string | HashedKey): HashedKey {
    if (typeof key !== 'string') return key;
    const bytes = sliceOfLatin1(key);
    return new HashedKey(bytes, hashOf(bytes), key);
  }

  /** The bytes must not change afterwards. */
  constructor(
    readonly bytes: Slice,
    readonly hash = hashOf(bytes),
    private knownText?: string,
  ) {}

  /** The key as ranges take it. */
  get text(): string {
    this.knownText ??= this.bytes.latin1();
    return this.knownText;
  }
}

function hashOf({ block: { numbers }, start, length }: Slice): number {
  const end = start + length;
  // Two chains of words, which the processor works on at the same time.
  let hash = SEEDS.even ^ length;
  let odd = SEEDS.odd;
  if (length < 8) for (let at = start; at < end; at++) hash = mix(hash, numbers.getUint8(at));
  // The last eight bytes may overlap those before.
  else
    for (let next = start; next < end; next += 8) {
      const at = Math.min(next, end - 8);
      hash = mix(hash, numbers.getInt32(at, true));
      odd = mix(odd, numbers.getInt32(at + 4, true));
    }
  // Thirty bits, which V8 keeps unboxed on every platform. The lowest is not part of a slot's number.
  return (Math.imul(mix(hash, odd), 0x85ebca6b) >>> 2) | 1;
}

/** Two rounds, since after one the highest bit of a word could be undone by the next word, whatever the seed. */
function mix(hash: number, word: number): number {
  const first = Math.imul(hash ^ word, 0x9e3779b1);
  const second = Math.imul(first ^ (first >>> 15), 0x2c1b3c6d);
  return second ^ (second >>> 13);
}
