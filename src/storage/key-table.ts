// A hash table whose keys and values live in a few large chunks. A Map of half a million strings takes
// several cache misses for each look-up, stalls the thread when it grows, and is walked by every full collection.
import { randomInt } from 'node:crypto';
import { NO_BYTES, viewOf, writeLatin1 } from '../base/bytes.js';
import { KIB } from '../base/limits.js';
import { type Key, partitionNumber } from './key-value.js';

const FIRST_CHUNK_BYTES = 4 * KIB;
/** A place is a chunk's number, and an offset of this many bits. A larger value gets a chunk to itself. */
const OFFSET_BITS = 20;
const CHUNK_BYTES = 1 << OFFSET_BITS;
/** So few that V8 keeps them on its heap, which makes an unused table cheap. */
const FIRST_SLOTS = 8;
const FAST_GROWTH_SLOTS = 1024;

/** A key's record: the place of its value, its length, and its bytes. A value's: its length, and its bytes. */
const KEY_LENGTH_AT = 4;
const KEY_AT = 6;
const VALUE_AT = 4;
const REMOVED = 0xffffffff;
const EMPTY = 0xfffffffe;
const UNSET = 0xfffffffd;

/** Not fixed, so that nobody can choose keys that collide. */
const SEED = randomInt(2 ** 31);

interface Chunk {
  readonly memory: ArrayBuffer;
  readonly bytes: Buffer;
  readonly numbers: DataView;
}

export class KeyTable {
  /** Pairs of a hash, which is never 0, and the place of a key. At most half are in use. */
  private slots = new Uint32Array(2 * FIRST_SLOTS);
  keyCount = 0;
  private readonly chunks: Chunk[] = [];
  private chunkBytes = 0;
  private chunkUsedBytes = 0;
  private chunksBytes = 0;

  get sizeBytes(): number {
    return this.keyCount === 0 ? 0 : this.chunksBytes + this.slots.byteLength;
  }

  /** Null for a removal. A value stays as it is for good. */
  get(key: Key): Buffer | null | undefined {
    if (this.keyCount === 0) return undefined;
    const slot = this.find(key, hashOf(key));
    return this.slots[slot] === 0 ? undefined : this.valueAt(this.slots[slot + 1] as number);
  }

  /** Adds the key if it is new. Give it a value at once. */
  placeOf(key: Key): number {
    const hash = hashOf(key);
    const slot = this.find(key, hash);
    if (this.slots[slot] !== 0) return this.slots[slot + 1] as number;
    const place = this.packKey(key);
    this.slots[slot] = hash;
    this.slots[slot + 1] = place;
    if (4 * ++this.keyCount > this.slots.length) this.grow();
    return place;
  }

  setAt(place: number, value: Buffer | null): void {
    this.chunkOf(place).numbers.setUint32(offsetOf(place), value ? this.packValue(value) : REMOVED);
  }

  /** The length of the key's value. Null for a removal, and undefined if the key is new. */
  lengthAt(keyPlace: number): number | null | undefined {
    const place = this.chunkOf(keyPlace).numbers.getUint32(offsetOf(keyPlace));
    if (place < UNSET) return this.chunkOf(place).numbers.getUint32(offsetOf(place));
    return place === UNSET ? undefined : place === EMPTY ? 0 : null;
  }

  isRemoved(place: number): boolean {
    return this.chunkOf(place).numbers.getUint32(offsetOf(place)) === REMOVED;
  }

  keyOf(place: number): Key {
    const { bytes, numbers } = this.chunkOf(place);
    const start = offsetOf(place) + KEY_AT;
    return bytes.toString('latin1', start, start + numbers.getUint16(offsetOf(place) + KEY_LENGTH_AT));
  }

  /** The value of the key at that place. */
  valueAt(keyPlace: number): Buffer | null {
    const place = this.chunkOf(keyPlace).numbers.getUint32(offsetOf(keyPlace));
    if (place >= EMPTY) return place === EMPTY ? NO_BYTES : null;
    const { memory, numbers } = this.chunkOf(place);
    return Buffer.from(memory, offsetOf(place) + VALUE_AT, numbers.getUint32(offsetOf(place)));
  }

