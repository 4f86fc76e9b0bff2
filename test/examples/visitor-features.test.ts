import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { runExample } from './command.js';
import { testDisturbances } from './visitor-features.js';

const sample = fileURLToPath(new URL('../../examples/visitor-features/requests.csv', import.meta.url));
const expected = fileURLToPath(new URL('visitor-features.expected.csv', import.meta.url));

test('one command gives the features of the sample', async () => {
  expect(await runExample('visitor-features')).toEqual({
    stdout: readFileSync(expected, 'utf8'),
    stderr: '',
  });
});

describe('the features are the same', () => testDisturbances(sample, expected, 3));
