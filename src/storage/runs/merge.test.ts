import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { testDirectory } from '../../../test/support/storage.js';
import { sliceOfLatin1 } from '../../base/bytes.js';
import { mergeFiles, mergeRuns } from './merge.js';
import { readRunAt, writeRun } from './run-file.js';

type Row = [key: string, value: string | null, isNew: boolean];

async function filesOf(runs: Row[][]) {
  const directory = testDirectory();
  const paths = runs.map((_, index) => join(directory, String(index)));
  for (const [index, rows] of runs.entries()) {
    const changes = rows.map(([key, value, isNew]) => ({
      key: sliceOfLatin1(key),
      value: value === null ? null : sliceOfLatin1(value),
      isNew,
    }));
    await writeRun(paths[index], [changes]);
  }
  return paths;
}

async function merge(runs: Row[][], isBase = false) {
  const { run, replacedShare } = await mergeFiles(await filesOf(runs), isBase, join(testDirectory(), 'out'));
  const rows: Row[] = [];
  for await (const changes of mergeRuns([readRunAt(run.path)], false))
    for (const { key, value, isNew } of changes) rows.push([key.latin1(), value?.latin1() ?? null, isNew]);
  return { rows, replacedShare };
}

test.each([0, 1, 2, 3, 7, 33])('a merge of %i runs has the last change of each key', async (count) => {
  const random = seededRandom(count + 1);
  // Many of these keys are prefixes of each other.
  const anyKey = () => Array.from({ length: 1 + random(9) }, () => '\x00a\xff'[random(3)]).join('');
  const anyValue = () => String(random(1e6)).repeat(1000).slice(0, [0, 16, 17, 18, 3000][random(5)]);
  const runs = Array.from({ length: count }, (_, index) =>
    [...new Set(Array.from({ length: index % 4 === 2 ? 0 : 6000 / count }, anyKey))]
      .sort()
      .map((key): Row => [key, random(4) ? anyValue() : null, random(2) === 0]),
  );
  for (const isBase of [false, true]) {
    const model = new Map<string, Row>();
    for (const [key, value, isNew] of runs.flat())
      model.set(key, [key, value, isBase || (model.get(key)?.[2] ?? isNew)]);
    const rows = [...model.keys()].sort().map((key) => model.get(key));
    expect((await merge(runs, isBase)).rows).toEqual(
      rows.filter(([, value, isNew]) => value !== null || !isNew),
    );
  }
});

test.each([
  ['b', 'a'],
  ['ab', 'a'],
  ['a', 'a'],
])('a run with %s before %s is damaged', async (...keys) => {
  await expect(merge([keys.map((key) => [key, 'v', true])])).rejects.toMatchObject({
    reason: 'CORRUPT_SNAPSHOT',
  });
});

test('a merge tells how much of the oldest run was replaced', async () => {
  const run = (keys: string) => [...keys].map((key): Row => [key, 'value', false]);
  expect((await merge([run('abcd'), run('a'), run('a')])).replacedShare).toBe(0.25);
});
