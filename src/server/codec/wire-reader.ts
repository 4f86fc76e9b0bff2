import { isUtf8 } from 'node:buffer';
import type { Block } from '../../base/slices/block.js';
import { Slice } from '../../base/slices/slice.js';

export const VARINT = 0;
const FIXED64 = 1;
export const BYTES = 2;
const FIXED32 = 5;

/** Field numbers run from 1 to 2^29 - 1. */
const MIN_TAG = 1 << 3;
const MAX_TAG = 2 ** 32 - 1;

const MAX_VARINT_BYTES = 10;
/** Seven bytes of a varint hold 49 bits, which a double keeps exactly. */
const EXACT_VARINT_BYTES = 7;

/** Throws for invalid UTF-8, since repairing it could turn different names into one. */
export function textOf(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new RangeError('a string is not UTF-8');
  return bytes.toString();
}

/** Reads the fields of one protobuf message. Throws a RangeError if it is malformed. */
export class WireReader {
  static of(message: Uint8Array | Slice): WireReader {
    const { block, start, length } = Slice.of(message);
    return new WireReader(block, start, start + length);
  }

  private constructor(
    private readonly block: Block,
    private offset: number,
    private readonly end: number,
  ) {}

  get hasMore(): boolean {
    return this.offset < this.end;
  }

  get restBytes(): number {
    return this.end - this.offset;
  }

  /** Returns a second reader of the rest. */
  copy(): WireReader {
    return new WireReader(this.block, this.offset, this.end);
  }

  /**
   * Reads a varint, such as a tag, an enum or a count. A value over 53 bits is rounded, and still fails range checks.
   */
  number(): number {
    const first = this.offset < this.end ? (this.block.bytes[this.offset] as number) : 128;
    if (first >= 128) return this.longNumber();
    this.offset++;
    return first;
  }

  private longNumber(): number {
    const { bytes } = this.block;
    const start = this.offset;
    const count = Math.min(EXACT_VARINT_BYTES, this.end - start);
    // In two parts, since shifts work on 32 bits.
    let low = 0;
    let high = 0;
    for (let index = 0; index < count; index++) {
      const byte = bytes[start + index] as number;
      if (index < 4) low |= (byte & 127) << (7 * index);
      else high |= (byte & 127) << (7 * (index - 4));
      if (byte >= 128) continue;
      this.offset = start + index + 1;
      return high === 0 ? low : high * 2 ** 28 + low;
    }
    return Number(this.int64());
  }

  bool(): boolean {
    return this.number() !== 0;
  }

  int64(): bigint {
    let value = 0n;
    for (let index = 0; index < MAX_VARINT_BYTES; index++) {
      const byte = this.block.bytes[this.skipBytes(1)] as number;
      value |= BigInt(byte & 127) << BigInt(7 * index);
      if (byte < 128) return BigInt.asIntN(64, value);
    }
    throw new RangeError('a number has no end');
  }

  sint64(): bigint {
    const start = this.offset;
    const small = this.number();
    if (small >= 0 && small < 2 ** 31) return BigInt((small >>> 1) ^ -(small & 1));
    this.offset = start;
    const zigzag = BigInt.asUintN(64, this.int64());
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  /** Returns a number wherever a number holds it exactly. */
  sfixed64(): number | bigint {
    const { numbers } = this.block;
    const at = this.skipBytes(8);
    const high = numbers.getInt32(at + 4, true);
    const low = numbers.getInt32(at, true);
    // V8 keeps a small integer unboxed, unless it comes from arithmetic on doubles.
    if (high === low >> 31) return low;
    const value = high * 2 ** 32 + (low >>> 0);
    return Number.isSafeInteger(value) ? value : numbers.getBigInt64(at, true);
  }

  double(): number {
    return this.block.numbers.getFloat64(this.skipBytes(8), true);
  }

  /** Returns the bytes where they lie, so the result keeps the whole message alive. */
  slice(): Slice {
    const length = this.number();
    return new Slice(this.block, this.skipBytes(length), length);
  }

  /** Like `slice`, for code that needs a Buffer. */
  bytes(): Buffer {
    return this.slice().asBuffer();
  }

  string(): string {
    return textOf(this.bytes());
  }

  message(): WireReader {
    return new WireReader(this.block, this.skipBytes(this.number()), this.offset);
  }

  /** Moves on to the content of the next field with this tag. Returns false at the end of the message. */
  find(wanted: number): boolean {
    while (this.hasMore) {
      const tag = this.number();
      if (tag === wanted) return true;
      this.skip(tag);
    }
    return false;
  }

  /** Skips the value of the field whose tag was just read. */
  skip(tag: number): void {
    if (tag < MIN_TAG || tag > MAX_TAG) throw new RangeError('a field has no valid number');
    const wireType = tag & 7;
    if (wireType === VARINT) this.number();
    else if (wireType === BYTES) this.skipBytes(this.number());
    else if (wireType === FIXED64 || wireType === FIXED32) this.skipBytes(wireType === FIXED64 ? 8 : 4);
    else throw new RangeError('a field has no known wire type');
  }

  private skipBytes(count: number): number {
    const start = this.offset;
    if (count < 0 || start + count > this.end)
      throw new RangeError('a field runs past the end of its message');
    this.offset += count;
    return start;
  }
}
