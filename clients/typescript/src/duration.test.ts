import { expect, test } from 'vitest';
import { toMilliseconds } from './duration.js';

test('reads durations as people write them', () => {
  const written = {
    '250ms': 250,
    '90 Minutes': 5_400_000,
    ' 1h 30m ': 5_400_000,
    '1.1s': 1100,
    '2w': 1_209_600_000,
  };
  for (const [text, ms] of Object.entries(written)) expect(toMilliseconds(text), text).toBe(ms);
  expect(toMilliseconds(1500)).toBe(1500);
});

test('refuses what it would have to guess', () => {
  const typos = [
    '',
    '60',
    '1h30',
    '1 huor',
    '1,5h',
    '1M',
    '1mo',
    '-1s',
    '1e3s',
    '1m1h',
    '1h1h',
    '0.5ms',
    'h',
    'PT1H',
  ];
  for (const typo of [...typos, 0.5, -1, Number.NaN, Infinity, null]) {
    expect(() => toMilliseconds(typo), String(typo)).toThrow(
      expect.objectContaining({ reason: 'INVALID_DURATION' }),
    );
  }
});
