// lmdb has its own code for free pages, and an expiry index strains it: batches leave one end and join the other.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { PART, testDirectory, testFile } from '../../../test/support/storage.js';
import { MIB } from '../../base/limits.js';
import { firstPairs, withPrefix } from '../key-value.js';
import { checkDataFile } from './data-file-check.js';

const ROUNDS = 1000;

test('queues that are consumed in batches stay exact, and their file levels off', async () => {
  const directory = testDirectory();
  const file = testFile(directory, 'bulk');
  const random = seededRandom(321);
  const queues = Array.from({ length: 8 }, (_, index) => ({ prefix: PART + index, head: 0, tail: 0 }));
  const keyOf = ({ prefix }, number) => prefix + String(number).padStart(10, '0');
  const recordOf = (number) => Buffer.alloc(number % 97 ? number % 200 : 5000 + (number % 30_000), number);
  let pin: ReturnType<typeof file.pin> | undefined;
  let writtenBytes = 0;

  for (let round = 0; round < ROUNDS; round++) {
    const queue = queues[random(queues.length)];
    const length = queue.tail - queue.head;
    const batch = length > 8000 || random(10) === 0 ? length : random(2000);
    const taken = firstPairs(file, withPrefix(queue.prefix), batch + 1);
    expect(taken).toHaveLength(Math.min(length, batch + 1));
    const isNext = ([key, value]) =>
      key === keyOf(queue, queue.head) && value.asBuffer().equals(recordOf(queue.head++));
    expect(taken.every(isNext)).toBe(true);
    const added = Array.from({ length: random(4000) }, () => [
      keyOf(queue, queue.tail),
      recordOf(queue.tail++),
    ]);
    writtenBytes += added.reduce((sum, [, value]) => sum + value.length, 0);
    await file.write([...taken.map(([key]) => [key, null]), ...added]);
    if (round % 50 === 0) pin = file.pin(() => new Error('released'));
    if (round % 50 === 10) pin?.release();
    if (round % 10 === 0) await checkDataFile(directory);
  }
  expect(writtenBytes).toBeGreaterThan(500 * MIB);
  expect(statSync(join(directory, 'data.mdb')).size).toBeLessThan(writtenBytes / 4);
});
