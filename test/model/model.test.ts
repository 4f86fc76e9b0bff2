import { test } from 'vitest';
import { checkHistories } from './check-histories.js';

test('the store answers as the model does', () => checkHistories({ seed: 1, numRuns: 100 }), 180_000);
