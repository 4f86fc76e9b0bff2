// A segment is a header and then frames, one for each fsync. Fixed-size numbers are big-endian.
//   header: "EBBJ", version u32, marker u32, CRC-32 of those
//   frame:  marker u32, length u32, CRC-32 of the writes, CRC-32 of those three, the writes
//   write:  the key's length as a varint, the key, then 0 for a removal or the value's length + 1, the value
//           The key's length has NEW_KEY added if the key is known to have had no value before.
// After its fsync a frame is followed by an empty one, which the next frame overwrites. That end mark tells a
// damaged last frame from a torn one, and shows if an older segment was cut between two frames.
// The marker is random for each segment, so that stored values cannot pass for frames.

import { crc32 } from 'node:zlib';
import { ByteReader, ByteWriter } from '../../base/bytes.js';
import { checkFormatVersion, corruptStore } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import { HashedKey, type HashedWrite } from '../hashed-key.js';

const MAGIC = 0x4542424a;
const VERSION = 2;
export const HEADER_BYTES = 16;
const SEARCH_BYTES = MIB;
/** Above the length of any key. */
const NEW_KEY = 8192;

type Header = readonly [number, number, number];

/** A segment's bytes, which are too many to hold at once. */
export interface SegmentSource {
  readonly name: string;
  readonly sizeBytes: number;
  /** Returns fewer bytes only at the end of the segment. The next read may overwrite them. */
  read(offset: number, sizeBytes: number): Buffer;
}

/** A write, as the journal and a checkpoint know it. */
export interface Change {
  readonly key: Slice;
  /** Null for a removal. */
  readonly value: Slice | null;
  /** The key is known to have had no value before. */
  readonly isNew: boolean;
}

/** A place between two frames. The offset 0 is a segment's start. */
export interface JournalPosition {
  readonly segment: number;
  readonly offset: number;
}

/** Which of a segment's frames to read. */
export interface FrameRange {
  /** Whether it is the journal's last segment after a crash, whose last frame may be torn. */
  readonly mayBeTorn?: boolean;
  readonly from?: number;
  readonly to?: number;
}

export interface Frame {
  readonly version: number;
  readonly marker: number;
  /** Where its header starts. */
  readonly offset: number;
  /** Valid until the next frame is read. */
  readonly bytes: Buffer;
}

export function isBefore(a: JournalPosition, b: JournalPosition): boolean {
  return (a.segment - b.segment || a.offset - b.offset) < 0;
}

export function segmentHeader(marker: number): Buffer {
  return encodeHeader([MAGIC, VERSION, marker]);
}

export function frameHeader(marker: number, writes: Buffer): Buffer {
  return encodeHeader([marker, writes.length, crc32(writes)]);
}

export function endMark(marker: number): Buffer {
  return encodeHeader([marker, 0, 0]);
}

export function encodeWrite(writer: ByteWriter, key: Slice, value: Slice | null, isNew: boolean): void {
  writer.varint(isNew ? key.length + NEW_KEY : key.length).slice(key);
  if (value) writer.varint(value.length + 1).slice(value);
  else writer.uint8(0);
}

/** The change lies in the reader's bytes. */
export function decodeWrite(reader: ByteReader): Change {
  const keyField = reader.varint();
  const isNew = keyField >= NEW_KEY;
  const key = reader.slice(isNew ? keyField - NEW_KEY : keyField);
  const sizeBytes = reader.varint() - 1;
  return { key, value: sizeBytes < 0 ? null : reader.slice(sizeBytes), isNew };
}

/** The writes lie in the frame's bytes. */
export function* writesIn({ version, bytes }: Frame): Generator<HashedWrite, void> {
  for (const reader = new ByteReader(bytes); !reader.isAtEnd; ) {
    if (version === 1) {
      // Version 1 has 1 for a put or 0 for a removal, and then the key and the value, each after its length u32.
      const isPut = reader.uint8() === 1;
      yield [new HashedKey(reader.slice()), isPut ? reader.slice() : null];
    } else {
      const { key, value } = decodeWrite(reader);
      yield [new HashedKey(key), value];
    }
  }
}

/**
 * Yields a segment's whole frames. Each frame is fsynced before the next is written, so a crash can tear only
 * the journal's last frame, which was never acknowledged. Damage anywhere else is lost data, and throws
 * CORRUPT_STORE.
 */
export function* readFrames(
  source: SegmentSource,
  { mayBeTorn = false, from = 0, to = Infinity }: FrameRange,
): Generator<Frame, void> {
  const damagedAt = (offset: number): Error =>
    corruptStore(`The journal file ${source.name} is damaged at byte ${offset}`);

  const header = decodeHeader(source.read(0, HEADER_BYTES));
  if (header?.[0] !== MAGIC) {
    if (mayBeTorn && source.sizeBytes <= HEADER_BYTES) return;
    throw damagedAt(0);
  }
  const [, version, marker] = header;
  checkFormatVersion(`The journal file ${source.name}`, version, VERSION);

  for (let offset = Math.max(from, HEADER_BYTES); offset < to; ) {
    const frame = decodeHeader(source.read(offset, HEADER_BYTES));
    const bytes = frame?.[0] === marker ? source.read(offset + HEADER_BYTES, frame[1]) : undefined;
    if (!frame || bytes?.length !== frame[1] || crc32(bytes) !== frame[2]) {
      if (mayBeTorn && !hasFrameAfter(source, offset, marker)) return;
      throw damagedAt(offset);
    }
    if (bytes.length === 0) return;
    yield { version, marker, offset, bytes };
    offset += HEADER_BYTES + bytes.length;
  }
}

function hasFrameAfter(source: SegmentSource, offset: number, marker: number): boolean {
  const wanted = new ByteWriter().uint32(marker).finish();
  for (let start = offset + 1; start < source.sizeBytes; start += SEARCH_BYTES) {
    const bytes = source.read(start, SEARCH_BYTES + HEADER_BYTES);
    for (let at = bytes.indexOf(wanted); at >= 0; at = bytes.indexOf(wanted, at + 1)) {
      if (decodeHeader(bytes.subarray(at))) return true;
    }
  }
  return false;
}

function encodeHeader([first, second, third]: Header): Buffer {
  const writer = new ByteWriter(HEADER_BYTES).uint32(first).uint32(second).uint32(third);
  return writer.uint32(crc32(writer.finish())).finish();
}

function decodeHeader(bytes: Buffer): Header | undefined {
  if (bytes.length < HEADER_BYTES) return undefined;
  const reader = new ByteReader(bytes);
  const header = [reader.uint32(), reader.uint32(), reader.uint32()] as const;
  return reader.uint32() === crc32(bytes.subarray(0, HEADER_BYTES - 4)) ? header : undefined;
}
