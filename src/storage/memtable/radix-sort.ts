// A radix sort of keys, first byte first.
import { ByteWriter } from '../../base/bytes.js';
import { type Block, commonBytes } from '../../base/slices/block.js';
import { Slice } from '../../base/slices/slice.js';
import type { KeyTable } from './key-table.js';
import { OffsetList } from './offset-list.js';

/** Up to this many keys are sorted by insertion. */
const FEW_KEYS = 6;
/** A digit is a byte plus one, or 0 beyond the key's end. All counts are 0 between passes. */
const digitCounts = new Int32Array(257);

/** Copies of keys, side by side, so that sorting them does not wait for memory. */
export class KeyList {
  private readonly bytes: ByteWriter;
  /** Where each key starts, and then where the last one ends. */
  private readonly bounds = new OffsetList();

  constructor(expectedBytes: number) {
    this.bytes = new ByteWriter(expectedBytes);
    this.bounds.push(0);
  }

  get sizeBytes(): number {
    return this.bytes.length;
  }

  add(key: Slice): void {
    this.bounds.push(this.bytes.slice(key).length);
  }

  at(index: number): Slice {
    const { block, start } = this.bytes.written();
    const from = this.bounds.at(index);
    return new Slice(block, start + from, this.bounds.at(index + 1) - from);
  }

  /** Returns the positions of the keys in the list, in the order of those keys. */
  order(): Int32Array {
    const { block, start } = this.bytes.written();
    return new Sort(block, start, this.bounds.part(0)).run();
  }
}

/** Returns the offsets of a table's keys in the order of those keys. */
export function sortedByKey(table: KeyTable, offsets: Int32Array): Int32Array {
  const order = keysAt(table, offsets).order();
  for (let index = 0; index < order.length; index++) order[index] = offsets[order[index] as number] as number;
  return order;
}

function keysAt(table: KeyTable, offsets: Int32Array): KeyList {
  const count = offsets.length;
  const keys = new KeyList(count === 0 ? 0 : count * table.keyBytesAt(offsets[count - 1] as number).length);
  for (let index = 0; index < count; index++) keys.add(table.keyBytesAt(table.visit(offsets, index)));
  return keys;
}

function positions(count: number): Int32Array {
  const all = new Int32Array(count);
  for (let index = 0; index < count; index++) all[index] = index;
  return all;
}

/** Its private methods sort `order` from `start` up to `end`. Those keys agree in their first `depth` bytes. */
class Sort {
  private readonly order: Int32Array;
  private readonly spare: Int32Array;
  private lowestDigit = 0;
  private highestDigit = 0;

  constructor(
    private readonly block: Block,
    private readonly base: number,
    private readonly bounds: Int32Array,
  ) {
    this.order = positions(bounds.length - 1);
    this.spare = new Int32Array(bounds.length - 1);
  }

  run(): Int32Array {
    this.sortPart(0, this.order.length, 0);
    return this.order;
  }

  private sortPart(start: number, end: number, depth: number): void {
    if (end - start <= FEW_KEYS) {
      this.sortByInsertion(start, end, depth);
      return;
    }
    // A pass keeps the order of keys with the same digit, so parts of a list often need no more.
    if (this.isSorted(start, end, depth)) return;
    const { order } = this;
    const digitAt = this.firstDifference(start, end, depth);
    this.sortByDigit(start, end, digitAt);
    for (let first = start, next = start; first < end; first = next) {
      const digit = this.digitOf(order[first] as number, digitAt);
      do next++;
      while (next < end && this.digitOf(order[next] as number, digitAt) === digit);
      if (digit !== 0 && next - first > 1) this.sortPart(first, next, digitAt + 1);
    }
  }

  private isSorted(start: number, end: number, depth: number): boolean {
    const { order } = this;
    for (let i = start + 1; i < end; i++)
      if (this.isBelow(order[i] as number, order[i - 1] as number, depth)) return false;
    return true;
  }

  private firstDifference(start: number, end: number, depth: number): number {
    const { order } = this;
    const first = order[start] as number;
    let shared = this.lengthOf(first);
    for (let i = start + 1; i < end && shared > depth; i++)
      shared = this.sharedBytes(first, order[i] as number, depth, shared);
    return shared;
  }

  /** Each loop is a method of its own: V8 compiles a long loop while it runs, and knows nothing yet of a later one. */
  private sortByDigit(start: number, end: number, depth: number): void {
    this.countDigits(start, end, depth);
    this.placeDigits(start);
    this.distribute(start, end, depth);
    for (let digit = this.lowestDigit; digit <= this.highestDigit; digit++) digitCounts[digit] = 0;
  }

  private countDigits(start: number, end: number, depth: number): void {
    const { order, spare } = this;
    this.lowestDigit = digitCounts.length;
    this.highestDigit = 0;
    for (let i = start; i < end; i++) {
      const key = order[i] as number;
      const digit = this.digitOf(key, depth);
      spare[i] = key;
      (digitCounts[digit] as number)++;
      this.lowestDigit = Math.min(this.lowestDigit, digit);
      this.highestDigit = Math.max(this.highestDigit, digit);
    }
  }

  /** Turns each count into the position of the first key with that digit. */
  private placeDigits(start: number): void {
    for (let digit = this.lowestDigit, at = start; digit <= this.highestDigit; digit++) {
      const count = digitCounts[digit] as number;
      digitCounts[digit] = at;
      at += count;
    }
  }

  private distribute(start: number, end: number, depth: number): void {
    const { order, spare } = this;
    for (let i = start; i < end; i++) {
      const key = spare[i] as number;
      order[(digitCounts[this.digitOf(key, depth)] as number)++] = key;
    }
  }

  private sortByInsertion(start: number, end: number, depth: number): void {
    const { order } = this;
    for (let next = start + 1; next < end; next++) {
      const key = order[next] as number;
      let at = next;
      for (; at > start && this.isBelow(key, order[at - 1] as number, depth); at--)
        order[at] = order[at - 1] as number;
      order[at] = key;
    }
  }

  private isBelow(key: number, other: number, depth: number): boolean {
    const digitAt = this.sharedBytes(key, other, depth, this.lengthOf(key));
    return this.digitOf(key, digitAt) < this.digitOf(other, digitAt);
  }

  /** Returns how far the keys agree, up to `mostBytes`, which `key` must have. */
  private sharedBytes(key: number, other: number, depth: number, mostBytes: number): number {
    const { block, bounds } = this;
    const from = this.base + depth;
    const length = Math.min(mostBytes, this.lengthOf(other)) - depth;
    return (
      depth +
      commonBytes(block, from + (bounds[key] as number), block, from + (bounds[other] as number), length)
    );
  }

  private digitOf(key: number, depth: number): number {
    const at = (this.bounds[key] as number) + depth;
    return at < (this.bounds[key + 1] as number) ? (this.block.bytes[this.base + at] as number) + 1 : 0;
  }

  private lengthOf(key: number): number {
    return (this.bounds[key + 1] as number) - (this.bounds[key] as number);
  }
}
