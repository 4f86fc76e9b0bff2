// The write-ahead log, which the docs call the journal. Commits are appended to a group in memory, and each
// group is written as one frame (wal-format.ts) with one fsync. Each write buffer has its own segment file,
// which is deleted once that buffer is flushed. After a restart, recovery.ts replays the remaining segments
// into the write buffer.
import { randomInt } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { ByteWriter } from '../../base/bytes.js';
import { Deferred } from '../../base/concurrency/deferred.js';
import { PRIVATE_FILE, syncPath } from '../../base/durable-files.js';
import { probes } from '../../base/probes.js';
import type { KeyTable } from '../memtable/key-table.js';
import type { Segments } from './recovery.js';
import { segmentName, writeAt } from './segment-files.js';
import {
  encodeWrite,
  endMark,
  frameHeader,
  HEADER_BYTES,
  type JournalPosition,
  segmentHeader,
} from './wal-format.js';

const HEADER_ROOM = Buffer.alloc(HEADER_BYTES);
/**
 * The buffers of written frames, for all stores. Fresh memory would cost a page fault for each 4 KiB. They are held
 * weakly, so that large ones go back to the system.
 */
const spareFrames: WeakRef<ByteWriter>[] = [];
const MAX_SPARE_FRAMES = 4;

/** The commits that share one frame and one fsync. */
interface Group {
  readonly segment: number;
  /** Room for the frame's header, and then the writes. */
  readonly frame: ByteWriter;
  readonly synced: Deferred;
  readonly end: FrameEnd;
}

interface FrameEnd {
  readonly segment: number;
  /** Known once the frame is synced. */
  offset: number;
  /** Someone waits for this position, so the frame takes no more writes. */
  isCut: boolean;
}

interface SegmentFile {
  readonly segment: number;
  readonly marker: number;
  readonly handle: FileHandle;
  /** Where the next frame goes. */
  endOffset: number;
}

/** Makes writes durable. All that is appended while one fsync runs shares the next. */
export class WriteAheadLog {
  private readonly waiting: Group[] = [];
  private file: SegmentFile | undefined;
  private oldestSegment: number;
  private segment: number;
  private isWriting = false;
  private lastSynced = Promise.resolve();
  /** Where the frame of the last append ends. Undefined while the segment is empty. */
  private lastEnd: FrameEnd | undefined;

  /** `onFailure` maps an I/O failure to the error that `durable` rejects with. Append nothing after that. */
  constructor(
    private readonly directory: string,
    { first, next }: Segments,
    private readonly onFailure: (cause: unknown) => Error,
  ) {
    this.oldestSegment = first;
    this.segment = next;
  }

  /**
   * Appends the writes of the keys at these offsets, and returns the bytes that they take. Writes with no
   * `await` between them are atomic.
   */
  append(keys: KeyTable, offsets: readonly number[]): number {
    if (offsets.length === 0) return 0;
    const last = this.waiting.at(-1);
    const { frame, synced, end } =
      last?.segment === this.segment && !last.end.isCut ? last : this.startGroup();
    this.lastEnd = end;
    this.lastSynced = synced.promise;
    const bytesBefore = frame.length;
    for (const offset of offsets) {
      const value = keys.valueAt(offset);
      const isNew = keys.isNewAt(offset);
      // A key that the batch both made and removed has not changed.
      if (value || !isNew) encodeWrite(frame, keys.keyBytesAt(offset), value, isNew);
    }
    return frame.length - bytesBefore;
  }

  /** Resolves once all that was appended so far is on disk. */
  durable(): Promise<void> {
    return this.lastSynced;
  }

  /** Returns the position between all that was appended so far and all that follows, once the former is on disk. */
  async cut(): Promise<JournalPosition> {
    const end = this.lastEnd ?? { segment: this.segment, offset: 0, isCut: false };
    end.isCut = true;
    await this.lastSynced;
    return { segment: end.segment, offset: end.offset };
  }

  /** Sends later writes to a new segment, and returns the number of the last segment with earlier ones. */
  endSegment(): number {
    if (this.lastEnd) this.segment++;
    this.lastEnd = undefined;
    return this.segment - 1;
  }

  /**
   * Deletes the segments up to an ended one, which LMDB holds. If no write has started the next file yet, an
   * empty group starts it. Otherwise the deleted file would stay open and keep its space, and the store's
   * next write would wait for four fsyncs.
   */
  async remove(segment: number): Promise<void> {
    while (this.oldestSegment <= segment) await unlink(this.pathOf(this.oldestSegment++));
    if (this.file?.segment === segment && !this.isWriting) await this.startGroup().synced.promise;
  }

  /** Waits for the last fsync, and closes the file. No `remove` may be under way. */
  async close(): Promise<void> {
    await Promise.allSettled([this.lastSynced]);
    const { file } = this;
    this.file = undefined;
    await file?.handle.close();
    // A file without writes would only give the next start an empty segment to replay.
    if (file?.endOffset === HEADER_BYTES) await Promise.allSettled([unlink(this.pathOf(file.segment))]);
  }

  private pathOf(segment: number): string {
    return join(this.directory, segmentName(segment));
  }

  private startGroup(): Group {
    const group = {
      segment: this.segment,
      frame: (spareFrames.pop()?.deref() ?? new ByteWriter()).raw(HEADER_ROOM),
      synced: new Deferred(),
      end: { segment: this.segment, offset: 0, isCut: false },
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
        if (group.frame.length > HEADER_BYTES) await this.writeFrame(file, group.frame.finish());
        group.end.offset = file.endOffset;
        group.synced.resolve();
        if (spareFrames.length < MAX_SPARE_FRAMES) spareFrames.push(new WeakRef(group.frame.clear()));
      } catch (cause) {
        const error = this.onFailure(cause);
        for (const lost of [group, ...this.waiting.splice(0)]) lost.synced.reject(error);
      }
    }
    this.isWriting = false;
  }

  private async writeFrame(file: SegmentFile, frame: Buffer): Promise<void> {
    const { handle, marker, endOffset } = file;
    frame.set(frameHeader(marker, frame.subarray(HEADER_BYTES)));
    file.endOffset += frame.length;
    const startMs = performance.now();
    await writeAt(handle, frame, endOffset);
    await handle.datasync();
    probes.fsync.report(performance.now() - startMs);
    await writeAt(handle, endMark(marker), file.endOffset);
  }

  private async startFile(segment: number): Promise<SegmentFile> {
    if (this.file) {
      // The end mark must be on disk before a later segment is.
      await this.file.handle.datasync();
      await this.file.handle.close();
    }
    const handle = await open(this.pathOf(segment), 'wx', PRIVATE_FILE);
    this.file = { segment, handle, marker: randomInt(1, 2 ** 32), endOffset: HEADER_BYTES };
    // The header gets its own fsync, so a bad header with frames behind it always means damage, not a crash.
    await writeAt(handle, segmentHeader(this.file.marker), 0);
    await handle.datasync();
    await syncPath(this.directory);
    return this.file;
  }
}
