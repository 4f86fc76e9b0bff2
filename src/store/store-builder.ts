import { randomUUID } from 'node:crypto';
import { syncPath } from '../base/durable-files.js';
import { MIB } from '../base/limits.js';
import { loadMetadata } from '../state/metadata.js';
import type { State } from '../state/schema/descriptor.js';
import { Session } from '../state/session.js';
import { BulkImport } from '../state/transfer/bulk-import.js';
import { importPoint } from '../state/transfer/import-records.js';
import type { EntryRecord } from '../state/transfer/logical-records.js';
import type { Reader } from '../storage/key-value.js';
import { type Key, NOTHING, type Write } from '../storage/key-value.js';
import { LmdbFile } from '../storage/lmdb/lmdb-file.js';
import { TreeBuilder } from '../storage/lmdb/tree-builder.js';
import { WriteBatch } from '../storage/memtable/write-batch.js';
import { clockRecord } from './processing-clock.js';

const SPILL_BYTES = 2 * MIB;
/**
 * During a bulk load, other changes, such as a checkpoint's deltas, wait in memory. More than this many bytes
 * of them end the bulk load.
 */
const BESIDE_BULK_BYTES = 32 * MIB;
/** The approximate memory that a blind write, one made without a read, takes besides its key and value. */
const BLIND_OVERHEAD_BYTES = 96;
/** No journal waits behind these commits, so they can be larger than a flush's. */
const commitShare = (): number => 4;

/**
 * Builds a store that does not serve yet. No client sees it and a crash discards it, so it needs no journal.
 */
export class StoreBuilder {
  /** The session to write changes to. `spill` and `settle` replace it, so do not keep a reference. */
  session: Session;
  /** Whether an entry passed to `addPoint` existed already. It is valid only after `settle`. */
  hasOverwritten = false;
  private batch: WriteBatch;
  private file: LmdbFile;
  private bulk: { readonly tree: TreeBuilder; readonly entries: BulkImport } | undefined;
  private blind: Write[] = [];
  private blindBytes = 0;
  private writing = Promise.resolve();

  constructor(readonly directory: string) {
    this.file = new LmdbFile(directory, 'bulk');
    this.batch = new WriteBatch(this.file);
    this.session = new Session(this.batch, loadMetadata(this.file), 0, false);
  }

  /**
   * Starts a bulk load, in which entries that come in key order are written much faster. It lasts until
   * `settle` at most. Call it before anything is spilled.
   */
  async startBulk(): Promise<void> {
    await this.file.close();
    this.batch.base = NOTHING;
    const tree = await TreeBuilder.open(this.directory);
    this.bulk = { tree, entries: new BulkImport(tree.addRun(), tree.addRun()) };
  }

  /** Adds an entry that belongs to no collection. Nothing can read it until `settle`. */
  addPoint(state: State, record: EntryRecord, isInKeyOrder: boolean): void {
    if (isInKeyOrder && this.bulk?.entries.add(this.session, state, record)) return;
    importPoint(this.session, state, record, this.putBlindly);
  }

  /** Starts to write the pending changes in the background, once they are large. Call it often. */
  async spill(): Promise<void> {
    const heldBytes = this.session.kv.sizeBytes + this.blindBytes;
    if (this.bulk && heldBytes < BESIDE_BULK_BYTES && !this.bulk.tree.isFull) await this.bulk.tree.spill();
    else if (this.bulk || heldBytes >= SPILL_BYTES) await this.write();
  }

  /** Moves all changes to the file. */
  async settle(): Promise<void> {
    await this.write();
    await this.writing;
  }

  /** Runs `read` on all that the builder holds so far. */
  async read<T>(read: (session: Session) => Promise<T>): Promise<T> {
    await this.settle();
    return read(
      new Session(new WriteBatch(this.guarded(this.file)), this.session.metadata, this.session.nowMs, true),
    );
  }

  /** Completes the store on disk, durably, with its clock at the session's time. */
  async finish(): Promise<void> {
    this.session.change({ buildId: randomUUID() });
    const [key, record] = clockRecord(this.session.nowMs);
    this.session.kv.put(key, record);
    await this.settle();
    await this.file.sync();
    await this.close();
    await syncPath(this.directory);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.writing]);
    await this.bulk?.tree.close();
    await this.file.close();
  }

  /** Wraps the reader that `read` uses, so that a subclass can add a check before each read. */
  protected guarded(reader: Reader): Reader {
    return reader;
  }

  private readonly putBlindly = (key: Key, value: Buffer): void => {
    this.blind.push([key, value]);
    this.blindBytes += key.length + value.length + BLIND_OVERHEAD_BYTES;
  };

  private async endBulk(): Promise<void> {
    if (!this.bulk) return;
    this.bulk.entries.finish();
    await this.bulk.tree.finish();
    this.bulk = undefined;
    this.file = new LmdbFile(this.directory, 'bulk');
    this.batch.base = this.file;
  }

  private async write(): Promise<void> {
    await this.endBulk();
    await this.writing;
    const { batch: full, session, blind, file } = this;
    session.seal();
    const next = new WriteBatch(full);
    this.session = new Session(next, session.metadata, session.nowMs, false);
    [this.batch, this.blind, this.blindBytes] = [next, [], 0];
    this.writing = (async () => {
      const expected = file.usage().records + blind.length;
      await file.write(blind, commitShare);
      this.hasOverwritten ||= file.usage().records !== expected;
      await file.write(full.writes(), commitShare);
      next.base = file;
    })();
    // The next `write` or `settle` throws the failure.
    this.writing.catch(() => {});
  }
}
