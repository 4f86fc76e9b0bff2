import { mkdir } from 'node:fs/promises';
import type { Pacer } from '../../base/concurrency/pacer.js';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { PRIVATE_DIRECTORY } from '../../base/durable-files.js';
import { MIB } from '../../base/limits.js';
import { HashedKey } from '../hashed-key.js';
import { firstPairs, type Key, keyAfter, PAST_ALL_KEYS, type Write } from '../key-value.js';
import { LmdbFile, type Pace } from './lmdb-file.js';

const LOWEST_KEY: Key = '\x00';
const SLICE_PAIRS = 1024;
const SLICE_BYTES = MIB / 2;

/**
 * A compacted copy of a data file that keeps changing, filled in key order. Each flush is repeated on the
 * part that is already copied, so the copy needs no pinned view, and can be cancelled between any two slices.
 */
export class CompactCopy {
  private readonly mutex = new Semaphore();
  /** All keys below this key are copied. */
  private nextKey = LOWEST_KEY;
  private failure: { cause: unknown } | undefined;

  static async start(source: LmdbFile, directory: string): Promise<CompactCopy> {
    await mkdir(directory, { mode: PRIVATE_DIRECTORY });
    return new CompactCopy(source, new LmdbFile(directory, 'bulk'));
  }

  private constructor(
    private readonly source: LmdbFile,
    private readonly file: LmdbFile,
  ) {}

  /** Copies one slice. Returns true once the copy is complete. */
  async step(pacer: Pacer): Promise<boolean> {
    await this.mutex.run(() => {
      if (this.failure) throw this.failure.cause;
      const pairs = firstPairs(
        this.source,
        { from: this.nextKey, to: PAST_ALL_KEYS },
        SLICE_PAIRS,
        SLICE_BYTES,
      );
      const last = pairs.at(-1);
      this.nextKey = last ? keyAfter(last[0]) : PAST_ALL_KEYS;
      return this.file.write(pairs);
    });
    await pacer.giveWay();
    const isWhole = this.nextKey === PAST_ALL_KEYS;
    // This leaves little for the sync in `finish`, during which no flush can run.
    if (isWhole) await this.file.sync();
    return isWhole;
  }

  /** Repeats writes that the source has just stored. A failure here fails the copy, but not the flush. */
  follow(writes: Iterable<Write>, pace: Pace): Promise<void> {
    return this.mutex.run(async () => {
      if (this.failure) return;
      await this.file.write(below(this.nextKey, writes), pace).catch((cause: unknown) => {
        this.failure = { cause };
      });
    });
  }

  /** Checks the record count, then syncs and closes the copy. No flush may be under way. */
  async finish(): Promise<void> {
    if (this.failure) throw this.failure.cause;
    const [copied, wanted] = [this.file, this.source].map((file) => file.usage().records);
    if (copied !== wanted) throw new Error(`the compact copy has ${copied} records, and not ${wanted}`);
    await this.file.finishBulk();
    await this.close();
  }

  close(): Promise<void> {
    this.failure ??= { cause: new Error('the compact copy is closed') };
    return this.mutex.run(() => this.file.close());
  }
}

function* below(end: Key, writes: Iterable<Write>): Generator<Write, void> {
  for (const write of writes) if (HashedKey.of(write[0]).text < end) yield write;
}
