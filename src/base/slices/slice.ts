import { latin1Of } from '../node-internals.js';
import { Block, commonBytes, copyBytes, pool } from './block.js';

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Small buffers come from a shared pool, so neighbours usually have one block. */
let lastBlock = new Block(new ArrayBuffer(0));

/** What `Slice.of` takes. */
export type Bytes = Slice | Uint8Array;

/** Bytes inside a block. It costs a fraction of what a Buffer does, which counts when each operation makes several. */
export class Slice {
  /** Returns the same bytes, with no copy. */
  static of(bytes: Bytes): Slice {
    if (bytes instanceof Slice) return bytes;
    if (bytes.length === 0) return EMPTY_SLICE;
    const { buffer } = bytes;
    if (buffer !== lastBlock.memory) lastBlock = new Block(buffer);
    return new Slice(lastBlock, bytes.byteOffset, bytes.length);
  }

  static copyOf(bytes: Uint8Array): Slice {
    const copy = Slice.allocate(bytes.length);
    copy.block.bytes.set(bytes, copy.start);
    return copy;
  }

  /** The memory is not initialised. */
  static allocate(sizeBytes: number): Slice {
    const start = pool.take(sizeBytes);
    return new Slice(pool.block, start, sizeBytes);
  }

  constructor(
    readonly block: Block,
    readonly start: number,
    readonly length: number,
  ) {}

  byteAt(offset: number): number {
    return this.block.numbers.getUint8(this.within(offset, 1));
  }

  uint32At(offset: number): number {
    return this.block.numbers.getUint32(this.within(offset, 4));
  }

  doubleAt(offset: number): number {
    return this.block.numbers.getFloat64(this.within(offset, 8));
  }

  int64At(offset: number): bigint {
    return this.block.numbers.getBigInt64(this.within(offset, 8));
  }

  setByte(offset: number, value: number): void {
    this.block.numbers.setUint8(this.within(offset, 1), value);
  }

  setUint32(offset: number, value: number): void {
    this.block.numbers.setUint32(this.within(offset, 4), value);
  }

  setDouble(offset: number, value: number): void {
    this.block.numbers.setFloat64(this.within(offset, 8), value);
  }

  setInt64(offset: number, value: bigint): void {
    this.block.numbers.setBigInt64(this.within(offset, 8), value);
  }

  setBytes(offset: number, { block, start, length }: Slice): void {
    copyBytes(block, start, this.block, this.within(offset, length), length);
  }

  from(offset: number): Slice {
    return new Slice(this.block, this.within(offset, 0), this.length - offset);
  }

  upTo(offset: number): Slice {
    return new Slice(this.block, this.within(0, offset), offset);
  }

  part(offset: number, sizeBytes: number): Slice {
    return new Slice(this.block, this.within(offset, sizeBytes), sizeBytes);
  }

  equals({ block, start, length }: Slice): boolean {
    return length === this.length && commonBytes(this.block, this.start, block, start, length) === length;
  }

  /** Compares in byte order. The result is negative if this slice comes first, and 0 if they are equal. */
  compare({ block, start, length }: Slice): number {
    const shorter = Math.min(length, this.length);
    const at = commonBytes(this.block, this.start, block, start, shorter);
    return at === shorter ? this.length - length : this.byteAt(at) - block.numbers.getUint8(start + at);
  }

  copy(): Slice {
    const copy = Slice.allocate(this.length);
    copyBytes(this.block, this.start, copy.block, copy.start, this.length);
    return copy;
  }

  /** Returns a copy to keep for long. The result of `copy` would keep a whole block of the pool alive. */
  detached(): Slice {
    const copy = new Slice(Block.allocate(this.length), 0, this.length);
    copy.setBytes(0, this);
    return copy;
  }

  /** Returns the same bytes, with no copy. */
  asBuffer(): Buffer {
    return this.length === 0 ? NO_BYTES : Buffer.from(this.block.memory, this.start, this.length);
  }

  /** Returns one character for each byte. */
  latin1(): string {
    return latin1Of(this.block.bytes, this.start, this.start + this.length);
  }

  toString(encoding?: BufferEncoding): string {
    return this.block.bytes.toString(encoding, this.start, this.start + this.length);
  }

  private within(offset: number, sizeBytes: number): number {
    if (offset + sizeBytes > this.length) throw pastTheEnd();
    return this.start + offset;
  }
}

export const EMPTY_SLICE = new Slice(lastBlock, 0, 0);

export function pastTheEnd(): RangeError {
  return new RangeError('a field runs past the end of its record');
}
