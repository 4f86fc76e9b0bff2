export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Up to this length a loop beats a call into Node. */
const SHORT_BYTES = 64;

/** Gives where the text ends. The target must have room. */
export function writeLatin1(text: string, target: Buffer, start: number): number {
  if (text.length > SHORT_BYTES) target.write(text, start, 'latin1');
  else for (let i = 0; i < text.length; i++) target[start + i] = text.charCodeAt(i);
  return start + text.length;
}

/** Appends big-endian fields to a buffer that grows. */
export class ByteWriter {
  private buffer: Buffer;
  length = 0;

  constructor(capacityBytes = 256) {
    this.buffer = Buffer.allocUnsafe(capacityBytes);
  }

  uint8(value: number): this {
    const at = this.reserve(1);
    this.buffer[at] = value;
    return this;
  }

  uint32(value: number): this {
    const at = this.reserve(4);
    this.buffer.writeUInt32BE(value, at);
    return this;
  }

  double(value: number): this {
    const at = this.reserve(8);
    this.buffer.writeDoubleBE(value, at);
    return this;
  }

  /** Writes the length, then the bytes. */
  bytes(value: Uint8Array): this {
    const at = this.uint32(value.length).reserve(value.length);
    this.buffer.set(value, at);
    return this;
  }

  /** The same for bytes that are held as a string of one character each. */
  latin1(value: string): this {
    const at = this.uint32(value.length).reserve(value.length);
    writeLatin1(value, this.buffer, at);
    return this;
  }

  /** A stretch of another buffer, with no length before it. */
  range(source: Buffer, start: number, end: number): this {
    const shift = this.reserve(end - start) - start;
    const { buffer } = this;
    if (end - start > SHORT_BYTES)
      buffer.set(new Uint8Array(source.buffer, source.byteOffset + start, end - start), start + shift);
    else for (let at = start; at < end; at++) buffer[at + shift] = source[at] as number;
    return this;
  }

  finish(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  private reserve(sizeBytes: number): number {
    const at = this.length;
    this.length += sizeBytes;
    if (this.length > this.buffer.length) {
      const grown = Buffer.allocUnsafe(Math.max(this.length, this.buffer.length * 2));
      this.buffer.copy(grown, 0, 0, at);
      this.buffer = grown;
    }
    return at;
  }
}

/** Reads what a ByteWriter wrote. Throws a RangeError rather than read past the end. */
export class ByteReader {
  private offset = 0;

  constructor(private readonly buffer: Buffer) {}

  get isAtEnd(): boolean {
    return this.offset === this.buffer.length;
  }

  uint8(): number {
    return this.buffer.readUInt8(this.skip(1));
  }

  uint32(): number {
    return this.buffer.readUInt32BE(this.skip(4));
  }

  double(): number {
    return this.buffer.readDoubleBE(this.skip(8));
  }

  bytes(): Buffer {
    const sizeBytes = this.uint32();
    return sizeBytes === 0 ? NO_BYTES : this.buffer.subarray(this.skip(sizeBytes), this.offset);
  }

  latin1(): string {
    return this.buffer.toString('latin1', this.skip(this.uint32()), this.offset);
  }

  private skip(sizeBytes: number): number {
    const at = this.offset;
    if (at + sizeBytes > this.buffer.length) throw new RangeError('a field runs past the end of its record');
    this.offset += sizeBytes;
    return at;
  }
}
