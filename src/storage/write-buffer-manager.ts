import { Deferred } from '../base/concurrency/deferred.js';
import type { Pacer } from '../base/concurrency/pacer.js';
import { Semaphore } from '../base/concurrency/semaphore.js';
import { MIB } from '../base/limits.js';
import type { Pace } from './lmdb/lmdb-file.js';
import { PageFaults } from './lmdb/page-faults.js';
import { ReadBudget } from './lmdb/read-cache.js';

export const DEFAULT_BUFFER_BYTES = 224 * MIB;

/** A flush starts when the active buffers hold this share of the capacity. The rest takes writes meanwhile. */
const FLUSH_AT = 0.82;
/**
 * Each byte that a flush has yet to write keeps this much of the capacity closed. So writers get the remaining room
 * bit by bit as the flush goes on, instead of using it up at once and then waiting for the whole flush.
 */
const CLOSED_PER_UNFLUSHED_BYTE = 1 - FLUSH_AT;
/** A flush also starts when the active journals are this many times the memory. That bounds a restart's replay. */
const JOURNAL_PER_MEMORY = 2.5;

/**
 * A store that holds less than this share of the capacity may overdraw it by as much. So one store's flood of writes
 * does not hold up the requests of a quiet one beside it.
 */
const SMALL_SHARE = 1 / 32;

/** More at once would delay the journals' fsyncs, and take the threads that run them. */
const CONCURRENT_FLUSHES = 2;

/**
 * A file that is open for writing holds 2 MiB of memory, plus every page of its largest commit, until it is
 * closed. So only this many stores, those that wrote last, keep their files writable.
 */
const WRITABLE_FILES = 4;

/** An unhurried flush uses commits of this share of the full size, and pauses between them for requests. */
const GENTLE_SHARE = 1 / 4;
/** A flush is unhurried while the buffers hold less than this share of their capacity. */
const GENTLE_BELOW = 0.75;

/** The most that a data file grows for each byte flushed: a page may stay half empty. */
export const FLUSH_GROWTH = 2;

/** A store's engine, as the write buffer manager sees it. */
export interface Flushable {
  /** The size of the buffer that still takes writes. */
  readonly activeBytes: number;
  /** What the active buffer's writes take in the journal, overwritten ones included. */
  readonly journalBytes: number;
  /** About the size of the records that its flushes are writing. */
  readonly flushingBytes: number;
  /** The free space inside the data file once the buffers are flushed. Negative if the file must grow. */
  readonly spareBytes: number;
  /** Starts a flush that ends the journal's segment, and leaves the buffer in use. */
  startFlush(): void;
  /** Starts a flush that also frees the buffer's memory. Later writes go to a new buffer. */
  freeze(): void;
  /** Reopens the data file read-only, once queued flushes have ended and no view pins it. */
  stopWriting(): void;
  /** Frees the flushed writes that it keeps for reads. */
  evict(): void;
}

/** What one flush will free. */
export interface BufferSize {
  readonly memoryBytes: number;
  readonly journalBytes: number;
}

/** Bounds the write buffers and journals of all stores together. Flushed writes keep the memory that is left over. */
export class WriteBufferManager {
  readonly flushPermits = new Semaphore(CONCURRENT_FLUSHES);
  readonly readBudget = new ReadBudget();
  readonly pageFaults = new PageFaults();
  readonly members = new Set<Flushable>();
  /** The stores that may keep their files writable, least recent writer first. */
  readonly writers = new Set<Flushable>();
  /** The total of all bytes ever added to the journals or, where that was more, to the buffers. */
  writtenBytes = 0;
  /** Scales a flush's commits down when disk space is short, since a commit copies every page it touches. */
  diskShare = 1;
  private capacityBytes: number;
  private journalLimitBytes: number;
  private readonly active = { memoryBytes: 0, journalBytes: 0 };
  private readonly flushing = { memoryBytes: 0, journalBytes: 0 };
  /** The part of `flushing` that has not been written yet. */
  private readonly unwritten = { memoryBytes: 0, journalBytes: 0 };
  /** The memory in which each store keeps flushed writes, oldest flush first. */
  private readonly retained = new Map<Flushable, number>();
  private retainedBytes = 0;
  private roomFreed: Deferred | undefined;

  constructor(
    readonly pacer: Pacer,
    private readonly memoryBytes = DEFAULT_BUFFER_BYTES,
  ) {
    this.capacityBytes = memoryBytes;
    this.journalLimitBytes = JOURNAL_PER_MEMORY * memoryBytes;
  }

