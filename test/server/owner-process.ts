import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import type { Fixture } from './fixture.js';

const OWNER = `
  const { RawClient } = await import(${JSON.stringify(new URL('../support/raw-client.ts', import.meta.url))});
  const [address, store] = process.argv.slice(1);
  const owner = await new RawClient(address).own({ claim: { store } });
  await owner.run({ state: 'value', key: Buffer.from('k'), put: { value: Buffer.from('open') } });
  console.log('in a transaction');`;

/** Another process, which owns the store and has written `k` without committing. */
export async function ownerInProcess(
  { server }: Fixture,
  store: string,
  onFinished = onTestFinished,
): Promise<ChildProcess> {
  const args = ['--import', 'tsx', '--input-type=module', '--eval', OWNER, server.address, store];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  onFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return child;
}

export async function untilUnowned({ client }: Fixture, store: string): Promise<void> {
  const isOwned = async () => (await client.call('DescribeStore', { store })).owned;
  await expect.poll(isOwned, { timeout: 50_000, interval: 20 }).toBeFalsy();
}
