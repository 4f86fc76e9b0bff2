import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../support/server.js';
import { runExample } from './command.js';
import { MINUTE, weeksInBatch } from './streams.js';

test('quake-weeks also prints the weeks that end after the present', async () => {
  const directory = temporaryDirectory();
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const nowMs = Date.now();
  const quakes = [3000, 1, 60].map((minutes) => [nowMs - minutes * MINUTE, '10N20E', minutes]);
  const file = join(directory, 'quakes.csv');
  writeFileSync(file, ['time_ms,cell,magnitude_100', ...quakes].join('\n'));
  expect(await runExample('quake-weeks', file)).toEqual({
    stdout: ['cell,start_ms,count,max_magnitude_100', ...weeksInBatch(quakes), ''].join('\n'),
    stderr: '',
  });
});
