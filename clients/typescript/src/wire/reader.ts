import { EbbError } from '../errors.js';
import { copyBytes } from './copy-bytes.js';

/** Steps through the fields of one protobuf message, without copying. */
export class Reader {
  /** Where the current field's content lies. */
  start = 0;
  stop: number;

  constructor(
    readonly buffer: Buffer,
    from = 0,
    private readonly end = buffer.length,
  ) {
    this.stop = from;
  }

  /** A reader that stands at a field whose content is `bytes`. */
  static around(bytes: Buffer): Reader {
    return new Reader(bytes, bytes.length);
  }

  /** Moves to the next field and gives its number, or 0 at the end. */
  next(): number {
    if (this.stop >= this.end) return 0;
    const tag = this.varint();
    const wireType = tag & 7;
    const size = wireType === 2 ? this.varint() : wireType === 1 ? 8 : wireType === 5 ? 4 : 0;
    this.start = this.stop;
    if (wireType === 0) while ((this.buffer[this.stop++] as number) > 0x7f);
    else this.stop += size;
    if (this.stop > this.end || tag < 8)
      throw new EbbError('INTERNAL', 'INTERNAL', 'The answer is malformed.');
    return tag >>> 3;
  }

  /** Moves to the next field of that number, if there is one. */
  find(wanted: number): boolean {
    for (let field = this.next(); field !== 0; field = this.next()) if (field === wanted) return true;
    return false;
  }

  message(): Reader {
    return new Reader(this.buffer, this.start, this.stop);
  }

  /** Another reader that stands where this one does. */
  clone(): Reader {
    return new Reader(this.buffer, this.stop, this.end);
  }

  /** Shares memory with the whole answer. */
  view(): Buffer {
    return this.buffer.subarray(this.start, this.stop);
  }

  /** For what callers may keep: a view would keep the whole answer alive. */
  copy(): Buffer {
    const copy = Buffer.allocUnsafe(this.stop - this.start);
    copyBytes(this.buffer, this.start, this.stop, copy, 0);
    return copy;
  }

  text(): string {
    return this.buffer.toString('utf8', this.start, this.stop);
  }

  double(): number {
    return this.buffer.readDoubleLE(this.start);
  }

  /** For times and counts, which the server keeps below 2^53 in magnitude. */
  integer(): number {
    if (this.stop - this.start > 8) return Number(BigInt.asIntN(64, this.unsigned()));
    let value = 0;
    for (let at = this.stop - 1; at >= this.start; at--) {
      value = value * 0x80 + ((this.buffer[at] as number) & 0x7f);
    }
    return value;
  }

  /** For offsets, which can take all 64 bits. */
  int64(): number | bigint {
    const rounded = this.integer();
    return Number.isSafeInteger(rounded) ? rounded : BigInt.asIntN(64, this.unsigned());
  }

  /** A repeated field's numbers, whether they are packed or this field has only one. */
  integers(): number[] {
    const { stop } = this;
    const values: number[] = [];
    for (this.stop = this.start; this.stop < stop; ) values.push(this.varint());
    return values;
  }

  /** A number where that is cheap and certainly exact. */
  sint64(): number | bigint {
    if (this.stop - this.start <= 7) {
      const zigzag = this.integer();
      return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
    const zigzag = this.unsigned();
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  private unsigned(): bigint {
    let value = 0n;
    for (let at = this.stop - 1; at >= this.start; at--) {
      value = (value << 7n) | BigInt((this.buffer[at] as number) & 0x7f);
    }
    return value;
  }

  private varint(): number {
    let value = this.buffer[this.stop++] as number;
    if (value < 0x80) return value;
    value &= 0x7f;
    for (let scale = 0x80; ; scale *= 0x80) {
      const byte = this.buffer[this.stop++] as number;
      value += (byte & 0x7f) * scale;
      if (!(byte > 0x7f)) return value;
    }
  }
}
