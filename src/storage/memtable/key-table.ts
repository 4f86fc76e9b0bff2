// A hash table whose keys and values live in a few large chunks. A Map of half a million strings takes
// several cache misses for each look-up, stalls the thread when it grows, and is walked by every full collection.

import { KIB } from '../../base/limits.js';
import { type Block, commonBytes, copyBytes } from '../../base/slices/block.js';
import { Slice } from '../../base/slices/slice.js';
import { HashedKey } from '../hashed-key.js';
import { CHUNK_BYTES, newChunk, recycle } from './chunks.js';
import { firstSlot, HashSlots, nextSlot, slotOf } from './hash-slots.js';

const FIRST_CHUNK_BYTES = 4 * KIB;
/** An offset is a chunk's number, then this many bits of position in it. */
const CHUNK_BITS = Math.log2(CHUNK_BYTES);
const POSITION_MASK = CHUNK_BYTES - 1;

/**
 * A key's record holds its value's offset and length, its hash, the generation of its last write, its length and its
 * bytes. Its first value follows it.
 */
const VALUE_LENGTH_AT = 4;
const HASH_AT = 8;
const GENERATION_AT = 12;
const KEY_LENGTH_AT = 16;
const KEY_AT = 18;
/** The flag that `isNewAt` reads. It is the highest bit of the key's length. */
const IS_NEW = 0x8000;

/** Stands for the length of a value that is removed. */
export const REMOVED = -1;
/** Stands for the offset of a key that the table lacks. No record can start in the last byte of a chunk. */
export const UNKNOWN = -1;

/** The most hashes that `prefetch` takes. */
export const PREFETCH_KEYS = 128;
const windowHashes = new Int32Array(PREFETCH_KEYS);
const prefetched = new Int32Array(PREFETCH_KEYS + 1);

