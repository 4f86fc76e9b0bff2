// A hash table whose keys and values live in a few large chunks. A Map of half a million strings takes
// several cache misses for each look-up, stalls the thread when it grows, and is walked by every full collection.

import { KIB } from '../../base/limits.js';
import { type Block, commonBytes, copyBytes } from '../../base/slices/block.js';
import { EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import { HashedKey } from '../hashed-key.js';
import { CHUNK_BYTES, newChunk, recycle } from './chunks.js';
import { firstSlot, HashSlots, nextSlot } from './hash-slots.js';

const FIRST_CHUNK_BYTES = 4 * KIB;
/** An offset is a chunk's number, then this many bits of position in it. */
const CHUNK_BITS = Math.log2(CHUNK_BYTES);
const POSITION_MASK = CHUNK_BYTES - 1;

/**
 * A key's record holds its value's offset, its hash, the generation of its last write, its length and its bytes.
 * A value's record holds its length and its bytes.
 */
const HASH_AT = 4;
const GENERATION_AT = 8;
const KEY_LENGTH_AT = 12;
const KEY_AT = 14;
const VALUE_AT = 4;
/** The flag that `isNewAt` reads. It is the highest bit of the key's length. */
const IS_NEW = 0x8000;

/** REMOVED, UNSET and EMPTY are stored in a key's record instead of a value's offset. */
export const REMOVED = -1;
export const UNSET = -2;
const EMPTY = -3;

/** The most hashes that `prefetch` takes. */
export const PREFETCH_KEYS = 128;
const prefetched = new Int32Array(PREFETCH_KEYS);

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
    const offset = this.search(key.bytes, key.hash);
    return offset === undefined ? undefined : this.valueAt(offset);
  }

  /** Returns the key's offset, and adds the key if it is unknown. The caller must then give it a value at once. */
  offsetOf({ bytes, hash }: HashedKey): number {
    return this.search(bytes, hash) ?? this.addKey(bytes, hash);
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
      let slot = firstSlot(part, hash);
      while (part[slot] !== 0 && part[slot] !== hash) slot = nextSlot(part, slot);
      if (part[slot] === 0) hashes[missing++] = hash;
      else prefetched[found++] = part[slot + 1] as number;
    }
    for (let index = 0; index < found; index++) {
      const offset = prefetched[index] as number;
      const { bytes } = this.chunkOf(offset);
      const at = inChunk(offset);
      const last = bytes.length - 1;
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

  setAt(offset: number, value: Slice | null): void {
    if (value) this.reserveAt(offset, value.length).setBytes(0, value);
    else this.chunkOf(offset).numbers.setInt32(inChunk(offset), REMOVED, true);
  }

  /**
   * Gives the key a value of this size, for the caller to fill in. A value that has the size of the old one takes its
   * place, so a steady set of keys takes steady memory.
   */
  reserveAt(offset: number, sizeBytes: number): Slice {
    const old = this.valueAt(offset);
    if (old?.length === sizeBytes) return old;
    const valueOffset = sizeBytes === 0 ? EMPTY : this.reserve(VALUE_AT + sizeBytes);
    this.chunkOf(offset).numbers.setInt32(inChunk(offset), valueOffset, true);
    if (sizeBytes === 0) return EMPTY_SLICE;
    const chunk = this.chunkOf(valueOffset);
    chunk.numbers.setInt32(inChunk(valueOffset), sizeBytes, true);
    return new Slice(chunk, inChunk(valueOffset) + VALUE_AT, sizeBytes);
  }

  /** Gives the table's memory to other tables. Nobody may use the table afterwards. */
  release(): void {
    if (this.chunksBytes > 0) for (const chunk of this.chunks.splice(0)) recycle(chunk);
  }

  /** Returns the length of the key's value, REMOVED, or UNSET if the key was only just added. */
  lengthAt(offset: number): number {
    const valueOffset = this.chunkOf(offset).numbers.getInt32(inChunk(offset), true);
    if (!isOffset(valueOffset)) return valueOffset === EMPTY ? 0 : valueOffset;
    return this.chunkOf(valueOffset).numbers.getInt32(inChunk(valueOffset), true);
  }

  /** Returns the value where it lies, or null if the key has none. */
  valueAt(offset: number): Slice | null {
    const valueOffset = this.chunkOf(offset).numbers.getInt32(inChunk(offset), true);
    if (!isOffset(valueOffset)) return valueOffset === EMPTY ? EMPTY_SLICE : null;
    const chunk = this.chunkOf(valueOffset);
    const at = inChunk(valueOffset);
    return new Slice(chunk, at + VALUE_AT, chunk.numbers.getInt32(at, true));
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

  setNewAt(offset: number, isNew: boolean): void {
    const { numbers } = this.chunkOf(offset);
    const at = inChunk(offset) + KEY_LENGTH_AT;
    numbers.setUint16(at, (numbers.getUint16(at, true) & ~IS_NEW) | (isNew ? IS_NEW : 0), true);
  }

  /** Makes the key unknown. Its record stays, and `offsetOf` would give it a new one. */
  forgetAt(offset: number): void {
    this.slots.remove(this.hashAt(offset), offset);
  }

  private search(key: Slice, hash: number): number | undefined {
    const part = this.slots.partFor(hash);
    for (let slot = firstSlot(part, hash); part[slot] !== 0; slot = nextSlot(part, slot)) {
      if (part[slot] === hash && this.isKeyAt(part[slot + 1] as number, key)) return part[slot + 1];
    }
    return undefined;
  }

  private isKeyAt(offset: number, { block, start, length }: Slice): boolean {
    const chunk = this.chunkOf(offset);
    const at = inChunk(offset);
    return (
      (chunk.numbers.getUint16(at + KEY_LENGTH_AT, true) & ~IS_NEW) === length &&
      commonBytes(chunk, at + KEY_AT, block, start, length) === length
    );
  }

  private addKey({ block, start, length }: Slice, hash: number): number {
    const offset = this.reserve(KEY_AT + length);
    const chunk = this.chunkOf(offset);
    const { numbers } = chunk;
    const at = inChunk(offset);
    numbers.setInt32(at, UNSET, true);
    numbers.setInt32(at + HASH_AT, hash, true);
    numbers.setInt32(at + GENERATION_AT, 0, true);
    numbers.setUint16(at + KEY_LENGTH_AT, length, true);
    copyBytes(block, start, chunk, at + KEY_AT, length);
    this.slots.add(hash, offset);
    return offset;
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

/** Offsets have 32 bits, so those beyond 2 GiB are negative too. */
function isOffset(number: number): boolean {
  return number >= 0 || number < EMPTY;
}
