import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runExample } from './command.js';
import { hasRealData, realFile } from './real-data.js';
import { testDisturbances } from './visitor-features.js';

const input = realFile('web-requests.csv');

describe.skipIf(!hasRealData)('on the real web log', () => {
  test.each([
    ['visitor-features', '500', 'features'],
    ['visits', '50', 'visits'],
    ['visits', '5000', 'visits'],
  ])('%s in batches of %s prints exactly the batch result', async (name, size, result) => {
    const stdout = readFileSync(realFile(`web-requests.${result}.csv`), 'utf8');
    expect(await runExample(name, input, '--batch-size', size)).toEqual({ stdout, stderr: '' });
  });

  describe('the features are the same', () =>
    testDisturbances(input, realFile('web-requests.features.csv'), 250));
});
