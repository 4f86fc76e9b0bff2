import { expect, test } from 'vitest';
import { contentOf, fold } from './accumulators.js';

function folded(kind, terms, timeMs = 0) {
  const payload = terms.reduce((old, term) => fold(kind, old, term, timeMs), undefined);
  return contentOf(kind, payload, timeMs);
}

const reducing = (reducer, numberType) => ({ type: 'reducing', reducer, numberType });

test('integers are compared over all 64 bits', () => {
  const terms = [2n ** 63n - 2n, 2n ** 63n - 1n, 2n ** 63n - 3n];
  expect(folded(reducing('max', 'int64'), terms)).toBe(terms[1]);
  expect(folded(reducing('min', 'int64'), terms)).toBe(terms[2]);
});

test.each([
  [reducing('sum', 'int64'), [-(2n ** 63n), -1n]],
  [reducing('sum', 'double'), [Number.MAX_VALUE, Number.MAX_VALUE]],
  [{ type: 'stats' }, [1e200, -1e200]],
  [{ type: 'decay', halfLifeMs: 1 }, [Number.MAX_VALUE, Number.MAX_VALUE]],
])('%j refuses to overflow', (kind, terms) => {
  expect(() => folded(kind, terms)).toThrow(expect.objectContaining({ reason: 'NUMBER_OVERFLOW' }));
});

test('the variance of large numbers that lie close together does not cancel', () => {
  const terms = [4, 7, 13, 16].map((offset) => 1e12 + offset);
  expect(folded({ type: 'stats' }, terms)).toMatchObject({ count: 4, mean: 1e12 + 10, variance: 22.5 });
});

test('a decayed sum is the same in any order of terms, and fades to 0', () => {
  const kind = { type: 'decay', halfLifeMs: 10 };
  for (const times of [
    [0, 10, 20],
    [20, 0, 10],
    [10, 20, 0],
  ]) {
    const payload = times.reduce((old, timeMs) => fold(kind, old, 8, timeMs), undefined);
    expect(contentOf(kind, payload, 30)).toBe(7);
    expect(contentOf(kind, payload, Number.MAX_SAFE_INTEGER)).toBe(0);
  }
});
