import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { testDirectory } from '../../../test/support/storage.js';
import { checkDataFile } from './data-file-check.js';
import { LmdbFile } from './lmdb-file.js';
import { TreeBuilder } from './tree-builder.js';

const EVERYTHING = { from: '\x01', to: '\xff' };

async function built(runs: [string, Buffer][][]): Promise<string> {
  const directory = testDirectory();
  await new LmdbFile(directory, 'bulk').close();
  const builder = await TreeBuilder.open(directory);
  for (const [run, records] of runs.map((records) => [builder.addRun(), records] as const).reverse()) {
    for (const [key, value] of records) {
      const valueAt = run.add(Buffer.from(key, 'latin1'), key.length, value.length);
      run.target.set(value, valueAt);
      await builder.spill(8192);
    }
  }
  await builder.finish();
  return directory;
}

test('LMDB reads a built tree of any shape, and goes on changing it', async () => {
  const shape = fc.record({
    counts: fc.array(fc.oneof(fc.nat(3), fc.nat(700)), { minLength: 1, maxLength: 3 }),
    maxKeyBytes: fc.constantFrom(8, 60, 400),
    maxValueBytes: fc.constantFrom(0, 130, 1500),
    seed: fc.nat(),
  });
  await fc.assert(
    fc.asyncProperty(shape, async ({ counts, maxKeyBytes, maxValueBytes, seed }) => {
      const random = seededRandom(seed);
      const runs = counts.map((count, run) =>
        Array.from({ length: count }, (_, index): [string, Buffer] => [
          `${run}${String(index).padStart(5, '0')}`.padEnd(
            maxKeyBytes - random(2) * random(maxKeyBytes),
            '\xfe',
          ),
          Buffer.alloc(random(maxValueBytes + 1), index),
        ]),
      );
      const directory = await built(runs);
      await checkDataFile(directory);
      const model = new Map(runs.flat());
      const file = new LmdbFile(directory, 'bulk');
      const text = (pairs) =>
        [...pairs]
          .map(([key, value]) => key + value.toString('latin1'))
          .sort()
          .join();
      try {
        for (let round = 0; round < 3; round++) {
          expect(text(file.range(EVERYTHING))).toBe(text(model));
          expect([...model].filter(([key, value]) => !file.get(key)?.equals(value))).toEqual([]);
          const writes = [...model.keys()]
            .filter(() => random(3) > 0)
            .map((key) => (random(4) ? [key, null] : [`${key}+`, Buffer.alloc(random(3000))]));
          await file.write(writes);
          for (const [key, value] of writes) value ? model.set(key, value) : model.delete(key);
        }
      } finally {
        await file.close();
      }
      await checkDataFile(directory);
    }),
    { seed: 2, numRuns: 40 },
  );
});

test('however many leaves there are, no branch is left with one child', async () => {
  for (let leaves = 1; leaves <= 24; leaves++) {
    const records = Array.from({ length: 2 * leaves }, (_, index) => [
      `k${1000 + index}`.padEnd(400),
      Buffer.alloc(1500),
    ]);
    const file = new LmdbFile(await built([records]));
    // LMDB asserts during a search that each branch has at least two children.
    expect(records.filter(([key]) => file.get(key))).toHaveLength(records.length);
    await file.close();
  }
});

test('a key that is out of order, repeated or too large is left to the caller', async () => {
  const directory = testDirectory();
  await new LmdbFile(directory, 'bulk').close();
  const builder = await TreeBuilder.open(directory);
  const run = builder.addRun();
  const isTaken = (key: string, valueBytes = 0) => run.add(Buffer.from(key), key.length, valueBytes) >= 0;
  expect(['bb', 'bb', 'b', 'ba', 'bbb', 'c'.repeat(401), 'c'].map((key) => isTaken(key))).toEqual([
    true,
    false,
    false,
    false,
    true,
    false,
    true,
  ]);
  expect(isTaken('d', 1900)).toBe(false);
  await builder.close();
});
