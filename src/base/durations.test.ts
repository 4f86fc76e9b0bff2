import fc from 'fast-check';
import { expect, test } from 'vitest';
import { duration, formatDuration } from './durations.js';

test.each([
  ['500ms', 500],
  ['1h30m', 5_400_000],
  ['1.1s', 1100],
  ['9007199254740991ms', Number.MAX_SAFE_INTEGER],
  [' 1.5 Hours ', 5_400_000],
  ['2 days 3 min', 172_980_000],
])('%j is %i ms', (text, ms) => {
  expect(duration.parse(text)).toBe(ms);
});

test.each([
  '',
  '60',
  '1h30',
  '0s',
  '-5m',
  '1,5h',
  '3 dys',
  'h',
  '1e3s',
  '9999999999999d',
  '1M',
  '1mo',
  '1y',
  '1m1h',
  '1.5ms',
])('%j is refused', (text) => {
  expect(duration.safeParse(text).success).toBe(false);
});

test('every duration reads back as it was written', () => {
  const anyDuration = fc.integer({ min: 1, max: Number.MAX_SAFE_INTEGER });
  fc.assert(
    fc.property(anyDuration, (ms) => duration.parse(formatDuration(ms)) === ms),
    { seed: 1, numRuns: 1000, examples: [[Number.MAX_SAFE_INTEGER]] },
  );
});
