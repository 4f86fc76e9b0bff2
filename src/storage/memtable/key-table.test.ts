import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HashedKey } from '../hashed-key.js';
import { KeyTable, UNKNOWN } from './key-table.js';
import { sortedByKey } from './radix-sort.js';

/** Enough for the slots to split into parts, and for those to grow. */
const KEYS = Array.from({ length: 100_000 }, (_, index) => `part-a\xff${index}`);

function tableOf(keys) {
  const table = new KeyTable();
  const offsets = keys.map(HashedKey.of).map((key) => table.set(key, key.bytes));
  return { table, offsets };
}

test('a table that has grown finds each of its keys, and no other', () => {
  const { table, offsets } = tableOf(KEYS);
  expect(KEYS.filter((key) => table.find(HashedKey.of(key))?.latin1() !== key)).toEqual([]);
  expect(KEYS.filter((key, index) => table.offsetOf(HashedKey.of(key)) !== offsets[index])).toEqual([]);
  expect(KEYS.filter((key) => table.find(HashedKey.of(`${key}.`)) !== undefined)).toEqual([]);
});

test('a key that comes from another table is the same as one that comes as a string', () => {
  const source = tableOf(KEYS);
  const { table } = tableOf(KEYS.filter((_, index) => index % 2 === 0));
  const offsets = source.offsets.map((offset) => table.offsetOf(source.table.keyAt(offset)));
  expect(KEYS.filter((key, index) => table.offsetOf(HashedKey.of(key)) !== offsets[index])).toEqual([]);
  expect(offsets.filter((offset) => offset === UNKNOWN)).toHaveLength(KEYS.length / 2);
});

test('a table forgets exactly the keys that it is told to', () => {
  const { table, offsets } = tableOf(KEYS);
  const isKept = (_, index) => index % 3 === 0;
  for (const [index, offset] of offsets.entries()) if (!isKept(offset, index)) table.forgetAt(offset);
  expect(KEYS.filter((key) => table.find(HashedKey.of(key)) !== undefined)).toEqual(KEYS.filter(isKept));
});

test('keys sort in byte order, and a prefix comes first', () => {
  const part = fc.constantFrom('\0', '\0'.repeat(7), '\x7f', '\x80', '\xff'.repeat(5), 'a long shared part');
  const key = fc.array(part, { maxLength: 6 }).map((parts) => parts.join(''));
  const property = fc.property(key, fc.uniqueArray(key, { maxLength: 600, size: 'max' }), (start, ends) => {
    const keys = ends.map((end) => start + end);
    const { table, offsets } = tableOf(keys);
    expect(
      Array.from(sortedByKey(table, Int32Array.from(offsets)), (offset) => table.keyAt(offset).text),
    ).toEqual(keys.sort());
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
