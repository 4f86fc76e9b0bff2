import { randomBytes } from 'node:crypto';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testDirectory } from '../../../test/support/storage.js';
import { Slice } from '../../base/slices/slice.js';
import { writeRun } from './run-file.js';
import { RunWorkers } from './run-workers.js';

describe.each([
  ['on the main thread', 100],
  ['on another thread', 8000],
])('reading runs %s', (_where, count) => {
  const keyAt = (index) => Slice.of(Buffer.from(String(index).padStart(6, '0')));
  const values = Array.from({ length: count }, (_, index) => randomBytes(index % 2000));

  async function subject() {
    const workers = new RunWorkers({ checkScratch: () => {} });
    onTestFinished(() => workers.close());
    const base = await writeRun(join(testDirectory(), 'base'), [
      values.map((value, index) => ({ key: keyAt(index), value: Slice.of(value), isNew: true })),
    ]);
    const delta = await writeRun(join(testDirectory(), 'delta'), [
      [{ key: keyAt(0), value: null, isNew: false }],
    ]);
    return { workers, runs: [base, delta] };
  }

  async function valuesOf(batches) {
    const read = [];
    for await (const changes of batches) read.push(...changes.map(({ value }) => value.toString('base64')));
    return read;
  }

  test('gives all records, also after readers that left early', async () => {
    const { workers, runs } = await subject();
    for (let left = 0; left < 3; left++) for await (const _changes of workers.read(runs)) break;
    expect(await valuesOf(workers.read(runs))).toEqual(
      values.slice(1).map((value) => value.toString('base64')),
    );
  });

  test('fails if a run ends early, and does not just stop', async () => {
    const { workers, runs } = await subject();
    truncateSync(runs[0].path, runs[0].sizeBytes - 5);
    await expect(valuesOf(workers.read(runs))).rejects.toMatchObject({ reason: 'CORRUPT_SNAPSHOT' });
  });
});
