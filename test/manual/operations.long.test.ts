// Runs the commands of docs/operations that need only ebbstore. operations.tools.test.ts runs those that need more.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { partitionOf } from '../../src/state/partitioners.js';
import { idsOf, manifestIn, peerOf, STATES, take } from '../checkpoints/support.js';
import { bytes, put, storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { serveAsWritten, shellOf } from './operations-pages.js';
import { runShell } from './run-shell.js';
import { ROOT, replaced } from './snippets.js';

const STORE = 'orders-3';
/** The server's default retention. Only the test takes checkpoints. */
const HISTORY = { retention: { keep: undefined, maxAgeMs: undefined }, intervalMs: 2 ** 30 };

/** A store whose value is "good" in a checkpoint of half an hour ago, and "bad" in the newest one. */
async function afterBadDeploy() {
  const server = await InProcessServer.start({ repository: testDirectory(), ...HISTORY });
  const { client, clock } = server;
  await client.call('Open', { store: STORE, states: STATES });
  const write = (value: string) => client.execute(STORE, put('v', 'k', value));
  const read = (store = STORE) => valueAt(client, store, 'v', 'k');
  clock.advance(1000);
  await write('good');
  const { id: goodId } = await take(client, false, STORE);
  clock.advance(30 * 60_000);
  await write('bad');
  await take(client, false, STORE);
  return { server, client, goodId, write, read };
}

test('a snapshot brings a store back, and a compaction keeps its content', async () => {
  const { server, write, read } = await afterBadDeploy();
  const [save, restore] = shellOf('checkpoints', 'Snapshots').split('\n');
  await runShell(save, server);
  await write('later');
  await runShell(restore, server);
  expect(await read()).toBe('bad');
  expect(await runShell(shellOf('disk', 'Compaction'), server)).toContain(STORE);
  expect(await read()).toBe('bad');
});

test('a store goes back by time or by id, in place or under another name', async () => {
  const { server, goodId, write, read } = await afterBadDeploy();
  await runShell(shellOf('history', 'Going back', 1), server);
  const rescue = shellOf('checkpoints', 'The server that loses a store');
  await runShell(replaced(rescue, '@14', `@${goodId}`), server);
  expect([await read('orders-3-old'), await read('orders-3-rescued'), await read()]).toEqual([
    'good',
    'good',
    'bad',
  ]);

  await runShell(shellOf('history', 'Going back'), server);
  expect(await read()).toBe('good');
  await write('bad again');
  await runShell(replaced(shellOf('history', 'Going back', 2), '@811', `@${goodId}`), server);
  expect(await read()).toBe('good');
});

test('checkpoints are verified, deleted and purged', async () => {
  const { server, client, goodId, read } = await afterBadDeploy();
  const ids = await idsOf(client, STORE);
  await runShell(shellOf('history', 'Damaged checkpoints'), server);
  expect(String(manifestIn(server.options.repository, STORE).provenId)).toBe(ids.at(-1));

  await runShell(replaced(shellOf('history', 'Deleting checkpoints by hand'), '@12', `@${goodId}`), server);
  expect(await idsOf(client, STORE)).toEqual(ids.filter((id) => id !== goodId));

  expect(await runShell(shellOf('history', 'Erased keys'), server)).toMatch(/^Purged orders-3: deleted/);
  expect((await idsOf(client, STORE)).map((id) => ids.includes(id))).toEqual([false]);
  expect(await read()).toBe('bad');
});

test('a server with an empty disk gets its stores back', async () => {
  const { server } = await afterBadDeploy();
  await server.stop();
  const next = await peerOf(server);
  expect(await runShell(shellOf('deployment', 'After a lost disk'), next)).toContain('not on this server');
  expect(await valueAt(next.client, STORE, 'v', 'k')).toBe('bad');
});

test('three stores are rescaled to eight', async () => {
  const server = await InProcessServer.start({ repository: testDirectory() });
  const { client } = server;
  const keys = Array.from({ length: 20 }, (_, index) => `key-${index}`);
  const storeOf = (key: string, count: number) => `orders-${partitionOf(bytes(key), 'murmur2', count)}`;
  for (const index of [0, 1, 2]) await client.call('Open', { store: `orders-${index}`, states: STATES });
  for (const key of keys) await client.execute(storeOf(key, 3), put('v', key, key));
  await runShell(shellOf('checkpoints', 'Rescaling'), server);
  expect(await Promise.all(keys.map((key) => valueAt(client, storeOf(key, 8), 'v', key)))).toEqual(keys);
});

test('a migrated store is sound, and its snapshot has the format that 0.1.0 reads', async () => {
  const server = await InProcessServer.start();
  await server.stop();
  cpSync(join(ROOT, 'test/formats/v1/data'), server.dataDirectory, { recursive: true });
  await server.start();
  expect(await runShell(shellOf('upgrading', 'The steps', 1), server)).toContain('s: sound');

  await runShell(shellOf('upgrading', 'The steps'), server);
  const snapshot = readFileSync(join(server.directory, 'before-upgrade', 's.ebb'));
  expect(snapshot.readUInt32BE('EBBSNAP\n'.length)).toBe(1);
  const empty = await InProcessServer.start({}, server.clock);
  await runShell(shellOf('upgrading', 'Going back'), { address: empty.address, directory: server.directory });
  expect(await storeContents(empty.client, 's')).toEqual(await storeContents(server.client, 's'));
});

test('a server that requires its repository starts only after `checkpoints init`', async () => {
  const directory = testDirectory();
  const local = (code: string) => code.replaceAll('/mnt', directory);
  const [init, serve] = local(shellOf('repository', 'The first start')).split('\n');
  await expect(serveAsWritten(serve, directory)).rejects.toThrow('checkpoints init');
  await runShell(init, { address: '', directory });
  const server = await serveAsWritten(serve, directory);
  expect(await runShell('ebbstore checkpoints list --json', server)).toMatch(/^\[\]/);
});
