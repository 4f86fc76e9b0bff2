// A hash table whose keys and values live in a few large chunks. A Map of half a million strings takes
// several cache misses for each look-up, stalls the thread when it grows, and is walked by every full collection.

import { type ByteWriter, byteAt, writeLatin1 } from '../../base/bytes.js';
import { KIB } from '../../base/limits.js';
import { type Block, EMPTY_SLICE, Slice } from '../../base/slice.js';
import { type Key, tablePrefixNumber } from '../key-value.js';
import { CHUNK_BITS, CHUNK_BYTES, newChunk, recycle } from './chunks.js';
import { firstSlot, HashSlots, nextSlot } from './hash-slots.js';
import { hashOf } from './key-hash.js';

const FIRST_CHUNK_BYTES = 4 * KIB;

/**
 * A key's record holds its value's offset, its hash, the generation of its last write, its length and its bytes.
 * A value's record holds its length and its bytes.
 */
const HASH_AT = 4;
const GENERATION_AT = 8;
const KEY_LENGTH_AT = 12;
const KEY_AT = 14;
const VALUE_AT = 4;
/** REMOVED, EMPTY and UNSET are stored in a key's record instead of a value's offset. */
const REMOVED = 0xffffffff;
const EMPTY = 0xfffffffe;
const UNSET = 0xfffffffd;
const NOT_FOUND = -1;

/** The most hashes that `prefetch` takes. */
export const PREFETCH_KEYS = 128;
const prefetched = new Uint32Array(PREFETCH_KEYS);

export class KeyTable {
  private readonly slots = new HashSlots();
  private readonly chunks: Block[] = [];
  private chunkBytes = 0;
  private chunkUsedBytes = 0;
  private chunksBytes = 0;

  get sizeBytes(): number {
    return this.chunksBytes === 0 ? 0 : this.chunksBytes + this.slots.sizeBytes;
  }

  /** Returns the value where it lies, null for a removal, or undefined for an unknown key. */
  find(key: Key): Slice | null | undefined {
    if (this.chunksBytes === 0) return undefined;
    const offset = this.search(key, hashOf(key));
    return offset === NOT_FOUND ? undefined : this.sliceAt(offset);
  }

  /** Returns the length of the key's value, null for a removal, or undefined for an unknown key. */
  lengthOf(key: Key): number | null | undefined {
    const offset = this.chunksBytes === 0 ? NOT_FOUND : this.search(key, hashOf(key));
    return offset === NOT_FOUND ? undefined : this.lengthAt(offset);
  }

