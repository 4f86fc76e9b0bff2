import { sliceOfLatin1 } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import { type Key, type KeyRange, keyAfter } from '../key-value.js';
import { type KeyTable, REMOVED } from './key-table.js';

/** A leaf that grows beyond this is split in two. */
const LEAF_KEYS = 128;

/**
 * Keys of one table in order, held as offsets in a list of short sorted lists, its leaves. A removal costs nothing
 * here: the key stays until a read meets it, or its leaf is full. Most timers are removed before either happens.
 */
export class SortedKeys {
  /** None is empty. */
  private readonly leaves: number[][] = [];
  /** Counts the times that a read dropped keys, after which other reads have to find their place again. */
  private drops = 0;

  constructor(private readonly table: KeyTable) {}

  /** Adds a key that has a value, unless it is here already. No read may be open. */
  add(offset: number): void {
    const key = this.table.keyBytesAt(offset);
    // Timers, index records and list elements mostly come in order.
    const last = this.leaves.at(-1);
    const leafAt = last && this.keyAt(last, 0).compare(key) <= 0 ? this.leaves.length - 1 : this.leafFor(key);
    const leaf = this.leaves[leafAt];
    if (!leaf) {
      this.leaves.push([offset]);
      return;
    }
    const at = this.placeIn(leaf, key);
    // The table may have forgotten the key, and given it a new record since.
    if (at < leaf.length && this.keyAt(leaf, at).equals(key)) leaf[at] = offset;
    else leaf.splice(at, 0, offset);
    if (leaf.length > LEAF_KEYS) this.split(leafAt);
  }

  /** Yields the range's keys that have a value, each with the value where it lies. */
  *read({ from, to, reverse }: KeyRange): Generator<[Key, Slice], void> {
    const { leaves, table } = this;
    const step = reverse ? -1 : 1;
    for (let bound = reverse ? to : from; leaves.length > 0; ) {
      const boundBytes = sliceOfLatin1(bound);
      let leafAt = this.leafFor(boundBytes);
      let leaf = leaves[leafAt] as number[];
      let at = this.placeIn(leaf, boundBytes) - (reverse ? 1 : 0);
      for (const { drops } = this; drops === this.drops; at += step) {
        if (at < 0 || at >= leaf.length) {
          leafAt += step;
          if (leafAt < 0 || leafAt >= leaves.length) return;
          leaf = leaves[leafAt] as number[];
          at = reverse ? leaf.length - 1 : 0;
        }
        const key = this.keyAt(leaf, at).latin1();
        if (reverse ? key < from : key >= to) return;
        const value = table.valueAt(leaf[at] as number);
        if (value) yield [key, value];
        else this.dropRemoved(leafAt, at, step);
        if (drops !== this.drops) bound = reverse ? key : keyAfter(key);
      }
    }
  }

  /** Drops the removed key at this place, and those that follow it in its leaf in the direction of `step`. */
  private dropRemoved(leafAt: number, first: number, step: number): void {
    const leaf = this.leaves[leafAt] as number[];
    let last = first;
    while (last + step >= 0 && last + step < leaf.length && this.isRemoved(leaf[last + step] as number))
      last += step;
    leaf.splice(Math.min(first, last), Math.abs(last - first) + 1);
    if (leaf.length === 0) this.leaves.splice(leafAt, 1);
    this.drops++;
  }

  /** Drops the leaf's removed keys, and splits it unless that has made enough room. */
  private split(leafAt: number): void {
    const kept = (this.leaves[leafAt] as number[]).filter((offset) => !this.isRemoved(offset));
    this.leaves[leafAt] = kept;
    if (kept.length > LEAF_KEYS / 2) this.leaves.splice(leafAt + 1, 0, kept.splice(kept.length >> 1));
  }

  /** Returns the place of the last leaf that starts at or below the key, or else 0. */
  private leafFor(key: Slice): number {
    let low = 0;
    for (let high = this.leaves.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if (this.keyAt(this.leaves[middle] as number[], 0).compare(key) <= 0) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Returns how many of the leaf's keys are below the key. */
  private placeIn(leaf: readonly number[], key: Slice): number {
    let low = 0;
    for (let high = leaf.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.keyAt(leaf, middle).compare(key) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private keyAt(leaf: readonly number[], at: number): Slice {
    return this.table.keyBytesAt(leaf[at] as number);
  }

  private isRemoved(offset: number): boolean {
    return this.table.lengthAt(offset) === REMOVED;
  }
}
