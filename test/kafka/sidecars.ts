import { rmSync } from 'node:fs';
import { connect } from '@ebbstore/client';
import { afterAll, type TestContext } from 'vitest';
import { TestServer, temporaryDirectory } from '../support/server.js';

const repository = temporaryDirectory();
const args = ['--checkpoints', `file:${repository}`];

/** Two sidecars on one repository, which all tests of a file share. */
export const [here, there] = await Promise.all([TestServer.start({ args }), TestServer.start({ args })]);
export const client = connect(here.address);

afterAll(async () => {
  await client.close();
  await Promise.all([here.dispose(), there.dispose()]);
  rmSync(repository, { recursive: true, force: true });
});

/** One that a test may pause or destroy. By default it is on the same repository. */
export async function ownSidecar({ onTestFinished }: TestContext, options = { args }): Promise<TestServer> {
  const sidecar = await TestServer.start(options);
  onTestFinished(() => sidecar.dispose());
  return sidecar;
}

/** As docs/guides/kafka.md tells an operator to. */
export async function movePosition(store: string, offset: number): Promise<void> {
  const owner = await client.own(store, {});
  await owner.transaction(() => owner.setPosition('in', offset, { expected: owner.positions.get('in') }));
  await owner.release();
}
