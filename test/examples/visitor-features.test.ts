import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../support/server.js';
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

test('a row that is too late to be stored gets no count, and does not stop the run', async () => {
  const directory = temporaryDirectory();
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const file = join(directory, 'requests.csv');
  writeFileSync(file, `${readFileSync(sample, 'utf8')}1600000000000,old,news,1\n`);
  expect(await runExample('visitor-features', file)).toEqual({
    stdout: `${readFileSync(expected, 'utf8')}old,,,0,0\n`,
    stderr: '',
  });
});

describe('the features are the same', () => testDisturbances(sample, expected, 3));
