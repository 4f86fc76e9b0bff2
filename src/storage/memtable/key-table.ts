// A hash table whose keys and values live in a few large chunks. A Map of half a million strings takes
// several cache misses for each look-up, stalls the thread when it grows, and is walked by every full collection.
import { randomInt } from 'node:crypto';
import { type ByteWriter, NO_BYTES, viewOf, writeLatin1 } from '../../base/bytes.js';
import { KIB } from '../../base/limits.js';
import { type Key, tablePrefixNumber } from '../key-value.js';
import { firstSlot, HashSlots, nextSlot } from './hash-slots.js';

const FIRST_CHUNK_BYTES = 4 * KIB;
/** An offset is a chunk's number, then this many bits of position in it. A larger value gets its own chunk. */
const CHUNK_BITS = 20;
const CHUNK_BYTES = 1 << CHUNK_BITS;

/**
 * A key's record holds its value's offset, its hash, its length and its bytes. A value's record holds its
 * length and its bytes.
 */
const HASH_AT = 4;
const KEY_LENGTH_AT = 8;
const KEY_AT = 10;
const VALUE_AT = 4;
/** REMOVED, EMPTY and UNSET are stored in a key's record instead of a value's offset. */
const REMOVED = 0xffffffff;
const EMPTY = 0xfffffffe;
const UNSET = 0xfffffffd;
const NOT_FOUND = -1;

/** Random, so that a client cannot choose keys that collide. */
const SEED = randomInt(2 ** 31);

interface Chunk {
  readonly memory: ArrayBuffer;
  readonly bytes: Buffer;
  readonly numbers: DataView;
}

export class KeyTable {
  private readonly slots = new HashSlots();
  private readonly chunks: Chunk[] = [];
  private chunkBytes = 0;
  private chunkUsedBytes = 0;
  private chunksBytes = 0;

  get sizeBytes(): number {
    return this.chunksBytes === 0 ? 0 : this.chunksBytes + this.slots.sizeBytes;
  }

  /** Returns the value, null for a removal, or undefined for an unknown key. Returned values never change. */
  get(key: Key): Buffer | null | undefined {
    if (this.chunksBytes === 0) return undefined;
    const offset = this.find(key, hashOf(key));
    return offset === NOT_FOUND ? undefined : this.valueAt(offset);
  }

  /** Returns the key's offset, and adds the key if it is new. The caller must `setAt` a new key at once. */
  offsetOf(key: Key): number {
    const hash = hashOf(key);
    const found = this.find(key, hash);
    if (found !== NOT_FOUND) return found;
    const offset = this.addKey(hash, key.length);
    writeLatin1(key, this.chunkOf(offset).bytes, inChunk(offset) + KEY_AT);
    return offset;
  }

  /** Finds or adds a key of another table, and returns its offset here. Makes no string and no new hash. */
  offsetOfSame(source: KeyTable, sourceOffset: number): number {
    const hash = source.hashAt(sourceOffset);
    const part = this.slots.partFor(hash);
    for (let slot = firstSlot(part, hash); part[slot] !== 0; slot = nextSlot(part, slot)) {
      const offset = part[slot + 1] as number;
      if (part[slot] === hash && this.compareKeys(offset, source, sourceOffset) === 0) return offset;
    }
    const length = source.keyLengthAt(sourceOffset);
    const offset = this.addKey(hash, length);
    const from = source.chunkOf(sourceOffset).bytes;
    const fromAt = inChunk(sourceOffset) + KEY_AT;
    const to = this.chunkOf(offset).bytes;
    const toAt = inChunk(offset) + KEY_AT;
    for (let i = 0; i < length; i++) to[toAt + i] = from[fromAt + i] as number;
    return offset;
  }

  /**
   * Loads into the processor's cache the slots where keys of another table belong. A loop this short fetches
   * many at once, whereas adding the keys would wait for each cache miss. The result only keeps the loop from
   * being optimised away.
   */
  prefetch(source: KeyTable, sourceOffsets: readonly number[]): number {
    let seen = 0;
    for (const offset of sourceOffsets) {
      const hash = source.hashAt(offset);
      const part = this.slots.partFor(hash);
      seen |= part[firstSlot(part, hash)] as number;
    }
    return seen;
  }

  setAt(offset: number, value: Buffer | null): void {
    this.chunkOf(offset).numbers.setUint32(inChunk(offset), value ? this.packValue(value) : REMOVED);
  }

  /** Returns the length of the key's value, null for a removal, or undefined if the key has no value yet. */
  lengthAt(keyOffset: number): number | null | undefined {
    const offset = this.chunkOf(keyOffset).numbers.getUint32(inChunk(keyOffset));
    if (offset < UNSET) return this.chunkOf(offset).numbers.getUint32(inChunk(offset));
    return offset === UNSET ? undefined : offset === EMPTY ? 0 : null;
  }

