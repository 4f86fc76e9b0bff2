import { expect, test } from 'vitest';
import { PART } from '../../../test/support/storage.js';
import { Slice } from '../../base/slice.js';
import { ReadBudget, ReadCache } from './read-cache.js';

function cacheOver(value, budget = new ReadBudget()) {
  const reads = [];
  const get = (key) => {
    reads.push(key);
    return value && Slice.of(value);
  };
  return { cache: new ReadCache({ find: get }, budget), reads };
}

test.each([
  ['a small value', Buffer.from('v'), 1],
  ['an empty value', Buffer.alloc(0), 1],
  ['a missing key', undefined, 1],
  ['a large value', Buffer.alloc(3000), 2],
])('two reads of %s', (_what, value, baseReads) => {
  const { cache, reads } = cacheOver(value);
  expect([cache.find(`${PART}k`)?.copy(), cache.find(`${PART}k`)?.copy()]).toEqual([value, value]);
  expect(reads).toHaveLength(baseReads);
});

test("one store's reads empty the others' caches too, so that all share one bound", () => {
  const budget = new ReadBudget();
  const [idle, busy] = [cacheOver(Buffer.from('v'), budget), cacheOver(Buffer.alloc(1000), budget)];
  idle.cache.find(`${PART}k`);
  for (let index = 0; index < 5000; index++) busy.cache.find(`${PART}${index}`);
  idle.cache.find(`${PART}k`);
  expect(idle.reads).toHaveLength(2);
});