  /** Returns the key's offset, and adds the key if it is new. The caller must `setAt` a new key at once. */
  offsetOf(key: Key): number {
    const hash = hashOf(key);
    const found = this.search(key, hash);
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
   * Loads the records with these hashes into the processor's cache, and moves the hashes that the table lacks to the
   * front of the list. Returns how many those are. Loops this short fetch many cache lines at once, whereas one
   * look-up after another would wait for each.
   */
  prefetch(hashes: Int32Array, count: number): number {
    if (this.chunksBytes === 0) return count;
    let seen = 0;
    for (let index = 0; index < count; index++) {
      const hash = hashes[index] as number;
      const part = this.slots.partFor(hash);
      seen |= part[firstSlot(part, hash)] as number;
    }
    let [found, missing] = [0, 0];
    for (let index = 0; index < count; index++) {
      const hash = hashes[index] as number;
      const part = this.slots.partFor(hash);
      let slot = firstSlot(part, hash);
      while (part[slot] !== 0 && part[slot] !== hash) slot = nextSlot(part, slot);
      if (part[slot] === 0) hashes[missing++] = hash;
      else prefetched[found++] = part[slot + 1] as number;
    }
    for (let index = 0; index < found; index++) {
      const offset = prefetched[index] as number;
      const { bytes } = this.chunkOf(offset);
      const [at, last] = [inChunk(offset), bytes.length - 1];
      // A value usually follows its key.
      seen |=
        (bytes[at] as number) |
        (bytes[Math.min(last, at + 64)] as number) |
        (bytes[Math.min(last, at + 128)] as number);
    }
    // Keeps the reads from being optimised away.
    prefetched[0] = seen;
    return missing;
  }

  setAt(keyOffset: number, value: Uint8Array | null): void {
    if (value) this.reserveAt(keyOffset, value.length).setBytes(0, value);
    else this.chunkOf(keyOffset).numbers.setUint32(inChunk(keyOffset), REMOVED);
  }

  /**
   * Gives the key a value of this size, for the caller to fill in. A value that has the size of the old one takes its
   * place, so a steady set of keys takes steady memory.
   */
  reserveAt(keyOffset: number, sizeBytes: number): Slice {
    if (this.lengthAt(keyOffset) !== sizeBytes)
      this.chunkOf(keyOffset).numbers.setUint32(inChunk(keyOffset), this.addValue(sizeBytes));
    return this.sliceAt(keyOffset) as Slice;
  }

  /** Gives the table's memory to other tables. Nobody may use the table afterwards. */
  release(): void {
    if (this.chunksBytes > 0) for (const chunk of this.chunks.splice(0)) recycle(chunk);
  }

  /** Returns the length of the key's value, null for a removal, or undefined if the key has no value yet. */
  lengthAt(keyOffset: number): number | null | undefined {
    const offset = this.chunkOf(keyOffset).numbers.getUint32(inChunk(keyOffset));
    if (offset < UNSET) return this.chunkOf(offset).numbers.getUint32(inChunk(offset));
    return offset === UNSET ? undefined : offset === EMPTY ? 0 : null;
  }

  /** Notes a write of the key in this generation, counted from 1. Returns whether it is the generation's first. */
  markWritten(offset: number, generation: number): boolean {
    const { numbers } = this.chunkOf(offset);
    if (numbers.getUint32(inChunk(offset) + GENERATION_AT) === generation) return false;
    numbers.setUint32(inChunk(offset) + GENERATION_AT, generation);
    return true;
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

  /** Writes the key's length as a varint, and then its bytes. */
  writeKey(offset: number, writer: ByteWriter): void {
    const start = inChunk(offset) + KEY_AT;
    const length = this.keyLengthAt(offset);
    writer.varint(length).range(this.chunkOf(offset).bytes, start, start + length);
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

  /** Returns the value of the key at `keyOffset` where it lies, or null for a removal. */
  sliceAt(keyOffset: number): Slice | null {
    const offset = this.chunkOf(keyOffset).numbers.getUint32(inChunk(keyOffset));
    if (offset >= EMPTY) return offset === EMPTY ? EMPTY_SLICE : null;
    const chunk = this.chunkOf(offset);
    return new Slice(chunk, inChunk(offset) + VALUE_AT, chunk.numbers.getUint32(inChunk(offset)));
  }

  /** Like `sliceAt`, for code that needs a typed array. */
  viewAt(keyOffset: number): Uint8Array | null {
    return this.sliceAt(keyOffset)?.view() ?? null;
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

  hashAt(offset: number): number {
    return this.chunkOf(offset).numbers.getInt32(inChunk(offset) + HASH_AT);
  }

  private search(key: Key, hash: number): number {
    const part = this.slots.partFor(hash);
    for (let slot = firstSlot(part, hash); part[slot] !== 0; slot = nextSlot(part, slot)) {
      const offset = part[slot + 1] as number;
      if (part[slot] === hash && this.isKeyAt(offset, key)) return offset;
    }
    return NOT_FOUND;
  }

  private isKeyAt(offset: number, key: Key): boolean {
    const { length } = key;
    if (this.keyLengthAt(offset) !== length) return false;
    const { bytes } = this.chunkOf(offset);
    const start = inChunk(offset) + KEY_AT;
    for (let i = 0; i < length; i++) if (bytes[start + i] !== byteAt(key, i)) return false;
    return true;
  }

  /** Adds a key's record, and returns its offset. The caller fills in the key's bytes. */
  private addKey(hash: number, length: number): number {
    const offset = this.reserve(KEY_AT + length);
    const { numbers } = this.chunkOf(offset);
    numbers.setUint32(inChunk(offset), UNSET);
    numbers.setInt32(inChunk(offset) + HASH_AT, hash);
    numbers.setUint32(inChunk(offset) + GENERATION_AT, 0);
    numbers.setUint16(inChunk(offset) + KEY_LENGTH_AT, length);
    this.slots.add(hash, offset);
    return offset;
  }

  private addValue(sizeBytes: number): number {
    if (sizeBytes === 0) return EMPTY;
    const offset = this.reserve(VALUE_AT + sizeBytes);
    this.chunkOf(offset).numbers.setUint32(inChunk(offset), sizeBytes);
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
    this.chunks.push(newChunk(this.chunkBytes));
    this.chunkUsedBytes = 0;
    this.chunksBytes += this.chunkBytes;
  }

  private chunkOf(offset: number): Block {
    return this.chunks[offset >>> CHUNK_BITS] as Block;
  }
}

function inChunk(offset: number): number {
  return offset & (CHUNK_BYTES - 1);
}
