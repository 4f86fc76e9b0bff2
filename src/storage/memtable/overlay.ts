import { type Bytes, Slice } from '../../base/slices/slice.js';
import { HashedKey, type HashedWrite } from '../hashed-key.js';
import {
  type AnyKey,
  type Key,
  type KeyRange,
  type Layer,
  type Pair,
  tablePrefixOf,
  type Write,
  type Writer,
} from '../key-value.js';
import { KeyOrder } from './key-order.js';
import { KeyTable, REMOVED, UNKNOWN } from './key-table.js';
import { sortedByKey } from './radix-sort.js';
import { RemovedRuns } from './removed-runs.js';

/** Writes laid over a base whose content does not change meanwhile. */
export abstract class Overlay implements Writer {
  protected order: KeyOrder;
  /** Undefined until the first removal. */
  protected removedRuns: RemovedRuns | undefined;

  constructor(
    public base: Layer,
    private readonly groupSize?: number,
    public table = new KeyTable(),
    protected readonly generation = 1,
  ) {
    this.order = new KeyOrder(this.table, groupSize);
  }

  get keyCount(): number {
    return this.order.count;
  }

  hasWritten(key: AnyKey): boolean {
    return this.table.offsetOf(HashedKey.of(key)) !== UNKNOWN;
  }

  find(key: HashedKey): Slice | undefined {
    const offset = this.table.offsetOf(key);
    return offset === UNKNOWN ? this.findInBase(key) : (this.table.valueAt(offset) ?? undefined);
  }

  protected findInBase(key: HashedKey): Slice | undefined {
    return this.base.find(key);
  }

  get(key: AnyKey): Slice | undefined {
    return this.find(HashedKey.of(key))?.copy();
  }

  put(key: AnyKey, value: Bytes, isNew = false): void {
    this.reserve(HashedKey.of(key), value.length, isNew).setBytes(0, Slice.of(value));
  }

  reserve(key: HashedKey, sizeBytes: number, isNew = false): Slice {
    const offset = this.record(key, sizeBytes, isNew);
    return this.table.presentValueAt(offset);
  }

  delete(key: AnyKey): void {
    this.remove(HashedKey.of(key));
  }

  /** Returns the key's offset. */
  protected remove(key: HashedKey): number {
    this.removedRuns ??= new RemovedRuns((text) => this.table.find(HashedKey.of(text)) === null);
    return this.record(key, REMOVED, false);
  }

  apply(writes: Iterable<Write>): void {
    for (const [key, value] of writes) {
      if (value) this.put(key, value);
      else this.delete(key);
    }
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.order.hasKeysIn(tablePrefixOf(range.from)) ? this.merged(range) : this.base.range(range);
  }

  /** Yields the latest write of each key, in sorted runs. The values are valid until the next write. */
  *sortedWrites(
    runs: Iterable<Int32Array> = this.order.runs(),
    onWrite?: (offset: number) => void,
  ): Generator<HashedWrite, void> {
    const { table } = this;
    for (const run of runs) {
      const offsets = sortedByKey(table, run);
      for (let index = 0; index < offsets.length; index++) {
        const offset = table.visit(offsets, index);
        onWrite?.(offset);
        yield [table.keyAt(offset), table.valueAt(offset)];
      }
    }
  }

  /** Gives the key a value of this size, for the caller to fill in, or marks it REMOVED. Returns its offset. */
  protected record(key: HashedKey, sizeBytes: number, isNew: boolean): number {
    const offset = this.table.offsetOf(key);
    if (offset === UNKNOWN) return this.add(key, sizeBytes, isNew);
    this.rewrite(offset, sizeBytes);
    return offset;
  }

  /** Does `record` for a key that the table lacks. */
  protected add(key: HashedKey, sizeBytes: number, isNew: boolean): number {
    const offset = this.table.add(key, sizeBytes, this.generation, isNew);
    this.order.add(offset);
    return offset;
  }

  /** Does `record` for the key at this offset. Returns the size of the replaced value, or REMOVED. */
  protected rewrite(offset: number, sizeBytes: number): number {
    const replacedBytes = this.table.resizeAt(offset, sizeBytes);
    if (this.table.markWrittenAt(offset, this.generation)) this.order.add(offset);
    else if (replacedBytes === REMOVED && sizeBytes !== REMOVED) this.order.restore(offset);
    return replacedBytes;
  }

  /** Moves the keys at these offsets to a new table, without replaced values. Returns the new offsets. */
  protected rebuild(offsets: readonly number[]): number[] {
    const old = this.table;
    this.table = new KeyTable();
    this.order = new KeyOrder(this.table, this.groupSize);
    return offsets.map((oldOffset) => {
      const offset = this.table.set(old.keyAt(oldOffset), old.valueAt(oldOffset));
      this.table.markWrittenAt(offset, this.generation);
      this.order.add(offset);
      return offset;
    });
  }

  private *merged(range: KeyRange): Generator<Pair, void> {
    const { from, to, reverse } = range;
    if (from >= to) return;
    const ours = this.order.read(range);
    const nextOurs = (): [Key, Slice] | undefined => ours.next().value ?? undefined;
    let our = nextOurs();
    for (const their of this.removedRuns?.read(this.base, range) ?? this.base.range(range)) {
      let isReplaced = false;
      for (; our && (reverse ? our[0] >= their[0] : our[0] <= their[0]); our = nextOurs()) {
        isReplaced = our[0] === their[0];
        yield [our[0], our[1].copy()];
      }
      if (!isReplaced) yield their;
    }
    for (; our; our = nextOurs()) yield [our[0], our[1].copy()];
  }
}
