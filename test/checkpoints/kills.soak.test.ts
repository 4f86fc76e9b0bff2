import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { RawClient } from '../support/raw-client.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { checkUnderFaults } from './faults.js';

test('wherever the server is killed, each listed checkpoint is exactly the state that it was taken from', async () => {
  const root = testDirectory();
  const stepFile = join(testDirectory(), 'step');
  const server = await TestServer.start({
    args: ['--checkpoints', `file:${root}`, '--checkpoint-interval', '1d'],
    env: {
      KILL_STEP_FILE: stepFile,
      NODE_OPTIONS: `--import=${new URL('kill-at-step.mjs', import.meta.url)}`,
    },
  });
  let client = new RawClient(server.address);
  onTestFinished(() => {
    client.close();
    return server.dispose();
  });

  const withFault = async (step: number, job: () => Promise<unknown>): Promise<boolean> => {
    writeFileSync(stepFile, String(step));
    const [outcome] = await Promise.allSettled([job()]);
    const isKilled = Number(readFileSync(stepFile, 'utf8')) < 0;
    rmSync(stepFile);
    if (!isKilled && outcome.status === 'rejected') throw outcome.reason;
    if (!isKilled) return false;
    client.close();
    await server.restart('SIGKILL');
    client = new RawClient(server.address);
    // Open waits until the server has looked at the manifest, so that this is not among the next job's steps.
    await client.call('Open', { store: 's' });
    return true;
  };
  await checkUnderFaults({ root, client: () => client, withFault }, 11, 4);
});
