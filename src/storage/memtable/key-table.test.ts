import { expect, test } from 'vitest';
import { KeyTable } from './key-table.js';

/** Enough for the slots to split into parts, and for those to grow. */
const KEYS = Array.from({ length: 100_000 }, (_, index) => `part-a\xff${index}`);

function tableOf(keys) {
  const table = new KeyTable();
  const places = keys.map((key) => {
    const place = table.placeOf(key);
    table.setAt(place, Buffer.from(key));
    return place;
  });
  return { table, places };
}

test('a table that has grown finds each of its keys, and no other', () => {
  const { table, places } = tableOf(KEYS);
  expect(KEYS.filter((key) => table.get(key)?.toString() !== key)).toEqual([]);
  expect(KEYS.filter((key, index) => table.placeOf(key) !== places[index])).toEqual([]);
  expect(KEYS.filter((key) => table.get(`${key}.`) !== undefined)).toEqual([]);
});

test('a key that comes from another table is the same as one that comes as a string', () => {
  const source = tableOf(KEYS);
  const { table } = tableOf(KEYS.filter((_, index) => index % 2 === 0));
  const places = source.places.map((place) => table.placeOfSame(source.table, place));
  expect(KEYS.filter((key, index) => table.placeOf(key) !== places[index])).toEqual([]);
  expect(places.filter((place) => table.lengthAt(place) === undefined)).toHaveLength(KEYS.length / 2);
});

test('keys compare in byte order, and a prefix comes first', () => {
  const keys = ['a', 'a\x00', 'a\x7f', 'a\x80', 'b'];
  const { table, places } = tableOf(keys);
  const sorted = places.toReversed().sort((a, b) => table.compareKeys(a, table, b));
  expect(sorted.map((place) => table.keyOf(place))).toEqual(keys);
});
