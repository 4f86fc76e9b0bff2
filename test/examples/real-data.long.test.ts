import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runExample } from './command.js';
import { hasRealData, realFile } from './real-data.js';
import { weeksInBatch } from './streams.js';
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

test.skipIf(!hasRealData)(
  'swarms finds exactly those of a batch run over a year of earthquakes',
  async () => {
    const path = realFile('earthquakes.csv');
    const runs = [];
    const latest = new Map();
    for (const line of readFileSync(path, 'utf8').trimEnd().split('\n').slice(1)) {
      const [time, cell, magnitude] = line.split(',');
      if (!(time - latest.get(cell)?.times.at(-1) < 6 * 3_600_000))
        runs.push(latest.set(cell, { cell, times: [], magnitudes: [] }).get(cell));
      latest.get(cell).times.push(time);
      latest.get(cell).magnitudes.push(magnitude);
    }
    const expected = runs
      .filter(({ times }) => times.length >= 5)
      .sort((a, b) => a.times.at(-1) - b.times.at(-1))
      .map(({ cell, times, magnitudes }) =>
        [cell, times[0], times.at(-1), times.length, Math.max(...magnitudes)].join(),
      );
    const { stdout, stderr } = await runExample('swarms', path);
    expect(expected.length).toBeGreaterThan(100);
    expect([stdout.trimEnd().split('\n').slice(1), stderr]).toEqual([expected, '']);
  },
);

test.skipIf(!hasRealData)(
  'quake-weeks prints exactly the weeks of a batch run over a year of earthquakes',
  async () => {
    const path = realFile('earthquakes.csv');
    const rows = readFileSync(path, 'utf8')
      .trimEnd()
      .split('\n')
      .slice(1)
      .map((line) => line.split(','));
    const expected = weeksInBatch(
      rows.map(([time, cell, magnitude]) => [Number(time), cell, Number(magnitude)]),
    );
    const { stdout, ...rest } = await runExample('quake-weeks', path);
    const [header, ...lines] = stdout.trimEnd().split('\n');
    expect([header, rest]).toEqual(['cell,start_ms,count,max_magnitude_100', { stderr: '' }]);
    expect(lines.sort()).toEqual(expected);
  },
);
