import { expect, test } from 'vitest';
import { reasonOf } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { checkMergesUnderFaults, checkUnderFaults } from './faults.js';
import { atStep, mergesOf, outage } from './support.js';

async function failingTarget(options = {}) {
  const root = testDirectory();
  const server = await InProcessServer.start({ repository: root, ...options });
  const withFault = async (step: number, job: () => Promise<unknown>): Promise<boolean> => {
    const hit = atStep(server, step, outage);
    expect(['no failure', 'REPOSITORY_UNAVAILABLE']).toContain(await reasonOf(job()));
    server.repository.intercept = async () => {};
    return hit.reached;
  };
  return { server, root, client: () => server.client, withFault };
}

test('whichever repository call fails, each listed checkpoint is exactly the state that it was taken from', async () => {
  await checkUnderFaults(await failingTarget(), 7, 6);
});

test('the same holds for the calls of merging and thinning', async () => {
  const target = await failingTarget({
    intervalMs: 86_400_000,
    retention: { keep: undefined, maxAgeMs: undefined },
  });
  const settle = async () => {
    await mergesOf(target.server.host);
    target.server.clock.advance(61_000);
  };
  await checkMergesUnderFaults(target, settle, 8);
});
