import { test } from 'vitest';
import { checkHistories } from './check-histories.js';
import { ttlHistories, windowHistories } from './generators.js';

test(
  'the store answers as the model does',
  () => checkHistories(ttlHistories, { seed: 1, numRuns: 100 }),
  180_000,
);

test(
  'windows answer as the model does',
  () => checkHistories(windowHistories, { seed: 1, numRuns: 16 }),
  180_000,
);
