// The journal's files in a store's directory.
import { closeSync, fstatSync, openSync, readSync, writeSync } from 'node:fs';
import { type FileHandle, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { NO_BYTES } from '../../base/bytes.js';
import { KIB, MIB } from '../../base/limits.js';
import { type Frame, type FrameRange, readFrames } from './wal-format.js';

const SEGMENT_NAME = /^journal-(\d+)\.log$/;
/** Copying less than this to the page cache is quicker than a round trip to the thread pool. */
const LARGE_WRITE_BYTES = 256 * KIB;
const WINDOW_BYTES = MIB;

export function segmentName(segment: number): string {
  return `journal-${String(segment).padStart(8, '0')}.log`;
}

export async function listSegments(directory: string): Promise<number[]> {
  const names = await readdir(directory);
  return names.flatMap((name) => SEGMENT_NAME.exec(name)?.slice(1).map(Number) ?? []).sort((a, b) => a - b);
}

/** Reads the file through a window, which is as large as the largest frame. */
export function* framesOf(directory: string, segment: number, range: FrameRange): Generator<Frame, void> {
  const name = segmentName(segment);
  const file = openSync(join(directory, name), 'r');
  try {
    const fileBytes = fstatSync(file).size;
    let window = NO_BYTES;
    let [start, end] = [0, 0];
    const read = (offset: number, wantedBytes: number): Buffer => {
      const sizeBytes = Math.max(0, Math.min(wantedBytes, fileBytes - offset));
      if (offset < start || offset + sizeBytes > end) {
        if (window.length < sizeBytes)
          window = Buffer.allocUnsafeSlow(Math.max(sizeBytes, Math.min(WINDOW_BYTES, fileBytes)));
        [start, end] = [offset, offset + readSync(file, window, 0, window.length, offset)];
      }
      return window.subarray(offset - start, Math.min(offset + sizeBytes, end) - start);
    };
    yield* readFrames({ name, sizeBytes: fileBytes, read }, range);
  } finally {
    closeSync(file);
  }
}

export async function writeAt(file: FileHandle, bytes: Buffer, offset: number): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    const rest = bytes.length - done;
    done +=
      rest < LARGE_WRITE_BYTES
        ? writeSync(file.fd, bytes, done, rest, offset + done)
        : (await file.write(bytes, done, rest, offset + done)).bytesWritten;
  }
}
