import { join } from 'node:path';
import { KIB } from '../../base/limits.js';
import { type Bytes, EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import { Table } from '../../state/encoding/keys.js';
import type { AnyKey, Key, KeyRange, Pair, PendingWrites } from '../../storage/key-value.js';
import { HashedKey, PAST_ALL_KEYS } from '../../storage/key-value.js';
import type { FileWrite, LmdbFile } from '../../storage/lmdb/lmdb-file.js';
import type { KeyList } from '../../storage/memtable/radix-sort.js';
import { WriteBatch } from '../../storage/memtable/write-batch.js';
import { KeySpool } from './key-spool.js';

/** Little enough that records are still in the processor's cache when they go to the file. */
const ORDERED_BYTES = 256 * KIB;

/**
 * Fills a new data file. LMDB appends several times faster than it inserts, but only above the file's highest
 * key. So while entries and timers come in key order, they alone go to the file. The index records that they bring
 * are spooled until their table's turn, and all else is held in memory for as long as it fits.
 */
export class BulkWriter implements PendingWrites {
  /** Set it only while records are added in key order. Nothing can read or remove their index records until `flush`. */
  isInKeyOrder = false;
  /** Each of these three lies over the one before. */
  private entries: WriteBatch;
  private timers: WriteBatch;
  private held: WriteBatch;
  private readonly spool: KeySpool;

  constructor(
    private readonly file: LmdbFile,
    directory: string,
  ) {
    this.entries = new WriteBatch(file);
    this.timers = new WriteBatch(this.entries);
    this.held = new WriteBatch(this.timers);
    this.spool = new KeySpool(join(directory, 'spool'));
  }

  get sizeBytes(): number {
    return this.entries.sizeBytes + this.timers.sizeBytes + this.held.sizeBytes;
  }

  get writeCount(): number {
    return this.entries.writeCount + this.timers.writeCount + this.held.writeCount;
  }

  find(key: HashedKey): Slice | undefined {
    return this.held.find(key);
  }

  get(key: AnyKey): Slice | undefined {
    return this.held.get(key);
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.held.range(range);
  }

  hasWritten(key: AnyKey): boolean {
    return [this.entries, this.timers, this.held].some((batch) => batch.hasWritten(key));
  }

  keys(): Iterable<Key> {
    return new Set([...this.entries.keys(), ...this.timers.keys(), ...this.held.keys()]);
  }

  put(key: AnyKey, value: Bytes): void {
    this.reserve(HashedKey.of(key), value.length).setBytes(0, Slice.of(value));
  }

  reserve(key: HashedKey, sizeBytes: number): Slice {
    const table = this.isInKeyOrder ? key.bytes.byteAt(0) : undefined;
    if (table === Table.index || table === Table.timersByKey) {
      this.spool.add(key.bytes);
      return EMPTY_SLICE;
    }
    const ordered = table === Table.data ? this.entries : table === Table.timers ? this.timers : undefined;
    return (ordered && !this.held.hasWritten(key) ? ordered : this.held).reserve(key, sizeBytes);
  }

  delete(key: AnyKey): void {
    this.held.delete(key);
  }

  /** Writes what has grown too large for memory. */
  async spill(maxHeldBytes: number): Promise<void> {
    if (this.held.sizeBytes >= maxHeldBytes) await this.flush();
    else if (this.entries.sizeBytes + this.timers.sizeBytes >= ORDERED_BYTES) await this.writeOrdered();
    await this.spool.spill();
  }

  /** Writes everything to the file. */
  async flush(): Promise<void> {
    await this.writeOrdered();
    await this.writeSpooled(PAST_ALL_KEYS);
    await this.file.write(this.held.sortedWrites());
    this.held = new WriteBatch(this.timers);
  }

  private async writeOrdered(): Promise<void> {
    const { entries, timers } = this;
    await this.file.write(entries.sortedWrites());
    if (timers.keyCount > 0) await this.writeSpooled(String.fromCharCode(Table.timers));
    await this.file.write(timers.sortedWrites());
    entries.release();
    timers.release();
    this.entries = new WriteBatch(this.file);
    this.timers = new WriteBatch(this.entries);
    this.held.base = this.timers;
  }

  private async writeSpooled(end: Key): Promise<void> {
    for await (const keys of this.spool.takeBelow(end)) await this.file.write(withoutValues(keys));
  }
}

function* withoutValues(keys: KeyList): Generator<FileWrite, void> {
  const order = keys.order();
  for (let index = 0; index < order.length; index++) yield [keys.at(order[index] as number), EMPTY_SLICE];
}
