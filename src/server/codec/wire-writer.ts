import { ByteWriter } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';

/** Writes protobuf fields. It supports only field numbers up to 15, whose tags take one byte. */
export class WireWriter extends ByteWriter {
  /** Starts a nested message of less than 128 bytes, or one that is seldom longer. Give the result to `close`. */
  open(tag: number): number {
    return this.uint8(tag).uint8(0).length;
  }

  /** Writes the length before the message, and moves the message if that takes more than a byte. */
  close(start: number): void {
    const end = this.length;
    const sizeBytes = end - start;
    if (sizeBytes >= 128) {
      const extraBytes = varintBytes(sizeBytes) - 1;
      this.reserve(extraBytes);
      this.block.bytes.copyWithin(this.start + start + extraBytes, this.start + start, this.start + end);
    }
    let at = this.start + start - 1;
    let rest = sizeBytes;
    for (; rest >= 128; rest >>= 7) this.block.bytes[at++] = rest | 128;
    this.block.bytes[at] = rest;
  }

  /** Writes the tag and length that precede a length-delimited field's bytes. */
  fieldHeader(tag: number, sizeBytes: number): this {
    return this.uint8(tag).varint(sizeBytes);
  }

  bytesField(tag: number, value: Slice): this {
    return this.fieldHeader(tag, value.length).slice(value);
  }

  /** The value must not be negative. */
  numberField(tag: number, value: number): this {
    return this.uint8(tag).varint(value);
  }
}

/** Counts seven bits to a byte. A long number is taken in two parts, since `clz32` works on 32 bits. */
export function varintBytes(value: number): number {
  const isLong = value >= 2 ** 28;
  const highest = isLong ? value / 2 ** 28 : value;
  return (isLong ? 4 : 0) + (((38 - Math.clz32(highest | 1)) / 7) | 0);
}
