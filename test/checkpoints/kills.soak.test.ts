import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { areDeltasStale } from '../../src/checkpoint/chain-policy.js';
import { RawClient } from '../support/raw-client.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { checkMergesUnderFaults, checkUnderFaults } from './faults.js';
import { filesIn, listedIn, manifestIn } from './support.js';

async function killedTarget() {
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
  const isKilled = () => existsSync(stepFile) && Number(readFileSync(stepFile, 'utf8')) < 0;
  return { root, client: () => client, withFault, isKilled };
}

test('wherever the server is killed, each listed checkpoint is exactly the state that it was taken from', async () => {
  await checkUnderFaults(await killedTarget(), 11, 4);
});

test('the same holds while it merges and thins', async () => {
  const target = await killedTarget();
  const { root, isKilled } = target;
  const isMerged = () =>
    !areDeltasStale(manifestIn(root).checkpoints.at(-1).files) &&
    filesIn(root).length === listedIn(root).length;
  const settle = () => expect.poll(() => isKilled() || isMerged(), { timeout: 60_000 }).toBe(true);
  await checkMergesUnderFaults(target, settle, 12);
});
