import { test } from 'vitest';
import { checkHistories } from './check-histories.js';

// A slow machine gets through fewer histories, but always the same ones first.
test('the store answers as the model does, over many histories', () =>
  checkHistories({ seed: 2, numRuns: 1000, forMs: 100_000 }));
