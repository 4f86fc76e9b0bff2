import { closeSync, openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkpointContents } from '../checkpoints/support.js';
import { put, reasonOf, storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';

const states = [{ name: 'v', value: {} }];

/** Turns each `balance=10500` in the store's data file into `balance=90500`. */
function flipBalance({ dataDirectory }, store: string): void {
  const stores = join(dataDirectory, 'stores');
  const path = join(
    stores,
    readdirSync(stores).find((name) => name.startsWith(store)),
    'data.mdb',
  );
  const bytes = readFileSync(path);
  const file = openSync(path, 'r+');
  expect(bytes.includes('balance=1')).toBe(true);
  for (let at = bytes.indexOf('balance=1'); at >= 0; at = bytes.indexOf('balance=1', at + 1))
    writeSync(file, '9', at + 'balance='.length);
  closeSync(file);
}

test.each([
  ['a get', ({ client }) => valueAt(client, 'bank', 'v', 'alice')],
  ['a scan', ({ client }) => client.call('Scan', { store: 'bank', state: 'v' })],
  ['Verify', ({ client }) => client.call('Verify', { store: 'bank' })],
  ['a snapshot', ({ client }) => client.snapshot('bank')],
  ['a savepoint', ({ client }) => client.call('TakeCheckpoint', { store: 'bank', savepoint: true })],
  ["a purge's full checkpoint", ({ client }) => client.call('PurgeCheckpoints', { store: 'bank' })],
  ['a compaction', ({ client }) => client.call('Compact', { store: 'bank' })],
  ['a restart', (server) => server.restart().then(() => valueAt(server.client, 'bank', 'v', 'bob'))],
])('%s finds a bit that flipped under a running server, which spreads nowhere', async (_what, meet) => {
  const repository = testDirectory();
  const server = await InProcessServer.start({ repository });
  for (const store of ['bank', 'other']) {
    await server.client.call('Open', { store, states });
    await server.client.execute(store, put('v', 'alice', 'balance=10500'));
  }
  const sound = await server.client.snapshot('bank');
  await server.restart();
  await server.client.execute('bank', put('v', 'bob', 'new'));
  flipBalance(server, 'bank');

  expect(await reasonOf(meet(server))).toBe('CORRUPT_STORE');
  expect(await valueAt(server.client, 'other', 'v', 'alice')).toBe('balance=10500');
  expect(await reasonOf(valueAt(server.client, 'bank', 'v', 'alice'))).toBe('CORRUPT_STORE');
  expect(JSON.stringify(await checkpointContents(repository, '', 'bank'))).toContain('balance=10500');

  await server.client.restore({ store: 'bank', replace: true }, sound);
  expect(JSON.stringify(await storeContents(server.client, 'bank'))).toContain('balance=10500');
});
