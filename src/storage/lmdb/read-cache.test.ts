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

test.each([
  ['small', 1, 32, 200_000],
  ['other', 33, 1000, 5000],
])(
  "one store's reads of %s values empty the others' caches too, so that all share one bound",
  (_what, idleBytes, busyBytes, count) => {
    const budget = new ReadBudget();
    const [idle, busy] = [
      cacheOver(Buffer.alloc(idleBytes), budget),
      cacheOver(Buffer.alloc(busyBytes), budget),
    ];
    idle.cache.find(HashedKey.of(`${PART}k`));
    for (let index = 0; index < count; index++) busy.cache.find(HashedKey.of(`${PART}${index}`));
    idle.cache.find(HashedKey.of(`${PART}k`));
    expect(idle.reads).toHaveLength(2);
  },
);

test.each([Buffer.alloc(1000), undefined])(
  'larger values and misses do not push out a small value',
  (other) => {
    const budget = new ReadBudget();
    const [idle, busy] = [cacheOver(Buffer.alloc(32), budget), cacheOver(other, budget)];
    idle.cache.find(HashedKey.of(`${PART}k`));
    for (let index = 0; index < 20_000; index++)
      busy.cache.find(HashedKey.of(`${PART}${index}`.padEnd(1000)));
    idle.cache.find(HashedKey.of(`${PART}k`));
    expect(idle.reads).toHaveLength(1);
  },
);

test('a key past the last one of its table prefix is missing without a read', () => {
  const { cache, reads } = cacheOver(Buffer.from('v'));
  const found = ['x', 'x\0', 'y'].map((name) => cache.find(HashedKey.of(PART + name))?.latin1());
  expect([found, reads.length]).toEqual([['v', undefined, undefined], 1]);
});
