// The write-ahead log, which the docs call the journal. Commits are appended to a group in memory, and each
// group is written as one frame (wal-format.ts) with one fsync. Each write buffer has its own segment file,
// which is deleted once that buffer is flushed. After a restart, recovery.ts replays the remaining segments
// into LMDB.
import { randomInt } from 'node:crypto';
import { writeSync } from 'node:fs';
import { type FileHandle, open, readdir, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { ByteWriter, NO_BYTES } from '../../base/bytes.js';
import { Deferred } from '../../base/concurrency/deferred.js';
import { PRIVATE_FILE, syncPath } from '../../base/durable-files.js';
import { KIB, MIB } from '../../base/limits.js';
import { probes } from '../../base/probes.js';
import type { KeyTable } from '../memtable/key-table.js';
import { encodeWrite, frameHeader, segmentHeader } from './wal-format.js';

const SEGMENT_NAME = /^journal-(\d+)\.log$/;
/** Copying less than this to the page cache is quicker than a round trip to the thread pool. */
const LARGE_FRAME_BYTES = 256 * KIB;
const LEAST_GROUP_BYTES = 2 * KIB;
const MOST_EXPECTED_BYTES = 4 * MIB;

export function segmentName(segment: number): string {
  return `journal-${String(segment).padStart(8, '0')}.log`;
}

export async function listSegments(directory: string): Promise<number[]> {
  const names = await readdir(directory);
  return names.flatMap((name) => SEGMENT_NAME.exec(name)?.slice(1).map(Number) ?? []).sort((a, b) => a - b);
}

/** The commits that share one frame and one fsync. */
interface Group {
  readonly segment: number;
  readonly writes: ByteWriter;
  readonly synced: Deferred;
}

interface SegmentFile {
  readonly segment: number;
  readonly marker: number;
  readonly handle: FileHandle;
  hasWrites: boolean;
}

/** Makes writes durable. All that is appended while one fsync runs shares the next. */
export class WriteAheadLog {
  private readonly waiting: Group[] = [];
  private file: SegmentFile | undefined;
  /** The initial size of a group's buffer. A group is usually about as large as the previous group. */
  private expectedBytes = LEAST_GROUP_BYTES;
  private isWriting = false;
  private lastSynced = Promise.resolve();

  /** `onFailure` maps an I/O failure to the error that `durable` rejects with. Append nothing after that. */
  constructor(
    private readonly directory: string,
    private segment: number,
    private readonly onFailure: (cause: unknown) => Error,
  ) {}

  /** Appends a write of the key at `offset` in `keys`. Writes with no `await` between them are atomic. */
  append(keys: KeyTable, offset: number, value: Buffer | null): void {
    const last = this.waiting.at(-1);
    const group = last?.segment === this.segment ? last : this.startGroup();
    this.lastSynced = group.synced.promise;
    encodeWrite(group.writes, keys, offset, value);
  }

  /** Resolves once all that was appended so far is on disk. */
  durable(): Promise<void> {
    return this.lastSynced;
  }

  /** Sends later writes to a new segment, and returns the number of the segment that ends. */
  endSegment(): number {
    return this.segment++;
  }

  /**
   * Deletes an ended segment whose writes are durable in LMDB. If no write has started the next file yet, an
   * empty group starts it. Otherwise the deleted file would stay open and keep its space, and the store's
   * next write would wait for four fsyncs.
   */
  async remove(segment: number): Promise<void> {
    await unlink(this.pathOf(segment));
    if (this.file?.segment === segment && !this.isWriting) await this.startGroup().synced.promise;
  }

  /** Waits for the last fsync, and closes the file. No `remove` may be under way. */
  async close(): Promise<void> {
    await Promise.allSettled([this.lastSynced]);
    const { file } = this;
    this.file = undefined;
    await file?.handle.close();
    // A file without writes would only give the next start an empty segment to replay.
    if (file && !file.hasWrites) await Promise.allSettled([unlink(this.pathOf(file.segment))]);
  }

  private pathOf(segment: number): string {
    return join(this.directory, segmentName(segment));
  }

  private startGroup(): Group {
    const group = {
      segment: this.segment,
      writes: new ByteWriter(this.expectedBytes),
      synced: new Deferred(),
    };
    this.waiting.push(group);
    if (!this.isWriting) {
      this.isWriting = true;
      setImmediate(() => void this.writeGroups());
    }
    return group;
  }

  private async writeGroups(): Promise<void> {
    for (let group = this.waiting.shift(); group; group = this.waiting.shift()) {
      try {
        const file = this.file?.segment === group.segment ? this.file : await this.startFile(group.segment);
        // An empty frame would pass for the end of the segment.
        if (group.writes.length > 0) await this.writeGroup(file, group.writes.finish());
        group.synced.resolve();
      } catch (cause) {
        const error = this.onFailure(cause);
        for (const lost of [group, ...this.waiting.splice(0)]) lost.synced.reject(error);
      }
    }
    this.isWriting = false;
  }

  private async writeGroup(file: SegmentFile, writes: Buffer): Promise<void> {
    this.expectedBytes = Math.min(MOST_EXPECTED_BYTES, LEAST_GROUP_BYTES + Math.ceil(1.25 * writes.length));
    file.hasWrites = true;
    const startMs = performance.now();
    await writeFrame(file, writes);
    probes.fsync.report(performance.now() - startMs);
  }

  private async startFile(segment: number): Promise<SegmentFile> {
    if (this.file) {
      await writeFrame(this.file, NO_BYTES);
      await this.file.handle.close();
    }
    const handle = await open(this.pathOf(segment), 'ax', PRIVATE_FILE);
    this.file = { segment, handle, marker: randomInt(1, 2 ** 32), hasWrites: false };
    // The header gets its own fsync, so a bad header with frames behind it always means damage, not a crash.
    writeFully(handle, segmentHeader(this.file.marker));
    await handle.datasync();
    await syncPath(this.directory);
    return this.file;
  }
}

async function writeFrame({ handle, marker }: SegmentFile, writes: Buffer): Promise<void> {
  const header = frameHeader(marker, writes);
  if (writes.length < LARGE_FRAME_BYTES) writeFully(handle, Buffer.concat([header, writes]));
  else {
    writeFully(handle, header);
    for (let offset = 0; offset < writes.length; )
      offset += (await handle.write(writes, offset)).bytesWritten;
  }
  await handle.datasync();
}

function writeFully(handle: FileHandle, bytes: Buffer): void {
  for (let offset = 0; offset < bytes.length; ) offset += writeSync(handle.fd, bytes, offset);
}
