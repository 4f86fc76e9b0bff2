import { randomBytes } from 'node:crypto';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { testDirectory } from '../../test/support/storage.js';
import { Slice } from '../base/slices/slice.js';
import { forEachRecord } from '../storage/lmdb/commit-records.js';
import { writeRun } from '../storage/runs/run-file.js';
import { recordsOfChain } from './chain-records.js';

describe.each([
  ['on the main thread', 100],
  ['on another thread', 8000],
])('reading runs %s', (_where, count) => {
  const keyAt = (index) => Slice.of(Buffer.from(String(index).padStart(6, '0')));
  const values = Array.from({ length: count }, (_, index) => randomBytes(index % 2000));

  async function subject() {
    const base = await writeRun(join(testDirectory(), 'base'), [
      values.map((value, index) => ({ key: keyAt(index), value: Slice.of(value), isNew: true })),
    ]);
    const delta = await writeRun(join(testDirectory(), 'delta'), [
      [{ key: keyAt(0), value: null, isNew: false }],
    ]);
    return [base, delta];
  }

  async function valuesOf(batches) {
    const read = [];
    for await (const records of batches)
      forEachRecord(records, (key, { start, end }) =>
        read.push(key.block.bytes.toString('base64', start, end - 4)),
      );
    return read;
  }

  test('gives all records, also after readers that left early', async () => {
    const runs = await subject();
    for (let left = 0; left < 3; left++) for await (const _changes of recordsOfChain(runs)) break;
    expect(await valuesOf(recordsOfChain(runs))).toEqual(
      values.slice(1).map((value) => value.toString('base64')),
    );
  });

  test('fails if a run ends early, and does not just stop', async () => {
    const runs = await subject();
    truncateSync(runs[0].path, runs[0].sizeBytes - 5);
    await expect(valuesOf(recordsOfChain(runs))).rejects.toMatchObject({ reason: 'CORRUPT_SNAPSHOT' });
  });
});
