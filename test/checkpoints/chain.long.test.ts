import { expect, test } from 'vitest';
import { storeContents } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { Workload } from '../support/workload.js';
import { checkpointContents, manifestIn, mergesOf, take } from './support.js';

test.each([1, 2])('each checkpoint of a chain is exactly the store at its time (seed %i)', async (seed) => {
  const repository = testDirectory();
  const { client, host } = await InProcessServer.start({ repository });
  const workload = new Workload('s', seed);
  await workload.open(client);
  const chainLengths = [];
  for (let round = 0; round < 35; round++) {
    for (let step = workload.random(3); step >= 0; step--) await workload.step(client);
    const { id } = await take(client);
    await mergesOf(host);
    expect(await checkpointContents(repository, id)).toEqual(await storeContents(client, 's'));
    chainLengths.push(manifestIn(repository).checkpoints.at(-1).files.length);
  }
  // It was merged once the chain had grown long.
  expect(Math.max(...chainLengths)).toBe(32);
  expect(chainLengths.at(-1)).toBeLessThan(8);

  await client.call('RestoreCheckpoint', { target: { store: 'chain' }, sources: [{ store: 's' }] });
  expect(await storeContents(client, 'chain')).toEqual(await storeContents(client, 's'));
  expect((await client.call('Verify', { store: 'chain' })).problems).toEqual([]);
});
