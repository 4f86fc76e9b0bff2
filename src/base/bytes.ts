import { type Block, copyBytes, pool } from './slices/block.js';
import { type Bytes, pastTheEnd, Slice } from './slices/slice.js';

export { NO_BYTES } from './slices/slice.js';

/** Up to this length, copying in a loop is faster than a native call. */
const SHORT_BYTES = 64;
const MAX_VARINT_BYTES = 8;

const { charCodeAt } = String.prototype;

/** For loops. `text.charCodeAt` is ten times slower once it has met five of V8's kinds of string. */
export function byteAt(text: string, index: number): number {
  return charCodeAt.call(text, index);
}

/** Returns one byte for each character, from the one at `from` on. */
export function sliceOfLatin1(text: string, from = 0): Slice {
  const slice = Slice.allocate(Math.max(0, text.length - from));
  const { block, start, length } = slice;
  const { bytes } = block;
  if (length > SHORT_BYTES) bytes.write(text.slice(from), start, 'latin1');
  else for (let i = 0; i < length; i++) bytes[start + i] = byteAt(text, from + i);
  return slice;
}

/** Returns a DataView, for hot fields: on Node 20, Buffer's own read methods take five times as long. */
export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Appends big-endian fields to a buffer that grows. */
export class ByteWriter {
  protected block: Block;
  protected start: number;
  length = 0;

  constructor(private capacityBytes = 256) {
    this.start = pool.take(capacityBytes);
    this.block = pool.block;
  }

  uint8(value: number): this {
    const at = this.reserve(1);
    this.block.bytes[at] = value;
    return this;
  }

  uint32(value: number): this {
    const at = this.reserve(4);
    this.block.numbers.setUint32(at, value);
    return this;
  }

  /** Writes a safe integer that is not negative, seven bits to a byte, lowest first. */
  varint(value: number): this {
    if (value < 128) return this.uint8(value);
    let at = this.reserve(MAX_VARINT_BYTES);
    const { bytes } = this.block;
    // In two parts, since shifts work on 32 bits.
    let rest = value & 0xfffffff;
    if (value > 0xfffffff) {
      const spread =
        (rest & 0x7f) | ((rest << 1) & 0x7f00) | ((rest << 2) & 0x7f0000) | ((rest << 3) & 0x7f000000);
      this.block.numbers.setInt32(at, spread | 0x80808080, true);
      at += 4;
      rest = (value / 2 ** 28) | 0;
    }
    for (; rest >= 128; rest >>= 7) bytes[at++] = rest | 128;
    bytes[at] = rest;
    this.length = at + 1 - this.start;
    return this;
  }

  double(value: number, isLittleEndian = false): this {
    const at = this.reserve(8);
    this.block.numbers.setFloat64(at, value, isLittleEndian);
    return this;
  }

  /** Writes the length, then the bytes. */
  bytes(value: Bytes): this {
    this.uint32(value.length);
    return value instanceof Slice ? this.slice(value) : this.raw(value);
  }

  /** Writes the length, then one byte for each character. */
  latin1(value: string): this {
    return this.bytes(sliceOfLatin1(value));
  }

  /** Writes the bytes with no length prefix. */
  raw(value: Uint8Array): this {
    const at = this.reserve(value.length);
    this.block.bytes.set(value, at);
    return this;
  }

  /** Writes the bytes with no length prefix. */
  slice({ block, start, length }: Slice): this {
    const at = this.reserve(length);
    copyBytes(block, start, this.block, at, length);
    return this;
  }

  /** Starts again, and overwrites what `finish` has returned. */
  clear(): this {
    this.length = 0;
    return this;
  }

  written(): Slice {
    return new Slice(this.block, this.start, this.length);
  }

  finish(): Buffer {
    return this.written().asBuffer();
  }

  /** Returns where the bytes go in `block`, which it may replace. */
  protected reserve(sizeBytes: number): number {
    const usedBytes = this.length;
    this.length = usedBytes + sizeBytes;
    if (this.length > this.capacityBytes) this.grow(usedBytes);
    return this.start + usedBytes;
  }

  private grow(usedBytes: number): void {
    this.capacityBytes = Math.max(this.length, 2 * this.capacityBytes);
    const start = pool.take(this.capacityBytes);
    copyBytes(this.block, this.start, pool.block, start, usedBytes);
    this.block = pool.block;
    this.start = start;
  }
}

/** Reads what a ByteWriter wrote. Throws a RangeError rather than read past the end. */
export class ByteReader {
  private readonly block: Block;
  private offset: number;
  private readonly end: number;

  constructor(bytes: Bytes) {
    const { block, start, length } = Slice.of(bytes);
    this.block = block;
    this.offset = start;
    this.end = start + length;
  }

  get isAtEnd(): boolean {
    return this.offset === this.end;
  }

  uint8(): number {
    return this.block.numbers.getUint8(this.skip(1));
  }

  uint32(): number {
    return this.block.numbers.getUint32(this.skip(4));
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.uint8();
      if (byte < 128) return value + byte * scale;
      value += (byte - 128) * scale;
    }
  }

  double(): number {
    return this.block.numbers.getFloat64(this.skip(8));
  }

  /** Reads a length and then that many bytes, unless the caller has read the length already. */
  slice(sizeBytes = this.uint32()): Slice {
    return new Slice(this.block, this.skip(sizeBytes), sizeBytes);
  }

  bytes(): Buffer {
    return this.slice().asBuffer();
  }

  latin1(): string {
    return this.slice().latin1();
  }

  private skip(sizeBytes: number): number {
    const at = this.offset;
    if (at + sizeBytes > this.end) throw pastTheEnd();
    this.offset += sizeBytes;
    return at;
  }
}