  /** Fits the buffers and the journals into this much disk, and flushes any excess. */
  limitTo(sizeBytes: number): void {
    this.capacityBytes = Math.min(this.memoryBytes, sizeBytes);
    this.journalLimitBytes = Math.min(JOURNAL_PER_MEMORY * this.memoryBytes, sizeBytes / 2);
    this.flushExcess();
    this.wakeWriters();
  }

  readonly paceFlush: Pace = async () => {
    if (this.usedShare >= GENTLE_BELOW || !this.pacer.areRequestsComing) return this.diskShare;
    await this.pacer.giveWay();
    return Math.min(this.diskShare, GENTLE_SHARE);
  };

  hasRoomFor({ activeBytes, journalBytes, flushingBytes }: Flushable): boolean {
    const isSmall = Math.max(activeBytes, journalBytes) + flushingBytes < SMALL_SHARE * this.capacityBytes;
    return this.usedShare < (isSmall ? 1 + SMALL_SHARE : 1);
  }

  /** Resolves once the buffers have room. Writers wait here while flushes catch up. */
  async room(writer: Flushable): Promise<void> {
    while (!this.hasRoomFor(writer)) {
      this.roomFreed ??= new Deferred();
      await this.roomFreed.promise;
    }
  }

  noteWriter(member: Flushable): void {
    this.writers.delete(member);
    this.writers.add(member);
    for (const oldest of this.writers) {
      if (this.writers.size <= WRITABLE_FILES) return;
      this.writers.delete(oldest);
      oldest.stopWriting();
    }
  }

  grew(memoryBytes: number, journalBytes: number): void {
    this.active.memoryBytes += memoryBytes;
    this.active.journalBytes += journalBytes;
    this.writtenBytes += Math.max(memoryBytes, journalBytes);
    this.flushExcess();
    this.evictExcess();
  }

  flushStarted(size: BufferSize): void {
    add(this.active, size, -1);
    add(this.flushing, size, 1);
    add(this.unwritten, size, 1);
  }

  /** A flush's reports must add up to its size. */
  flushAdvanced(size: BufferSize): void {
    add(this.unwritten, size, -1);
    this.wakeWriters();
  }

  flushEnded(size: BufferSize): void {
    add(this.flushing, size, -1);
    this.wakeWriters();
  }

  /** Records how much memory the store now keeps flushed writes in. */
  retains(member: Flushable, sizeBytes: number): void {
    this.retainedBytes += sizeBytes - (this.retained.get(member) ?? 0);
    this.retained.delete(member);
    if (sizeBytes === 0) return;
    this.retained.set(member, sizeBytes);
    this.evictExcess();
  }

  /** Of the memory or of the journals' room, whichever is fuller. */
  private get usedShare(): number {
    const { active, flushing, unwritten } = this;
    const memoryBytes =
      active.memoryBytes + flushing.memoryBytes + CLOSED_PER_UNFLUSHED_BYTE * unwritten.memoryBytes;
    const journalBytes =
      active.journalBytes + flushing.journalBytes + CLOSED_PER_UNFLUSHED_BYTE * unwritten.journalBytes;
    return Math.max(memoryBytes / this.capacityBytes, (FLUSH_AT * journalBytes) / this.journalLimitBytes);
  }

  private wakeWriters(): void {
    this.roomFreed?.resolve();
    this.roomFreed = undefined;
  }

  private flushExcess(): void {
    while (this.active.memoryBytes >= FLUSH_AT * this.capacityBytes) this.largest('activeBytes').freeze();
    while (this.active.journalBytes >= this.journalLimitBytes) this.largest('journalBytes').startFlush();
  }

  private evictExcess(): void {
    for (const member of this.retained.keys()) {
      if (this.active.memoryBytes + this.flushing.memoryBytes + this.retainedBytes <= this.memoryBytes)
        return;
      member.evict();
    }
  }

  private largest(size: 'activeBytes' | 'journalBytes'): Flushable {
    return [...this.members].reduce((a, b) => (b[size] > a[size] ? b : a));
  }
}

function add(total: { memoryBytes: number; journalBytes: number }, size: BufferSize, sign: 1 | -1): void {
  total.memoryBytes += sign * size.memoryBytes;
  total.journalBytes += sign * size.journalBytes;
}
