import { expect, test } from 'vitest';
import { reasonOf } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { checkUnderFaults } from './faults.js';
import { atStep, outage } from './support.js';

test('whichever repository call fails, each listed checkpoint is exactly the state that it was taken from', async () => {
  const root = testDirectory();
  const server = await InProcessServer.start({ repository: root });
  const withFault = async (step: number, job: () => Promise<unknown>): Promise<boolean> => {
    const hit = atStep(server, step, outage);
    expect(['no failure', 'REPOSITORY_UNAVAILABLE']).toContain(await reasonOf(job()));
    server.repository.intercept = async () => {};
    return hit.reached;
  };
  await checkUnderFaults({ root, client: () => server.client, withFault }, 7, 6);
});
