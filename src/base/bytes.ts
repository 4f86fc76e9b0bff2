export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Up to this length, copying in a loop is faster than a native call. */
const SHORT_BYTES = 64;

/** Writes one byte for each character, and returns the end offset. The target must have room. */
export function writeLatin1(text: string, target: Buffer, start: number): number {
  if (text.length > SHORT_BYTES) target.write(text, start, 'latin1');
  else for (let i = 0; i < text.length; i++) target[start + i] = text.charCodeAt(i);
  return start + text.length;
}

/** Returns a DataView, for hot fields: on Node 20, Buffer's own read methods take five times as long. */
export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

const number = new DataView(new ArrayBuffer(8));

/** Reads a big-endian double. Throws a RangeError rather than read past the end. */
export function readDouble(source: Uint8Array, start: number): number {
  if (source[start + 7] === undefined) throw pastTheEnd();
  for (let i = 0; i < 8; i++) number.setUint8(i, source[start + i] as number);
  return number.getFloat64(0);
}

/** Writes a big-endian double, and returns the end offset. The target must have room. */
export function writeDouble(value: number, target: Uint8Array, start: number): number {
  number.setFloat64(0, value);
  for (let i = 0; i < 8; i++) target[start + i] = number.getUint8(i);
  return start + 8;
}

/** Writes a big-endian uint32, and returns the end offset. The target must have room. */
export function writeUint32(value: number, target: Uint8Array, start: number): number {
  target[start] = value >>> 24;
  target[start + 1] = value >>> 16;
  target[start + 2] = value >>> 8;
  target[start + 3] = value;
  return start + 4;
}

function pastTheEnd(): RangeError {
  return new RangeError('a field runs past the end of its record');
}

/** Appends big-endian fields to a buffer that grows. */
export class ByteWriter {
  private buffer: Buffer;
  length = 0;

  constructor(private capacityBytes = 256) {
    this.buffer = Buffer.allocUnsafe(capacityBytes);
  }

  uint8(value: number): this {
    const at = this.reserve(1);
    this.buffer[at] = value;
    return this;
  }

  uint32(value: number): this {
    const at = this.reserve(4);
    writeUint32(value, this.buffer, at);
    return this;
  }

  double(value: number): this {
    const at = this.reserve(8);
    writeDouble(value, this.buffer, at);
    return this;
  }

  /** Writes the length, then the bytes. */
  bytes(value: Uint8Array): this {
    return this.uint32(value.length).raw(value);
  }

  /** Writes the length, then one byte for each character. */
  latin1(value: string): this {
    const at = this.uint32(value.length).reserve(value.length);
    writeLatin1(value, this.buffer, at);
    return this;
  }

  /** Writes the bytes with no length prefix. */
  raw(value: Uint8Array): this {
    const at = this.reserve(value.length);
    this.buffer.set(value, at);
    return this;
  }

  /** Writes `source` from `start` up to `end`, with no length prefix. */
  range(source: Buffer, start: number, end: number): this {
    if (end - start > SHORT_BYTES) return this.raw(source.subarray(start, end));
    const shift = this.reserve(end - start) - start;
    const { buffer } = this;
    for (let at = start; at < end; at++) buffer[at + shift] = source[at] as number;
    return this;
  }

  finish(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  private reserve(sizeBytes: number): number {
    const at = this.length;
    this.length += sizeBytes;
    if (this.length > this.capacityBytes) this.grow(at);
    return at;
  }

  private grow(usedBytes: number): void {
    this.capacityBytes = Math.max(this.length, 2 * this.capacityBytes);
    const grown = Buffer.allocUnsafe(this.capacityBytes);
    this.buffer.copy(grown, 0, 0, usedBytes);
    this.buffer = grown;
  }
}

/** Reads what a ByteWriter wrote. Throws a RangeError rather than read past the end. */
export class ByteReader {
  private offset = 0;
  private readonly end: number;

  constructor(private readonly buffer: Buffer) {
    this.end = buffer.length;
  }

  get isAtEnd(): boolean {
    return this.offset === this.end;
  }

  uint8(): number {
    return this.buffer[this.skip(1)] as number;
  }

  uint32(): number {
    return ((this.uint8() << 24) | (this.uint8() << 16) | (this.uint8() << 8) | this.uint8()) >>> 0;
  }

  double(): number {
    return readDouble(this.buffer, this.skip(8));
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
    if (at + sizeBytes > this.end) throw pastTheEnd();
    this.offset += sizeBytes;
    return at;
  }
}
