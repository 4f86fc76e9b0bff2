// A segment is a header and then frames, one for each fsync. Numbers are big-endian.
//   header: "EBBJ", version u32, marker u32, CRC-32 of those
//   frame:  marker u32, length u32, CRC-32 of the writes, CRC-32 of those three, the writes
//   write:  1 for a put or 0 for a removal, the key, and for a put the value, each after its length u32
// A segment gets an empty frame before the next one starts, so that a cut between two frames shows too.
// The marker is random for each segment, so that stored values cannot pass for frames.
import { crc32 } from 'node:zlib';
import { ByteReader, ByteWriter } from '../../base/bytes.js';
import { checkFormatVersion, EbbError } from '../../base/errors.js';
import type { Write } from '../key-value.js';
import type { KeyTable } from '../memtable/key-table.js';

const MAGIC = 0x4542424a;
const VERSION = 1;
const HEADER_BYTES = 16;

type Header = readonly [number, number, number];

export function segmentHeader(marker: number): Buffer {
  return encodeHeader([MAGIC, VERSION, marker]);
}

export function frameHeader(marker: number, writes: Buffer): Buffer {
  return encodeHeader([marker, writes.length, crc32(writes)]);
}

export function encodeWrite(writer: ByteWriter, keys: KeyTable, offset: number, value: Buffer | null): void {
  keys.writeKey(offset, writer.uint8(value ? 1 : 0));
  if (value) writer.bytes(value);
}

/**
 * Yields the writes of a segment's whole frames. Each frame is fsynced before the next is written, so a crash
 * can tear only the journal's last frame, which was never acknowledged. Damage anywhere else is lost data,
 * and throws CORRUPT_STORE.
 */
export function* readSegment(
  name: string,
  bytes: Buffer,
  isLast: boolean,
  beforeFrame?: () => void,
): Generator<Write, void> {
  const damagedAt = (offset: number): EbbError =>
    new EbbError(
      'CORRUPT_STORE',
      `The journal file ${name} is damaged at byte ${offset}. Restore the store from a snapshot, or drop it.`,
    );

  const header = decodeHeader(bytes, 0);
  if (header?.[0] !== MAGIC) {
    if (isLast && bytes.length <= HEADER_BYTES) return;
    throw damagedAt(0);
  }
  const [, version, marker] = header;
  checkFormatVersion(`The journal file ${name}`, version, VERSION);

  let isEnded = false;
  for (let offset = HEADER_BYTES; offset < bytes.length; ) {
    const frame = decodeHeader(bytes, offset);
    const end = offset + HEADER_BYTES + (frame?.[1] ?? 0);
    const writes = bytes.subarray(offset + HEADER_BYTES, end);
    if (frame?.[0] !== marker || end > bytes.length || crc32(writes) !== frame[2]) {
      if (isLast && !hasFrameAfter(bytes, offset, marker)) return;
      throw damagedAt(offset);
    }
    beforeFrame?.();
    for (const reader = new ByteReader(writes); !reader.isAtEnd; ) {
      const isPut = reader.uint8() === 1;
      yield [reader.latin1(), isPut ? reader.bytes() : null];
    }
    isEnded = writes.length === 0;
    offset = end;
  }
  if (!isLast && !isEnded) throw damagedAt(bytes.length);
}

function hasFrameAfter(bytes: Buffer, offset: number, marker: number): boolean {
  const wanted = new ByteWriter().uint32(marker).finish();
  for (let at = bytes.indexOf(wanted, offset + 1); at >= 0; at = bytes.indexOf(wanted, at + 1)) {
    if (decodeHeader(bytes, at)) return true;
  }
  return false;
}

function encodeHeader([first, second, third]: Header): Buffer {
  const writer = new ByteWriter(HEADER_BYTES).uint32(first).uint32(second).uint32(third);
  return writer.uint32(crc32(writer.finish())).finish();
}

function decodeHeader(bytes: Buffer, offset: number): Header | undefined {
  if (offset + HEADER_BYTES > bytes.length) return undefined;
  const reader = new ByteReader(bytes.subarray(offset, offset + HEADER_BYTES));
  const header = [reader.uint32(), reader.uint32(), reader.uint32()] as const;
  return reader.uint32() === crc32(bytes.subarray(offset, offset + HEADER_BYTES - 4)) ? header : undefined;
}
