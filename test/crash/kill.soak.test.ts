import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Fixture } from '../server/fixture.js';
import { SEED } from '../support/form.js';
import { seededRandom } from '../support/seeded-random.js';
import { killSoon, runKillLoop } from './kill-loop.js';

const ROUNDS = 16;

/** A store has two journal files only from the start of a flush to its end. */
function isFlushing(dataDirectory: string): boolean {
  const stores = join(dataDirectory, 'stores');
  return readdirSync(stores).some(
    (store) => readdirSync(join(stores, store)).filter((name) => name.startsWith('journal')).length > 1,
  );
}

test(`${ROUNDS} SIGKILLs, half of them as a full write buffer is flushed, lose nothing`, {
  timeout: ROUNDS * 60_000,
}, async () => {
  const [fixture, random] = [await Fixture.forTest(), seededRandom(SEED)];
  const kill = async (round) => {
    const isDue = () => round % 2 === 0 || isFlushing(fixture.server.dataDirectory);
    await expect.poll(isDue, { interval: 2, timeout: 50_000 }).toBe(true);
    await killSoon(fixture, random(40));
  };
  await runKillLoop(fixture, { rounds: ROUNDS, valueBytes: 48 * 1024, kill });
});
