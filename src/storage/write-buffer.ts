import { NO_BYTES } from '../base/bytes.js';
import { KIB, MIB } from '../base/limits.js';
import type { Key, Write } from './key-value.js';
import { Overlay } from './overlay.js';

const FIRST_CHUNK_BYTES = 4 * KIB;
const CHUNK_BYTES = MIB;
const LENGTH_BYTES = 4;
/** About what the heap spends on a key besides its bytes. */
const KEY_OVERHEAD_BYTES = 72;

const REMOVED = -1;
const EMPTY = -2;

/**
 * Committed writes that LMDB does not have yet. Values are packed into a few large chunks,
 * which spares the garbage collector an object per value and keeps no request message alive.
 */
export class WriteBuffer extends Overlay {
  /** Where each value lies: its chunk times CHUNK_BYTES, plus its offset. */
  private readonly places = new Map<Key, number>();
  private readonly chunks: Buffer[] = [];
  private chunk = NO_BYTES;
  private chunkUsedBytes = 0;
  /** Grows with every write, as the journal does, so that a few hot keys cause flushes too. */
  sizeBytes = 0;

  /** The latest write of each key, in sorted runs. */
  *sortedWrites(): Generator<Write, void> {
    for (const run of this.order.runs()) {
      for (const key of run) yield [key, this.written(key) ?? null];
    }
  }

  protected written(key: Key): Buffer | null | undefined {
    const place = this.places.get(key);
    if (place === undefined) return undefined;
    if (place === REMOVED) return null;
    if (place === EMPTY) return NO_BYTES;
    const chunk = this.chunks[Math.floor(place / CHUNK_BYTES)] as Buffer;
    const start = (place % CHUNK_BYTES) + LENGTH_BYTES;
    return chunk.subarray(start, start + chunk.readUInt32LE(start - LENGTH_BYTES));
  }

  protected record(key: Key, value: Buffer | null): boolean {
    const keysBefore = this.places.size;
    this.places.set(key, value === null ? REMOVED : this.pack(value));
    const isNew = this.places.size > keysBefore;
    this.sizeBytes += key.length + (isNew ? KEY_OVERHEAD_BYTES : 0);
    return isNew;
  }

  private pack(value: Buffer): number {
    if (value.length === 0) return EMPTY;
    const neededBytes = LENGTH_BYTES + value.length;
    if (this.chunkUsedBytes + neededBytes > this.chunk.length) this.addChunk(neededBytes);
    const offset = this.chunkUsedBytes;
    this.chunk.writeUInt32LE(value.length, offset);
    this.chunk.set(value, offset + LENGTH_BYTES);
    this.chunkUsedBytes += neededBytes;
    return (this.chunks.length - 1) * CHUNK_BYTES + offset;
  }

  private addChunk(neededBytes: number): void {
    const usualBytes = Math.min(CHUNK_BYTES, Math.max(FIRST_CHUNK_BYTES, this.chunk.length * 2));
    this.chunk = Buffer.allocUnsafeSlow(Math.max(usualBytes, neededBytes));
    this.chunks.push(this.chunk);
    this.chunkUsedBytes = 0;
    this.sizeBytes += this.chunk.length;
  }
}
