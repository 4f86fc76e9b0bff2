import { expect, test } from 'vitest';
import { MIB } from '../../base/limits.js';
import { CompactionPolicy } from './compaction-policy.js';

/**
 * Simulates a store whose file grows with its data and shrinks only by compaction. Returns the seconds at which it is
 * compacted.
 */
function compactions(seconds, usedMibAt, { isBusy = true, workingMib = 0, isDiskFull = false } = {}) {
  const policy = new CompactionPolicy();
  const times = [];
  for (let second = 1, fileBytes = 0; second <= seconds; second++) {
    const usedBytes = usedMibAt(second) * MIB;
    fileBytes = Math.max(fileBytes, usedBytes + workingMib * MIB);
    const look = {
      fileBytes,
      usedBytes,
      records: 1,
      bufferedBytes: 0,
      writeCount: isBusy ? second : 0,
      isDiskFull,
    };
    if (policy.advise(look) !== 'compact') continue;
    policy.noteCompaction(fileBytes, false);
    times.push(second);
    fileBytes = usedBytes;
  }
  return times;
}

const DAY = 86_400;

test('a mass expiry is followed by one compaction, at once if the disk is full', () => {
  const expiring = (second) => (second < 100 ? 1000 : 10);
  expect(compactions(DAY, expiring)).toEqual([109]);
  expect(compactions(DAY, expiring, { isDiskFull: true })).toEqual([100]);
});

test('a smaller gain is taken only on a full disk', () => {
  const shrinking = (second) => (second < 100 ? 1000 : 700);
  expect([compactions(1000, shrinking), compactions(1000, shrinking, { isDiskFull: true })]).toEqual([
    [],
    [100],
  ]);
});

test('a small store gives its space back once it is idle', () => {
  const expiring = (second) => (second < 100 ? 20 : 0);
  expect([compactions(1000, expiring), compactions(1000, expiring, { isBusy: false })]).toEqual([[], [109]]);
});

test("steady churn is left alone, with the flushes' free pages", () => {
  expect(compactions(DAY, (second) => 20 + (second % 7), { workingMib: 48 })).toEqual([]);
});

test('a store that fills again every minute is soon left alone', () => {
  const times = compactions(DAY, (second) => (second % 60 < 10 ? 1000 : 10));
  expect(times.length).toBeLessThanOrEqual(3);
});
