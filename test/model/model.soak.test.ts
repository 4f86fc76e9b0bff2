import { test } from 'vitest';
import { checkHistories } from './check-histories.js';
import { ttlHistories, windowHistories } from './generators.js';

// A slow machine gets through fewer histories, but always the same ones first.
test('the store answers as the model does, over many histories', () =>
  checkHistories(ttlHistories, { seed: 2, numRuns: 1000, forMs: 100_000 }));

test('windows answer as the model does, over many histories', () =>
  checkHistories(windowHistories, { seed: 2, numRuns: 1000, forMs: 100_000 }));