/** Its methods that end in `At` take the offset of a key, which is valid for as long as the table is. */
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
  find(key: HashedKey): Slice | null | undefined {
    const offset = this.offsetOf(key);
    return offset === UNKNOWN ? undefined : this.valueAt(offset);
  }

  /** Stores a copy of the value, or null for a removal. Returns the key's offset. */
  set(key: HashedKey, value: Slice | null): number {
    const sizeBytes = value?.length ?? REMOVED;
    let offset = this.offsetOf(key);
    if (offset === UNKNOWN) offset = this.add(key, sizeBytes, 0, false);
    else this.resizeAt(offset, sizeBytes);
    if (value) this.presentValueAt(offset).setBytes(0, value);
    return offset;
  }

  /** Returns the key's offset, or UNKNOWN. */
  offsetOf({ bytes, hash }: HashedKey): number {
    const part = this.slots.partFor(hash);
    for (let slot = firstSlot(part, hash); part[slot] !== 0; slot = nextSlot(part, slot)) {
      if (part[slot] === hash && this.isKeyAt(part[slot + 1] as number, bytes))
        return part[slot + 1] as number;
    }
    return UNKNOWN;
  }

  /** Whether some key has this hash. It reads no record, and so takes a fraction of the time of a look-up. */
  mayHave(hash: number): boolean {
    const part = this.slots.partFor(hash);
    return part[slotOf(part, hash)] !== 0;
  }

  /** Adds an unknown key, with a value of this size for the caller to fill in, or as REMOVED. Returns its offset. */
  add({ bytes, hash }: HashedKey, sizeBytes: number, generation: number, isNew: boolean): number {
    const { block, start, length } = bytes;
    const offset = this.reserve(KEY_AT + length + Math.max(0, sizeBytes));
    // An empty value at the chunk's very end would have an offset in the next chunk.
    const valueOffset = sizeBytes > 0 ? offset + KEY_AT + length : offset;
    // V8 does not inline a DataView's method if one of its arguments has a condition.
    const lengthAndFlag = isNew ? length | IS_NEW : length;
    const chunk = this.chunkOf(offset);
    const { numbers } = chunk;
    const at = inChunk(offset);
    numbers.setInt32(at, valueOffset, true);
    numbers.setInt32(at + VALUE_LENGTH_AT, sizeBytes, true);
    numbers.setInt32(at + HASH_AT, hash, true);
    numbers.setInt32(at + GENERATION_AT, generation, true);
    numbers.setUint16(at + KEY_LENGTH_AT, lengthAndFlag, true);
    copyBytes(block, start, chunk, at + KEY_AT, length);
    this.slots.add(hash, offset);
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
    let found = 0;
    let missing = 0;
    for (let index = 0; index < count; index++) {
      const hash = hashes[index] as number;
      const part = this.slots.partFor(hash);
      const slot = slotOf(part, hash);
      if (part[slot] === 0) hashes[missing++] = hash;
      else prefetched[found++] = part[slot + 1] as number;
    }
    keep(seen);
    this.prefetchAt(prefetched, 0, found);
    return missing;
  }

  /** Calls `apply` for each write in turn, after a `prefetch` of it and its neighbours. */
  applyAll<T extends readonly [HashedKey, ...unknown[]]>(
    writes: Iterable<T>,
    apply: (write: T) => void,
  ): void {
    const window: T[] = [];
    const applyWindow = (): void => {
      this.prefetch(windowHashes, window.length);
      for (const write of window) apply(write);
      window.length = 0;
    };
    for (const write of writes) {
      windowHashes[window.length] = write[0].hash;
      if (window.push(write) === PREFETCH_KEYS) applyWindow();
    }
    applyWindow();
  }

  /** For a loop over `offsets`. Returns the one at `index`, and now and then fetches the records that follow. */
  visit(offsets: Int32Array, index: number): number {
    if (index % PREFETCH_KEYS === 0)
      this.prefetchAt(offsets, index, Math.min(index + PREFETCH_KEYS, offsets.length));
    return offsets[index] as number;
  }

  /** Like `prefetch`, for the keys at these offsets, from `start` up to `end`. */
  private prefetchAt(offsets: Int32Array, start: number, end: number): void {
    let seen = 0;
    for (let index = start; index < end; index++) {
      const offset = offsets[index] as number;
      const { bytes } = this.chunkOf(offset);
      const at = inChunk(offset);
      const last = bytes.length - 1;
      // A value usually follows its key. The steps are a little under a cache line, and span a typical record.
      seen |=
        (bytes[at] as number) |
        (bytes[Math.min(last, at + 56)] as number) |
        (bytes[Math.min(last, at + 112)] as number) |
        (bytes[Math.min(last, at + 168)] as number);
    }
    keep(seen);
  }

  /**
   * Gives the key a value of this size, for the caller to fill in, or marks it REMOVED. A value that has the size of
   * the old one takes its place, so a steady set of keys takes steady memory. Returns the old size.
   */
  resizeAt(offset: number, sizeBytes: number): number {
    const { numbers } = this.chunkOf(offset);
    const at = inChunk(offset);
    const oldBytes = numbers.getInt32(at + VALUE_LENGTH_AT, true);
    if (oldBytes === sizeBytes) return oldBytes;
    numbers.setInt32(at + VALUE_LENGTH_AT, sizeBytes, true);
    if (sizeBytes > 0) numbers.setInt32(at, this.reserve(sizeBytes), true);
    return oldBytes;
  }

  /** Gives the table's memory to other tables. Nobody may use the table afterwards. */
  release(): void {
    if (this.chunksBytes === 0) return;
    for (const chunk of this.chunks.splice(0)) recycle(chunk);
    this.slots.release();
  }

  /** Returns the length of the key's value, or REMOVED. */
  lengthAt(offset: number): number {
    return this.chunkOf(offset).numbers.getInt32(inChunk(offset) + VALUE_LENGTH_AT, true);
  }

  /** Returns the value where it lies, or null if the key has none. */
  valueAt(offset: number): Slice | null {
    return this.lengthAt(offset) === REMOVED ? null : this.presentValueAt(offset);
  }

  /** Like `valueAt`, for a key that has a value. */
  presentValueAt(offset: number): Slice {
    const { numbers } = this.chunkOf(offset);
    const at = inChunk(offset);
    const valueOffset = numbers.getInt32(at, true);
    return new Slice(
      this.chunkOf(valueOffset),
      inChunk(valueOffset),
      numbers.getInt32(at + VALUE_LENGTH_AT, true),
    );
  }

  keyBytesAt(offset: number): Slice {
    const chunk = this.chunkOf(offset);
    const at = inChunk(offset);
    return new Slice(chunk, at + KEY_AT, chunk.numbers.getUint16(at + KEY_LENGTH_AT, true) & ~IS_NEW);
  }

  keyAt(offset: number): HashedKey {
    return new HashedKey(this.keyBytesAt(offset), this.hashAt(offset));
  }

  hashAt(offset: number): number {
    return this.chunkOf(offset).numbers.getInt32(inChunk(offset) + HASH_AT, true);
  }

  /** Notes a write of the key in this generation, counted from 1. Returns whether it is the generation's first. */
  markWrittenAt(offset: number, generation: number): boolean {
    const { numbers } = this.chunkOf(offset);
    const at = inChunk(offset) + GENERATION_AT;
    if (numbers.getInt32(at, true) === generation) return false;
    numbers.setInt32(at, generation, true);
    return true;
  }

  /** Whether it is known that the layers below this table have no value for the key. */
  isNewAt(offset: number): boolean {
    return this.chunkOf(offset).numbers.getUint16(inChunk(offset) + KEY_LENGTH_AT, true) >= IS_NEW;
  }

  /** Call it once the layers below have a value for the key. */
  markOldAt(offset: number): void {
    const { numbers } = this.chunkOf(offset);
    const at = inChunk(offset) + KEY_LENGTH_AT;
    numbers.setUint16(at, numbers.getUint16(at, true) & ~IS_NEW, true);
  }

  /** Makes the key unknown. Its record stays, and a later write gives it a new one. */
  forgetAt(offset: number): void {
    this.slots.remove(this.hashAt(offset), offset);
  }

  private isKeyAt(offset: number, { block, start, length }: Slice): boolean {
    const chunk = this.chunkOf(offset);
    const at = inChunk(offset);
    return (
      (chunk.numbers.getUint16(at + KEY_LENGTH_AT, true) & ~IS_NEW) === length &&
      commonBytes(chunk, at + KEY_AT, block, start, length) === length
    );
  }

  private reserve(sizeBytes: number): number {
    if (this.chunkUsedBytes + sizeBytes > this.chunkBytes) this.addChunk(sizeBytes);
    this.chunkUsedBytes += sizeBytes;
    return ((this.chunks.length - 1) << CHUNK_BITS) | (this.chunkUsedBytes - sizeBytes);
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
  return offset & POSITION_MASK;
}

/** Keeps the reads that gave these bits from being optimised away. */
function keep(bits: number): void {
  prefetched[PREFETCH_KEYS] = bits;
}
