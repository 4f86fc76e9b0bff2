import { expect, test } from 'vitest';
import { lastMsOf, parseMoment } from './moments.js';

/** 2023-11-14 22:13:20Z */
const NOW_MS = 1_700_000_000_000;

test.each([
  ['20m ago', -1_200_000],
  ['1h 30m ago', -5_400_000],
  ['90 minutes ago', -5_400_000],
  ['2023-11-14 22:13Z', -20_000],
  ['2023-11-14 22:13 UTC', -20_000],
  ['2023-11-14T23:13+01', -20_000],
  ['2023-11-14 17:13 -0500', -20_000],
  ['2023-11-15T03:43:00.250+05:30', -19_750],
  ['2023-11-14 22:13:19Z', -1],
  ['2023-11-14 22:13:20Z', 999],
])('%s reaches up to %i ms from now', (text, offsetMs) => {
  expect(lastMsOf(parseMoment(text), NOW_MS)).toBe(NOW_MS + offsetMs);
});

test.each([
  ['', 'a time ago'],
  ['20m', 'a time ago'],
  ['yesterday', 'a time ago'],
  ['2023-11-14', 'a time ago'],
  ['2023-11-14 22:00 CET', 'a time ago'],
  ['20 ago', 'with a unit'],
  ['-5m ago', 'with a unit'],
  ['2023-11-14 22:00:00', 'time zone'],
  ['2023-02-29 22:00Z', 'no such date'],
  ['2023-11-14 24:30Z', 'no such date'],
  ['2023-11-14 22:00+25:00', 'no such date'],
  ['2023-11-14 22:13:21Z', 'in the future'],
])('%j is refused', (text, message) => {
  expect(() => lastMsOf(parseMoment(text), NOW_MS)).toThrow(message);
});
