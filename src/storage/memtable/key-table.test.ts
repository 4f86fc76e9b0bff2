import { expect, test } from 'vitest';
import { KeyTable } from './key-table.js';

/** Enough for the slots to split into parts, and for those to grow. */
const KEYS = Array.from({ length: 100_000 }, (_, index) => `part-a\xff${index}`);

function tableOf(keys) {
  const table = new KeyTable();
  const offsets = keys.map((key) => {
    const offset = table.offsetOf(key);
    table.setAt(offset, Buffer.from(key));
    return offset;
  });
  return { table, offsets };
}

test('a table that has grown finds each of its keys, and no other', () => {
  const { table, offsets } = tableOf(KEYS);
  expect(KEYS.filter((key) => table.find(key)?.copy().toString() !== key)).toEqual([]);
  expect(KEYS.filter((key, index) => table.offsetOf(key) !== offsets[index])).toEqual([]);
  expect(KEYS.filter((key) => table.find(`${key}.`) !== undefined)).toEqual([]);
});

test('a key that comes from another table is the same as one that comes as a string', () => {
  const source = tableOf(KEYS);
  const { table } = tableOf(KEYS.filter((_, index) => index % 2 === 0));
  const offsets = source.offsets.map((offset) => table.offsetOfSame(source.table, offset));
  expect(KEYS.filter((key, index) => table.offsetOf(key) !== offsets[index])).toEqual([]);
  expect(offsets.filter((offset) => table.lengthAt(offset) === undefined)).toHaveLength(KEYS.length / 2);
});

test('keys compare in byte order, and a prefix comes first', () => {
  const keys = ['a', 'a\x00', 'a\x7f', 'a\x80', 'b'];
  const { table, offsets } = tableOf(keys);
  const sorted = offsets.toReversed().sort((a, b) => table.compareKeys(a, table, b));
  expect(sorted.map((offset) => table.keyOf(offset))).toEqual(keys);
});
