import type { Slice } from '../../base/slice.js';
import {
  type Key,
  type KeyRange,
  type Layer,
  type Pair,
  tablePrefixOf,
  type Write,
  type Writer,
} from '../key-value.js';
import { KeyOrder } from './key-order.js';
import { KeyTable } from './key-table.js';
import { RemovedRuns } from './removed-runs.js';

/** Writes laid over a base whose content does not change meanwhile. */
export abstract class Overlay implements Writer {
  protected order: KeyOrder;
  /** Undefined until the first removal. */
  private removedRuns: RemovedRuns | undefined;

  constructor(
    public base: Layer,
    private readonly groupSize: number,
    public table = new KeyTable(),
    protected readonly generation = 1,
  ) {
    this.order = new KeyOrder(this.table, groupSize);
  }

  get keyCount(): number {
    return this.order.count;
  }

  hasWritten(key: Key): boolean {
    return this.table.lengthOf(key) !== undefined;
  }

  find(key: Key): Slice | undefined {
    const value = this.table.find(key);
    return value === undefined ? this.base.find(key) : (value ?? undefined);
  }

  get(key: Key): Buffer | undefined {
    return this.find(key)?.copy();
  }

  put(key: Key, value: Uint8Array): void {
    this.write(this.table.offsetOf(key), value);
  }

  reserve(key: Key, sizeBytes: number): Slice {
    return this.record(this.table.offsetOf(key), sizeBytes) as Slice;
  }

  delete(key: Key): void {
    this.record(this.table.offsetOf(key), null);
  }

  apply(writes: Iterable<Write>): void {
    for (const [key, value] of writes) this.write(this.table.offsetOf(key), value);
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.order.hasKeysIn(tablePrefixOf(range.from)) ? this.merged(range) : this.base.range(range);
  }

  /** Yields the latest write of each key, in sorted runs. */
  *sortedWrites(): Generator<Write, void> {
    for (const run of this.order.runs()) {
      for (const { key, offset } of run) yield [key, this.table.viewAt(offset)];
    }
  }

  protected write(offset: number, value: Uint8Array | null): void {
    const target = this.record(offset, value?.length ?? null);
    if (value) target?.setBytes(0, value);
  }

  /** Makes room for a value of this size and returns it, or records a removal for null. */
  protected record(offset: number, sizeBytes: number | null): Slice | undefined {
    const { table } = this;
    const replacedBytes = table.lengthAt(offset);
    let target: Slice | undefined;
    if (sizeBytes === null) {
      table.setAt(offset, null);
      this.removedRuns ??= new RemovedRuns((key) => this.table.lengthOf(key) === null);
    } else target = table.reserveAt(offset, sizeBytes);
    if (table.markWritten(offset, this.generation)) this.order.add(offset);
    else if ((replacedBytes === null) !== (sizeBytes === null)) this.order.update(offset);
    return target;
  }

  /** Moves the keys at these offsets to a new table, without replaced values. Returns the new offsets. */
  protected rebuild(offsets: readonly number[]): number[] {
    const old = this.table;
    this.table = new KeyTable();
    this.order = new KeyOrder(this.table, this.groupSize);
    return offsets.map((oldOffset) => {
      const offset = this.table.offsetOfSame(old, oldOffset);
      this.table.setAt(offset, old.viewAt(oldOffset));
      this.table.markWritten(offset, this.generation);
      this.order.add(offset);
      return offset;
    });
  }

  private *merged(range: KeyRange): Generator<Pair, void> {
    const { from, to, reverse } = range;
    if (from >= to) return;
    const ours = this.order.from(range);
    const nextOurs = (): [Key, Slice] | undefined => {
      for (let next = ours.next(); !next.done; next = ours.next()) {
        const [key, offset] = next.value;
        if (key < from || key >= to) break;
        // A later generation may have removed it.
        const value = this.table.sliceAt(offset);
        if (value) return [key, value];
      }
      return undefined;
    };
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
