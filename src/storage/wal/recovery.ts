import { open, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { ByteWriter } from '../../base/bytes.js';
import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import { corruptStore } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';
import type { HashedWrite } from '../hashed-key.js';
import type { Key, Reader, Write } from '../key-value.js';
import { framesOf, listSegments, segmentName, writeAt } from './segment-files.js';
import { endMark, type Frame, HEADER_BYTES, writesIn } from './wal-format.js';

/** Holds the number of the last journal segment that LMDB has in full. */
export const FLUSHED_SEGMENT_KEY: Key = '\x00flushed';
/** Other stores get the thread after this much was replayed. */
const SLICE_BYTES = MIB;

/** The segments that hold writes which LMDB may lack: from `first`, up to but not including `next`. */
export interface Segments {
  readonly first: number;
  readonly next: number;
}

interface Replayed extends Segments {
  readonly sizeBytes: number;
  /** The last frame of the last segment, if that has any. */
  readonly tail: Frame | undefined;
}

/** The record that ends a flush. Segments up to it are never replayed, even if their removal is lost. */
export function flushedThrough(segment: number): Write {
  return [FLUSHED_SEGMENT_KEY, new ByteWriter().double(segment).finish()];
}

/**
 * Passes the writes of all unflushed segments to `apply`, in order, and changes no file. The journal has
 * after-images, so it does not matter how far an interrupted flush had come.
 */
export async function replay(
  directory: string,
  file: Reader,
  apply: (writes: Iterable<HashedWrite>) => void | Promise<void>,
): Promise<Replayed> {
  const first = (file.get(FLUSHED_SEGMENT_KEY)?.doubleAt(0) ?? 0) + 1;
  const segments = (await listSegments(directory)).filter((segment) => segment >= first);
  let sizeBytes = 0;
  let pausedAtBytes = 0;
  let tail: Frame | undefined;
  for (const [index, segment] of segments.entries()) {
    if (segment !== first + index)
      throw corruptStore(`The journal file ${segmentName(first + index)} is missing`);
    tail = undefined;
    for (const frame of framesOf(directory, segment, { mayBeTorn: index === segments.length - 1 })) {
      await apply(writesIn(frame));
      tail = frame;
      sizeBytes += frame.bytes.length;
      if (sizeBytes - pausedAtBytes < SLICE_BYTES) continue;
      pausedAtBytes = sizeBytes;
      await nextLoopTurn();
    }
  }
  // A last segment with no frame is started anew.
  const next = first + (tail ? segments.length : Math.max(0, segments.length - 1));
  return { first, next, sizeBytes, tail };
}

/** Makes all that was replayed durable, and removes the segments that are of no use. */
export async function settle(directory: string, { first, next, tail }: Replayed): Promise<void> {
  if (tail) await endSegment(join(directory, segmentName(next - 1)), tail);
  for (const segment of await listSegments(directory)) {
    if (segment < first || segment >= next) await unlink(join(directory, segmentName(segment)));
  }
}

/** The last frame may be only in the page cache. After a failed fsync, only writing it again gets it to disk. */
async function endSegment(path: string, { marker, offset, bytes: { length } }: Frame): Promise<void> {
  const file = await open(path, 'r+');
  try {
    const frame = Buffer.allocUnsafe(HEADER_BYTES + length);
    const { bytesRead } = await file.read(frame, 0, frame.length, offset);
    await writeAt(file, frame.subarray(0, bytesRead), offset);
    await file.datasync();
    await writeAt(file, endMark(marker), offset + HEADER_BYTES + length);
    await file.datasync();
  } finally {
    await file.close();
  }
}
