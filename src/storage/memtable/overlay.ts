import { type Key, type KeyRange, type Pair, type Reader, tablePrefixOf, type Writer } from '../key-value.js';
import { KeyOrder } from './key-order.js';
import { KeyTable } from './key-table.js';

/** Stepping over fewer removals than this is too cheap to be worth remembering. */
const REMOVALS_WORTH_A_GAP = 16;

/** A key range that is known to hold no value, in the overlay or in its base. */
interface Gap {
  readonly from: Key;
  to: Key;
}

/** Writes laid over a base whose content does not change meanwhile. */
export abstract class Overlay implements Writer {
  table = new KeyTable();
  protected order: KeyOrder;
  /**
   * At most one gap per table prefix. Queues are consumed from the front, and without a gap each read of a
   * queue would step over everything consumed since the last flush.
   */
  private readonly gaps = new Map<number, Gap>();

  constructor(
    public base: Reader,
    private readonly groupSize: number,
  ) {
    this.order = new KeyOrder(this.table, groupSize);
  }

  /**
   * Called after each write, for size accounting. `replacedBytes` is the length of the key's previous value
   * in this overlay: null if that was a removal, and undefined if the key was not written before.
   */
  protected abstract count(
    offset: number,
    value: Buffer | null,
    replacedBytes: number | null | undefined,
  ): void;

  /** Returns this overlay's own write of the key: a value, null for a removal, or undefined for none. */
  written(key: Key): Buffer | null | undefined {
    return this.table.get(key);
  }

  get(key: Key): Buffer | undefined {
    const value = this.written(key);
    return value === undefined ? this.base.get(key) : (value ?? undefined);
  }

  put(key: Key, value: Buffer): void {
    this.record(this.table.offsetOf(key), value);
  }

  delete(key: Key): void {
    this.record(this.table.offsetOf(key), null);
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.order.hasKeysIn(tablePrefixOf(range.from)) ? this.merged(range) : this.base.range(range);
  }

  protected record(offset: number, value: Buffer | null): void {
    const { table } = this;
    const replacedBytes = table.lengthAt(offset);
    table.setAt(offset, value);
    if (replacedBytes === undefined) this.order.add(offset);
    else if (replacedBytes === null && value) this.order.revive(table.keyOf(offset));
    if (value && this.gaps.size > 0) this.endGapAt(offset);
    this.count(offset, value, replacedBytes);
  }

  /** Moves the keys at these offsets to a new table, without replaced values. Returns the new offsets. */
  protected rebuild(offsets: readonly number[]): number[] {
    const old = this.table;
    this.table = new KeyTable();
    this.order = new KeyOrder(this.table, this.groupSize);
    return offsets.map((oldOffset) => {
      const offset = this.table.offsetOfSame(old, oldOffset);
      this.table.setAt(offset, old.valueAt(oldOffset));
      this.order.add(offset);
      return offset;
    });
  }

  private endGapAt(offset: number): void {
    const gap = this.gaps.get(this.table.tablePrefixAt(offset));
    if (!gap) return;
    const key = this.table.keyOf(offset);
    if (key >= gap.from && key < gap.to) gap.to = key;
  }

  private *merged(range: KeyRange): Generator<Pair, void> {
    const { to, reverse } = range;
    const tablePrefix = tablePrefixOf(range.from);
    const known = reverse ? undefined : this.gaps.get(tablePrefix);
    const gap = known && range.from >= known.from && range.from <= known.to ? known : undefined;
    const from = gap?.to ?? range.from;
    if (from >= to) return;

    let removals = 0;
    let isAtFront = !reverse;
    const noteFirstKey = (first: Key): void => {
      isAtFront = false;
      if (gap) gap.to = first;
      else if (removals >= REMOVALS_WORTH_A_GAP) this.gaps.set(tablePrefix, { from, to: first });
    };

    const rest = { from, to, reverse };
    const { keys: ours, lastLeftOut } = this.order.range(rest);
    const theirs = this.base.range(rest)[Symbol.iterator]();
    try {
      let our = ours.next();
      let their = theirs.next();
      while (!our.done || !their.done) {
        if (
          !our.done &&
          (their.done || (reverse ? our.value >= their.value[0] : our.value <= their.value[0]))
        ) {
          const key = our.value;
          const value = this.written(key);
          if (value) {
            if (isAtFront) noteFirstKey(key);
            yield [key, value];
          } else removals++;
          if (!their.done && their.value[0] === key) their = theirs.next();
          our = ours.next();
        } else if (!their.done) {
          if (their.value[0] <= lastLeftOut && this.written(their.value[0]) === null) removals++;
          else {
            if (isAtFront) noteFirstKey(their.value[0]);
            yield their.value;
          }
          their = theirs.next();
        }
      }
      if (isAtFront) noteFirstKey(to);
    } finally {
      // An iterator that is left open pins LMDB's pages.
      theirs.return?.();
    }
  }
}