  isRemoved(offset: number): boolean {
    return this.chunkOf(offset).numbers.getUint32(inChunk(offset)) === REMOVED;
  }

  keyOf(offset: number): Key {
    const start = inChunk(offset) + KEY_AT;
    return this.chunkOf(offset).bytes.toString('latin1', start, start + this.keyLengthAt(offset));
  }

  keyLengthAt(offset: number): number {
    return this.chunkOf(offset).numbers.getUint16(inChunk(offset) + KEY_LENGTH_AT);
  }

  /** Writes the key as `writer.latin1` would. */
  writeKey(offset: number, writer: ByteWriter): void {
    const start = inChunk(offset) + KEY_AT;
    const length = this.keyLengthAt(offset);
    writer.uint32(length).range(this.chunkOf(offset).bytes, start, start + length);
  }

  /** Compares in byte order. The result is negative if this table's key comes first, and 0 for equal keys. */
  compareKeys(offset: number, other: KeyTable, otherOffset: number): number {
    const ours = this.chunkOf(offset).bytes;
    const ourAt = inChunk(offset) + KEY_AT;
    const theirs = other.chunkOf(otherOffset).bytes;
    const theirAt = inChunk(otherOffset) + KEY_AT;
    const ourLength = this.keyLengthAt(offset);
    const theirLength = other.keyLengthAt(otherOffset);
    for (let i = 0, shared = Math.min(ourLength, theirLength); i < shared; i++) {
      const difference = (ours[ourAt + i] as number) - (theirs[theirAt + i] as number);
      if (difference !== 0) return difference;
    }
    return ourLength - theirLength;
  }

  /** Returns the value of the key at `keyOffset`, or null for a removal. */
  valueAt(keyOffset: number): Buffer | null {
    const offset = this.chunkOf(keyOffset).numbers.getUint32(inChunk(keyOffset));
    if (offset >= EMPTY) return offset === EMPTY ? NO_BYTES : null;
    const { memory, numbers } = this.chunkOf(offset);
    return Buffer.from(memory, inChunk(offset) + VALUE_AT, numbers.getUint32(inChunk(offset)));
  }

  tablePrefixAt(offset: number): number {
    const { numbers } = this.chunkOf(offset);
    const start = inChunk(offset) + KEY_AT;
    return tablePrefixNumber(
      numbers.getUint8(start),
      numbers.getUint32(start + 1),
      numbers.getUint8(start + 5),
    );
  }

  private hashAt(offset: number): number {
    return this.chunkOf(offset).numbers.getInt32(inChunk(offset) + HASH_AT);
  }

  private find(key: Key, hash: number): number {
    const part = this.slots.partFor(hash);
    for (let slot = firstSlot(part, hash); part[slot] !== 0; slot = nextSlot(part, slot)) {
      const offset = part[slot + 1] as number;
      if (part[slot] === hash && this.isKeyAt(offset, key)) return offset;
    }
    return NOT_FOUND;
  }

  private isKeyAt(offset: number, key: Key): boolean {
    if (this.keyLengthAt(offset) !== key.length) return false;
    const { bytes } = this.chunkOf(offset);
    const start = inChunk(offset) + KEY_AT;
    for (let i = 0; i < key.length; i++) if (bytes[start + i] !== key.charCodeAt(i)) return false;
    return true;
  }

  /** Adds a key's record, and returns its offset. The caller fills in the key's bytes. */
  private addKey(hash: number, length: number): number {
    const offset = this.reserve(KEY_AT + length);
    const { numbers } = this.chunkOf(offset);
    numbers.setUint32(inChunk(offset), UNSET);
    numbers.setInt32(inChunk(offset) + HASH_AT, hash);
    numbers.setUint16(inChunk(offset) + KEY_LENGTH_AT, length);
    this.slots.add(hash, offset);
    return offset;
  }

  private packValue(value: Buffer): number {
    const { length } = value;
    if (length === 0) return EMPTY;
    const offset = this.reserve(VALUE_AT + length);
    const { bytes, numbers } = this.chunkOf(offset);
    numbers.setUint32(inChunk(offset), length);
    bytes.set(value, inChunk(offset) + VALUE_AT);
    return offset;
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

  private chunkOf(offset: number): Chunk {
    return this.chunks[offset >>> CHUNK_BITS] as Chunk;
  }
}

function inChunk(offset: number): number {
  return offset & (CHUNK_BYTES - 1);
}

/** The last hash is cached, since a read looks one key up in several tables in a row. */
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
