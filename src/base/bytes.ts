export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Up to this length, copying in a loop is faster than a native call. */
const SHORT_BYTES = 64;
const MAX_VARINT_BYTES = 8;

const { charCodeAt } = String.prototype;

/** For loops. `text.charCodeAt` is ten times slower once it has met five of V8's kinds of string. */
export function byteAt(text: string, index: number): number {
  return charCodeAt.call(text, index);
}

/** Writes one byte for each character, and returns the end offset. The target must have room. */
export function writeLatin1(text: string, target: Buffer, start: number): number {
  const { length } = text;
  if (length > SHORT_BYTES) target.write(text, start, 'latin1');
  else for (let i = 0; i < length; i++) target[start + i] = byteAt(text, i);
  return start + length;
}

/** Returns a DataView, for hot fields: on Node 20, Buffer's own read methods take five times as long. */
export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Returns a copy in a small Buffer's shared pool. */
export function copyOf(bytes: Uint8Array): Buffer {
  const copy = Buffer.allocUnsafe(bytes.length);
  copy.set(bytes);
  return copy;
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

  /** Writes a safe integer that is not negative, seven bits to a byte, lowest first. */
  varint(value: number): this {
    const start = this.reserve(MAX_VARINT_BYTES);
    const { buffer } = this;
    let at = start;
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) buffer[at++] = rest | 128;
    buffer[at] = rest;
    this.length = at + 1;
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

  /** Starts again, and overwrites what `finish` has returned. */
  clear(): this {
    this.length = 0;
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

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.uint8();
      if (byte < 128) return value + byte * scale;
      value += (byte - 128) * scale;
    }
  }

  double(): number {
    return readDouble(this.buffer, this.skip(8));
  }

  /** Reads a length and then that many bytes, unless the caller has read the length already. */
  bytes(sizeBytes = this.uint32()): Buffer {
    return sizeBytes === 0 ? NO_BYTES : this.buffer.subarray(this.skip(sizeBytes), this.offset);
  }

  latin1(sizeBytes = this.uint32()): string {
    return this.buffer.toString('latin1', this.skip(sizeBytes), this.offset);
  }

  private skip(sizeBytes: number): number {
    const at = this.offset;
    if (at + sizeBytes > this.end) throw pastTheEnd();
    this.offset += sizeBytes;
    return at;
  }
}
