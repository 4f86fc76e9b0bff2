import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Shim } from '../crash/shim.js';
import { storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { ManualClock } from '../support/manual-clock.js';

const FIXTURE = join(import.meta.dirname, 'v1', 'data');

test('a kill at any write, sync, rename or removal of a migration loses nothing', {
  timeout: 300_000,
}, async () => {
  const shim = new Shim();
  const { server } = await shim.startServer();
  const next = await InProcessServer.start({}, new ManualClock(Date.now()));
  const startNextOn = async (directory) => {
    await next.stop();
    rmSync(next.dataDirectory, { recursive: true });
    cpSync(directory, next.dataDirectory, { recursive: true });
    await next.start();
    expect((await next.client.call('Verify', { store: 's' })).problems).toEqual([]);
    return storeContents(next.client, 's');
  };
  const expected = await startNextOn(FIXTURE);
  expect(await valueAt(next.client, 's', 'value', 'journal')).toBe('only here');
  expect(next.logs.map(({ msg }) => msg)).toContain('Migrated a store');

  let nth = 1;
  for (; ; nth++) {
    await server.stop('SIGKILL');
    rmSync(server.dataDirectory, { recursive: true });
    cpSync(FIXTURE, server.dataDirectory, { recursive: true });
    shim.arm('SIGKILL', nth);
    await server.start().catch((error) => expect(error.message).toContain('exited with null'));
    if (!shim.disarm()) break;
    expect(await startNextOn(server.dataDirectory), `call ${nth}`).toEqual(expected);
    expect(readdirSync(join(next.dataDirectory, 'stores'))).toHaveLength(1);
  }
  expect(nth).toBeGreaterThan(15);
  expect(JSON.parse(readFileSync(join(server.dataDirectory, 'ebbstore.json'), 'utf8'))).toEqual({
    version: 2,
  });
});
