// Stores that do not serve yet. A StoreBuilder runs the state rules on a bulk-writer.ts, which loads a new data file
// in key order with the help of key-spool.ts. migration.ts builds such a file from a store of an earlier format.
import { randomUUID } from 'node:crypto';
import type { Pacer } from '../../base/concurrency/pacer.js';
import { MIB } from '../../base/limits.js';
import { loadMetadata } from '../../state/metadata.js';
import { Session } from '../../state/session.js';
import type { Reader } from '../../storage/key-value.js';
import type { PackedRecords } from '../../storage/lmdb/commit-records.js';
import { LmdbFile } from '../../storage/lmdb/lmdb-file.js';
import { WriteBatch } from '../../storage/memtable/write-batch.js';
import { BEFORE_FIRST_COMMIT, loadCommitRecord, saveCommitRecord } from '../commit-record.js';
import type { StoreView } from '../store.js';
import { BulkWriter } from './bulk-writer.js';
import { finishStoreDirectory } from './store-directory.js';

/** Changes that are out of key order, such as a checkpoint's deltas, wait in memory up to this size. */
const HELD_BYTES = 32 * MIB;

export interface ScratchBuilder {
  readonly builder: StoreBuilder;
  /** Closes the builder, and removes its files unless they were installed. */
  remove(): Promise<void>;
}

/** Builds a store that does not serve yet. No client sees it and a crash discards it, so it needs no journal. */
export class StoreBuilder {
  /** Takes the changes. Await each call of the builder before you use it again. */
  session: Session;
  private readonly file: LmdbFile;
  private readonly writer: BulkWriter;

  constructor(readonly directory: string) {
    this.file = new LmdbFile(directory, 'bulk');
    this.writer = new BulkWriter(this.file, directory);
    this.session = new Session(this.writer, loadMetadata(this.file), 0, false);
  }

  /** Fills the empty builder with the records of another store, which come in key order and in the present format. */
  async load(batches: AsyncIterable<PackedRecords>, pacer: Pacer): Promise<void> {
    for await (const records of batches) {
      await this.spill();
      await this.file.append(records);
      await pacer.giveWay();
    }
    this.session = new Session(
      this.writer,
      loadMetadata(this.file),
      loadCommitRecord(this.file).clockMs,
      false,
    );
  }

  /** Announces new entries and timers in key order, which load much faster. It lasts until `settle` at most. */
  expectKeyOrder(isInKeyOrder: boolean): void {
    this.writer.isInKeyOrder = isInKeyOrder;
  }

  /** Moves changes to the disk once they are large. Call it often. */
  spill(maxHeldBytes = HELD_BYTES): Promise<void> {
    return this.writer.spill(maxHeldBytes);
  }

  /** Moves all changes to the file. */
  async settle(): Promise<void> {
    this.expectKeyOrder(false);
    this.session.seal();
    await this.writer.flush();
    this.session.restart(this.writer);
  }

  /** Returns all that the builder holds so far, with its clock at the session's time. Change nothing while you read. */
  async view(): Promise<StoreView> {
    saveCommitRecord(this.writer, { ...BEFORE_FIRST_COMMIT, clockMs: this.session.nowMs });
    await this.settle();
    const reader = this.guarded(this.file);
    return {
      session: new Session(new WriteBatch(reader), this.session.metadata, this.session.nowMs, true),
      reader,
    };
  }

  /** Completes the store on disk, durably, with its clock at the session's time. */
  async finish(): Promise<void> {
    this.session.change({ buildId: randomUUID() });
    await this.view();
    await finishStoreDirectory(this.directory, this.file);
  }

  close(): Promise<void> {
    return this.file.close();
  }

  /** Wraps the reader that `view` gives, so that a subclass can add a check before each read. */
  protected guarded(reader: Reader): Reader {
    return reader;
  }
}
