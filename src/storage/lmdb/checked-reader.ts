// Reads the data file, and detects damage. A checksum proves that a record is right, but not that none is missing:
// a damaged key sends LMDB's search the wrong way. Such a search ends beside that key, or beside a record that is out
// of order. So a read that finds nothing, and each end of a range, is proved by the record on either side.

import { sliceOfLatin1 } from '../../base/bytes.js';
import { Slice } from '../../base/slices/slice.js';
import type { KeyRange, Pair } from '../key-value.js';
import { checked } from './checksums.js';
import { Cursor, isBrokenTree, type StoredRecord } from './lmdb-internals.js';
import type { Database, LmdbTransaction } from './lmdb-open.js';

const OUT_OF_ORDER = 'its keys are out of order';

/** Reads one open database. */
export class CheckedReader {
  private readonly idleCursors: Cursor<LmdbTransaction>[] = [];
  private readonly openCursors = new Set<Cursor<LmdbTransaction>>();
  private isClosed = false;
  private isBroken = false;

  /** `damaged` makes the error that a read throws. */
  constructor(
    private readonly db: Database,
    private readonly hasChecksums: boolean,
    private readonly damaged: (how: string) => Error,
  ) {}

  /** The value is a copy. */
  find(key: Slice, transaction?: LmdbTransaction): Slice | undefined {
    try {
      const stored = this.db.get(key, transaction && { transaction });
      if (stored) return this.valueOf(key, Slice.copyOf(stored));
      this.checkNeighbour(key, true, transaction);
      this.checkNeighbour(key, false, transaction);
      return undefined;
    } catch (error) {
      throw this.asDamage(error);
    }
  }

  *range({ from, to, reverse = false }: KeyRange, transaction?: LmdbTransaction): Generator<Pair, void> {
    if (from >= to) return;
    const start = reverse ? to : from;
    const startBytes = sliceOfLatin1(start);
    const cursor = this.takeCursor();
    this.openCursors.add(cursor);
    try {
      // A record at the bound itself proves the start. In reverse it is skipped, since `to` is exclusive.
      let pair = this.pairOf(cursor.seek(startBytes, reverse, transaction));
      if (pair?.[0] !== start) this.checkNeighbour(startBytes, !reverse, transaction);
      else if (reverse) pair = this.pairOf(cursor.next());
      else {
        yield pair;
        pair = this.pairOf(cursor.next());
      }
      for (let last = start; pair; pair = this.pairOf(cursor.next())) {
        const key = pair[0];
        if (reverse ? key >= last : key <= last) throw this.damaged(OUT_OF_ORDER);
        if (reverse ? key < from : key >= to) return;
        last = key;
        yield pair;
      }
    } catch (error) {
      throw this.asDamage(error);
    } finally {
      this.openCursors.delete(cursor);
      this.giveBack(cursor);
    }
  }

  /** Call it before the database closes. A cursor that outlives its file crashes the process when it is next touched. */
  close(): void {
    this.isClosed = true;
    for (const cursor of this.openCursors) cursor.close();
  }

  /** For a key that the file seems to lack, checks the nearest record below it or above it. */
  private checkNeighbour(absent: Slice, isBelow: boolean, transaction: LmdbTransaction | undefined): void {
    const cursor = this.takeCursor();
    try {
      const record = cursor.seek(absent, isBelow, transaction);
      if (!record) return;
      this.valueOf(record.key, Slice.of(record.value));
      const order = record.key.compare(absent);
      if (isBelow ? order >= 0 : order <= 0) throw this.damaged(OUT_OF_ORDER);
    } finally {
      this.giveBack(cursor);
    }
  }

  private pairOf(record: StoredRecord | undefined): Pair | undefined {
    if (this.isClosed) throw new Error('the data file was closed during a read');
    return record && [record.key.latin1(), this.valueOf(record.key, Slice.copyOf(record.value))];
  }

  private valueOf(key: Slice, stored: Slice): Slice {
    const value = this.hasChecksums ? checked(key, stored) : stored;
    if (!value) throw this.damaged('a record does not match its checksum');
    return value;
  }

  private asDamage(error: unknown): unknown {
    // After a broken page, LMDB fails the transaction's later reads with MDB_BAD_TXN, which does not say why.
    this.isBroken ||= isBrokenTree(error);
    return this.isBroken ? this.damaged('a page is missing or overwritten') : error;
  }

  private takeCursor(): Cursor<LmdbTransaction> {
    return this.idleCursors.pop() ?? new Cursor(this.db);
  }

  private giveBack(cursor: Cursor<LmdbTransaction>): void {
    cursor.close();
    this.idleCursors.push(cursor);
  }
}
