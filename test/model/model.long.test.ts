import { test } from 'vitest';
import { checkHistories } from './check-histories.js';
import { windowHistories } from './generators.js';

test('windows answer as the model does, over more histories', () =>
  checkHistories(windowHistories, { seed: 3, numRuns: 100, forMs: 30_000 }));
