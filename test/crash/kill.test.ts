import { test } from 'vitest';
import { Fixture } from '../server/fixture.js';
import { SEED } from '../support/form.js';
import { seededRandom } from '../support/seeded-random.js';
import { killSoon, runKillLoop } from './kill-loop.js';

test('after SIGKILL under load, a prefix of the commits is back that holds every acknowledged one', async () => {
  const [fixture, random] = [await Fixture.forTest(), seededRandom(SEED)];
  await runKillLoop(fixture, { rounds: 3, valueBytes: 100, kill: () => killSoon(fixture, random(40)) });
});
