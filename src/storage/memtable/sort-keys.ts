// A radix sort of keys, most significant digit first. A digit is four bytes, so a typed array's native sort can order
// the digits with no callback.
import { commonBytes } from '../../base/slices/block.js';
import type { Slice } from '../../base/slices/slice.js';
import type { KeyTable } from './key-table.js';

/** A key's position in the list and four of its bytes fill the 53 bits that a double holds exactly. */
const MAX_KEYS = 2 ** 21;
const DIGIT_BYTES = 4;
/** Up to this many keys are sorted by insertion. */
const FEW_KEYS = 12;

/** Returns the positions of the keys in the list, in the order of those keys. */
export function orderOf(keys: readonly Slice[]): Int32Array {
  const order = new Int32Array(keys.length);
  for (let index = 0; index < order.length; index++) order[index] = index;
  sortPart(keys, order, 0, order.length, 0);
  return order;
}

/** Returns the offsets of a table's keys in the order of those keys. */
export function sortedByKey(table: KeyTable, offsets: Int32Array): Int32Array {
  const keys = new Array<Slice>(offsets.length);
  for (let index = 0; index < keys.length; index++) keys[index] = table.keyBytesAt(offsets[index] as number);
  const order = orderOf(keys);
  for (let index = 0; index < order.length; index++) order[index] = offsets[order[index] as number] as number;
  return order;
}

/** Sorts `order` from `start` up to `end`. Padded with zeros, those keys agree in their first `depth` bytes. */
function sortPart(
  keys: readonly Slice[],
  order: Int32Array,
  start: number,
  end: number,
  depth: number,
): void {
  const count = end - start;
  const digitAt = count > FEW_KEYS ? firstDifference(keys, order, start, end, depth) : undefined;
  if (digitAt === undefined) {
    sortByInsertion(keys, order, start, end);
    return;
  }

  const numbers = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    const index = order[start + i] as number;
    numbers[i] = digitOf(keys[index] as Slice, digitAt) * MAX_KEYS + index;
  }
  numbers.sort();
  for (let i = 0; i < count; ) {
    const first = i;
    const lowest = Math.floor((numbers[i] as number) / MAX_KEYS) * MAX_KEYS;
    for (; i < count && (numbers[i] as number) - lowest < MAX_KEYS; i++)
      order[start + i] = ((numbers[i] as number) - lowest) | 0;
    if (i - first > 1) sortPart(keys, order, start + first, start + i, digitAt + DIGIT_BYTES);
  }
}

/** Returns how far the keys agree, or undefined if none has bytes beyond `depth`. */
function firstDifference(
  keys: readonly Slice[],
  order: Int32Array,
  start: number,
  end: number,
  depth: number,
): number | undefined {
  const first = keys[order[start] as number] as Slice;
  let shared = first.length - depth;
  let longest = 0;
  for (let i = start; i < end; i++) {
    const { block, start: at, length } = keys[order[i] as number] as Slice;
    longest = Math.max(longest, length);
    shared = commonBytes(
      first.block,
      first.start + depth,
      block,
      at + depth,
      Math.min(shared, length - depth),
    );
  }
  return longest > depth ? depth + shared : undefined;
}

function digitOf({ block: { bytes, numbers }, start, length }: Slice, at: number): number {
  if (at + DIGIT_BYTES <= length) return numbers.getUint32(start + at);
  let digit = 0;
  for (let i = at; i < at + DIGIT_BYTES; i++)
    digit = digit * 256 + (i < length ? (bytes[start + i] as number) : 0);
  return digit;
}

function sortByInsertion(keys: readonly Slice[], order: Int32Array, start: number, end: number): void {
  for (let next = start + 1; next < end; next++) {
    const index = order[next] as number;
    const key = keys[index] as Slice;
    let at = next;
    for (; at > start && key.compare(keys[order[at - 1] as number] as Slice) < 0; at--)
      order[at] = order[at - 1] as number;
    order[at] = index;
  }
}
