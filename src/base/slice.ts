import { copyOf, NO_BYTES } from './bytes.js';

/** A stretch of memory, with the views through which it is read and written. */
export class Block {
  readonly bytes: Buffer;
  readonly numbers: DataView;

  constructor(readonly memory: ArrayBufferLike) {
    this.bytes = Buffer.from(memory);
    this.numbers = new DataView(memory);
  }
}

/** Small buffers come from a shared pool, so neighbours usually have one block. */
let lastBlock = new Block(new ArrayBuffer(0));

/** Bytes inside a block. It costs a fraction of what a Buffer does, which counts when each operation makes several. */
export class Slice {
  static of(bytes: Uint8Array): Slice {
    const { buffer } = bytes;
    if (buffer !== lastBlock.memory) lastBlock = new Block(buffer);
    return new Slice(lastBlock, bytes.byteOffset, bytes.length);
  }

  constructor(
    private readonly block: Block,
    private readonly start: number,
    readonly length: number,
  ) {}

  byteAt(offset: number): number {
    return this.block.numbers.getUint8(this.within(offset, 1));
  }

  doubleAt(offset: number): number {
    return this.block.numbers.getFloat64(this.within(offset, 8));
  }

  setByte(offset: number, value: number): void {
    this.block.numbers.setUint8(this.within(offset, 1), value);
  }

  setDouble(offset: number, value: number): void {
    this.block.numbers.setFloat64(this.within(offset, 8), value);
  }

  setBytes(offset: number, bytes: Uint8Array): void {
    this.block.bytes.set(bytes, this.within(offset, bytes.length));
  }

  from(offset: number): Slice {
    return new Slice(this.block, this.within(offset, 0), this.length - offset);
  }

  /** Returns the same bytes, with no copy. */
  view(): Uint8Array {
    return this.length === 0 ? NO_BYTES : new Uint8Array(this.block.memory, this.start, this.length);
  }

  copy(): Buffer {
    return this.length === 0 ? NO_BYTES : copyOf(this.view());
  }

  private within(offset: number, sizeBytes: number): number {
    if (offset + sizeBytes > this.length) throw new RangeError('a field runs past the end of its record');
    return this.start + offset;
  }
}

export const EMPTY_SLICE = Slice.of(NO_BYTES);
