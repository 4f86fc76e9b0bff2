import { expect, test } from 'vitest';
import { PART } from '../../../test/support/storage.js';
import { Slice } from '../../base/slices/slice.js';
import { HashedKey } from '../hashed-key.js';
import { ReadBudget, ReadCache } from './read-cache.js';

function cacheOver(value, budget = new ReadBudget()) {
  const reads = [];
  const find = (key) => {
    reads.push(key);
    return value && Slice.of(value);
  };
  return { cache: new ReadCache({ find, range: () => [[`${PART}x`]] }, budget), reads };
}

test.each([
  ['a small value', Buffer.from('v'), 1],
  ['an empty value', Buffer.alloc(0), 1],
  ['a missing key', undefined, 1],
  ['a large value', Buffer.alloc(3000), 2],
])('two reads of %s', (_what, value, baseReads) => {
  const { cache, reads } = cacheOver(value);
  expect([
    cache.find(HashedKey.of(`${PART}k`))?.asBuffer(),
    cache.find(HashedKey.of(`${PART}k`))?.asBuffer(),
  ]).toEqual([value, value]);
  expect(reads).toHaveLength(baseReads);
});

test("one store's reads empty the others' caches too, so that all share one bound", () => {
  const budget = new ReadBudget();
  const [idle, busy] = [cacheOver(Buffer.from('v'), budget), cacheOver(Buffer.alloc(1000), budget)];
  idle.cache.find(HashedKey.of(`${PART}k`));
  for (let index = 0; index < 5000; index++) busy.cache.find(HashedKey.of(`${PART}${index}`));
  idle.cache.find(HashedKey.of(`${PART}k`));
  expect(idle.reads).toHaveLength(2);
});

test('a key past the last one of its table prefix is missing without a read', () => {
  const { cache, reads } = cacheOver(Buffer.from('v'));
  const found = ['x', 'x\0', 'y'].map((name) => cache.find(HashedKey.of(PART + name))?.latin1());
  expect([found, reads.length]).toEqual([['v', undefined, undefined], 1]);
});
