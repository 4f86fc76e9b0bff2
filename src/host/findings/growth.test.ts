import { expect, test } from 'vitest';
import { Growth } from './growth.js';

const MINUTE_MS = 60_000;

/** Samples a state every 5 s, and returns the minutes at which `find` gave an answer. */
function minutesFound(minutes: number, amountAt, find: 'ofEntries' | 'ofValues' = 'ofEntries'): number[] {
  const growth = new Growth(0, amountAt(0));
  const found = [];
  for (let nowMs = 5000; nowMs <= minutes * MINUTE_MS; nowMs += 5000) {
    growth.add(nowMs, amountAt(nowMs / 1000));
    if (nowMs % MINUTE_MS === 0 && growth[find](nowMs)) found.push(nowMs / MINUTE_MS);
  }
  return found;
}

const keys = (entriesAt) => (seconds) => ({
  entries: entriesAt(seconds),
  sizeBytes: 50 * entriesAt(seconds),
});
const from = (first, last) => Array.from({ length: last - first + 1 }, (_, n) => first + n);

test.each([
  [5, 1, 30],
  [90, 6, 120],
  [600, 50, 200],
  [3600, 300, 700],
])('batches %d s apart are found from minute %d on, without a gap', (apart, first, last) => {
  const batches = keys((seconds) => 100 * Math.floor(seconds / apart));
  expect(minutesFound(last, batches)).toEqual(expect.arrayContaining(from(first, last)));
});

test.each([
  ['one burst', (seconds) => (seconds > 20 ? 1e6 : 0)],
  ['a set of keys that fills up', (seconds) => Math.round(1000 * (1 - Math.exp(-seconds / 10)))],
  ['keys that come and go', (seconds) => 1000 + (Math.imul(seconds ** 2, 0x9e3779b1) >>> 25)],
  ['a buffer that is emptied', (seconds) => seconds % 45],
])('%s is not growth', (_name, entriesAt) => {
  expect(minutesFound(400, keys(entriesAt))).toEqual([]);
});

test('growth that has stopped is forgotten', () => {
  const loaded = keys((seconds) => Math.min(seconds, 600));
  expect(minutesFound(400, loaded).at(-1)).toBeLessThan(14);
});

test('values grow if they get larger, and not if they get more, or gain a digit', () => {
  const found = (amountAt) => minutesFound(5, amountAt, 'ofValues');
  expect(found((seconds) => ({ entries: 1, sizeBytes: 20 * seconds }))).toEqual(from(1, 5));
  expect(found(keys((seconds) => 1 + seconds))).toEqual([]);
  expect(found((seconds) => ({ entries: 1e5, sizeBytes: 3e6 + 1000 * seconds }))).toEqual([]);
});
