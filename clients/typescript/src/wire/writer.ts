// Protobuf, written straight into one buffer. Generated encoders cost several times an operation's budget.
import { invalid } from '../errors.js';
import { copyBytes } from './copy-bytes.js';

const VARINT = 0;
const FIXED64 = 1;
const DELIMITED = 2;
const INITIAL_BYTES = 4096;
const KEPT_BYTES = 1 << 20;
/** Up to these lengths, a loop is quicker than a call into Node. */
const SHORT_TEXT = 32;
const SHORT_BYTES = 16;
/** Enough for a tag and any number. */
const FIELD_BYTES = 12;

/** UTF-8 would turn every lone surrogate into the same character, and so two keys into one. */
export function checkText(text: string): void {
  if (!text.isWellFormed()) throw invalid('The text has half a surrogate pair, which UTF-8 cannot hold.');
}

export class Writer {
  private buffer = Buffer.allocUnsafe(INITIAL_BYTES);
  /** Set it back to undo what was written since. */
  length = 0;

  /** Shares memory with the writer, so copy it before anything more is written. */
  written(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  reset(): void {
    if (this.buffer.length > KEPT_BYTES) this.buffer = Buffer.allocUnsafe(INITIAL_BYTES);
    this.length = 0;
  }

  /** Starts a nested message. Its length gets two bytes, padded if need be, so that it rarely has to move. */
  open(field: number): number {
    this.tag(field, DELIMITED);
    this.length += 2;
    return this.length;
  }

  close(start: number): void {
    const size = this.length - start;
    if (size < 0x4000) {
      this.buffer[start - 2] = (size & 0x7f) | 0x80;
      this.buffer[start - 1] = size >>> 7;
      return;
    }
    const extra = Math.ceil((32 - Math.clz32(size)) / 7) - 2;
    this.reserve(extra);
    this.buffer.copyWithin(start + extra, start, this.length);
    this.length = start - 2;
    this.varint(size);
    this.length += size;
  }

  empty(field: number): void {
    this.tag(field, DELIMITED);
    this.buffer[this.length++] = 0;
  }

  flag(field: number, isSet: boolean | undefined): void {
    if (isSet) this.integer(field, 1);
  }

  /** An int64, uint32 or enum. The caller has checked the range. */
  integer(field: number, value: number | bigint): void {
    this.tag(field, VARINT);
    if (typeof value === 'number' && value >= 0) this.varint(value);
    else this.bigVarint(BigInt.asUintN(64, BigInt(value)));
  }

  sint64(field: number, value: number | bigint): void {
    this.tag(field, VARINT);
    if (typeof value === 'number' && Math.abs(value) < 2 ** 52) {
      this.varint(value < 0 ? -2 * value - 1 : 2 * value);
    } else this.bigVarint(BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n)));
  }

  double(field: number, value: number): void {
    this.tag(field, FIXED64);
    this.length = this.buffer.writeDoubleLE(value, this.length);
  }

  /** A packed list of sfixed64. The caller has checked the range. */
  fixed64s(field: number, values: readonly (number | bigint)[]): void {
    this.tag(field, DELIMITED);
    this.varint(8 * values.length);
    this.reserve(8 * values.length);
    const view = new DataView(this.buffer.buffer, this.buffer.byteOffset);
    for (const value of values) {
      if (typeof value === 'bigint') view.setBigInt64(this.length, value, true);
      else {
        view.setInt32(this.length, value | 0, true);
        view.setInt32(this.length + 4, Math.floor(value / 2 ** 32), true);
      }
      this.length += 8;
    }
  }

  /** Adds all that the other writer holds. */
  append(other: Writer): void {
    this.reserve(other.length);
    copyBytes(other.buffer, 0, other.length, this.buffer, this.length);
    this.length += other.length;
  }

  /** Text is written as UTF-8. */
  bytes(field: number, value: string | Uint8Array): void {
    if (typeof value === 'string') {
      if (value.length > SHORT_TEXT || !this.ascii(field, value)) this.text(field, value);
      return;
    }
    if (!(value instanceof Uint8Array)) {
      throw invalid(`Expected a string or a Uint8Array, and got ${value === null ? 'null' : typeof value}.`);
    }
    this.tag(field, DELIMITED);
    this.varint(value.length);
    this.reserve(value.length);
    const { buffer, length } = this;
    if (value.length > SHORT_BYTES) buffer.set(value, length);
    else for (let index = 0; index < value.length; index++) buffer[length + index] = value[index] as number;
    this.length += value.length;
  }

  private ascii(field: number, value: string): boolean {
    const before = this.length;
    this.reserve(FIELD_BYTES + SHORT_TEXT);
    this.tag(field, DELIMITED);
    const { buffer } = this;
    let at = this.length;
    buffer[at++] = value.length;
    let allBits = 0;
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      allBits |= code;
      buffer[at++] = code;
    }
    this.length = allBits < 0x80 ? at : before;
    return allBits < 0x80;
  }

  private text(field: number, value: string): void {
    checkText(value);
    const start = this.open(field);
    this.reserve(3 * value.length);
    this.length += this.buffer.write(value, start);
    this.close(start);
  }

  private tag(field: number, wireType: number): void {
    this.reserve(FIELD_BYTES);
    this.varint(field * 8 + wireType);
  }

  private varint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) this.buffer[this.length++] = (rest & 0x7f) | 0x80;
    this.buffer[this.length++] = rest;
  }

  private bigVarint(value: bigint): void {
    let rest = value;
    for (; rest > 0x7fn; rest >>= 7n) this.buffer[this.length++] = Number(rest & 0x7fn) | 0x80;
    this.buffer[this.length++] = Number(rest);
  }

  private reserve(sizeBytes: number): void {
    if (this.length + sizeBytes > this.buffer.length) this.grow(sizeBytes);
  }

  /** Apart from `reserve`, so that the compiler inlines only the check. */
  private grow(sizeBytes: number): void {
    const larger = Buffer.allocUnsafe(Math.max(2 * this.buffer.length, this.length + sizeBytes));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
  }
}