  partitionOf(place: number): number {
    const { numbers } = this.chunkOf(place);
    const start = offsetOf(place) + KEY_AT;
    return partitionNumber(
      numbers.getUint8(start),
      numbers.getUint32(start + 1),
      numbers.getUint8(start + 5),
    );
  }

  /** The key's slot, or the empty one where it belongs. */
  private find(key: Key, hash: number): number {
    const { slots } = this;
    const mask = slots.length - 2;
    for (let slot = hash & mask; ; slot = (slot + 2) & mask) {
      const found = slots[slot];
      if (found === 0 || (found === hash && this.isKeyAt(slots[slot + 1] as number, key))) return slot;
    }
  }

  private isKeyAt(place: number, key: Key): boolean {
    const { bytes, numbers } = this.chunkOf(place);
    const start = offsetOf(place) + KEY_AT;
    if (numbers.getUint16(offsetOf(place) + KEY_LENGTH_AT) !== key.length) return false;
    for (let i = 0; i < key.length; i++) if (bytes[start + i] !== key.charCodeAt(i)) return false;
    return true;
  }

  private grow(): void {
    const old = this.slots;
    const slots = new Uint32Array((old.length < FAST_GROWTH_SLOTS ? 8 : 2) * old.length);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      const hash = old[from] as number;
      if (hash === 0) continue;
      let slot = hash & mask;
      while (slots[slot] !== 0) slot = (slot + 2) & mask;
      slots[slot] = hash;
      slots[slot + 1] = old[from + 1] as number;
    }
    this.slots = slots;
  }

  private packKey(key: Key): number {
    const place = this.reserve(KEY_AT + key.length);
    const { bytes, numbers } = this.chunkOf(place);
    numbers.setUint32(offsetOf(place), UNSET);
    numbers.setUint16(offsetOf(place) + KEY_LENGTH_AT, key.length);
    writeLatin1(key, bytes, offsetOf(place) + KEY_AT);
    return place;
  }

  private packValue(value: Buffer): number {
    const { length } = value;
    if (length === 0) return EMPTY;
    const place = this.reserve(VALUE_AT + length);
    const { bytes, numbers } = this.chunkOf(place);
    numbers.setUint32(offsetOf(place), length);
    bytes.set(value, offsetOf(place) + VALUE_AT);
    return place;
  }

  private reserve(sizeBytes: number): number {
    if (this.chunkUsedBytes + sizeBytes > this.chunkBytes) this.addChunk(sizeBytes);
    this.chunkUsedBytes += sizeBytes;
    return (this.chunks.length - 1) * CHUNK_BYTES + this.chunkUsedBytes - sizeBytes;
  }

  private addChunk(leastBytes: number): void {
    const usualBytes = Math.min(CHUNK_BYTES, Math.max(FIRST_CHUNK_BYTES, this.chunkBytes * 2));
    this.chunkBytes = Math.max(usualBytes, leastBytes);
    const bytes = Buffer.allocUnsafeSlow(this.chunkBytes);
    this.chunks.push({ memory: bytes.buffer, bytes, numbers: viewOf(bytes) });
    this.chunkUsedBytes = 0;
    this.chunksBytes += this.chunkBytes;
  }

  private chunkOf(place: number): Chunk {
    return this.chunks[place >>> OFFSET_BITS] as Chunk;
  }
}

function offsetOf(place: number): number {
  return place & (CHUNK_BYTES - 1);
}

/** A key is looked for in one table after another. */
let lastKey: Key | undefined;
let lastHash = 0;

function hashOf(key: Key): number {
  if (key === lastKey) return lastHash;
  let hash = SEED;
  for (let i = 0; i < key.length; i++) {
    hash = Math.imul(hash ^ key.charCodeAt(i), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  // Thirty bits, which V8 keeps unboxed on every platform. The lowest is not part of a slot's number.
  lastHash = (Math.imul(hash, 0x85ebca6b) >>> 2) | 1;
  lastKey = key;
  return lastHash;
}
