import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Deferred } from '../../src/base/concurrency/deferred.js';
import { fallSilent, outage, peerOf, STATES, take } from '../checkpoints/support.js';
import { put, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { commandsFor } from './support.js';

const STORES = ['orders-0', 'orders-1', 'orders.1', 'users'];

async function writeAll({ client }: InProcessServer, value: string): Promise<void> {
  for (const store of STORES) await client.execute(store, put('v', 'k', value));
}

function valuesIn({ client }: InProcessServer, stores = STORES) {
  return Promise.all(stores.map((store) => valueAt(client, store, 'v', 'k')));
}

/** A server whose stores each hold `good`, in a checkpoint too. */
async function serverWithStores() {
  const server = await InProcessServer.start({ repository: testDirectory(), intervalMs: 2 ** 30 });
  for (const store of STORES) await server.client.call('Open', { store, states: STATES });
  await writeAll(server, 'good');
  for (const store of STORES) await take(server.client, false, store);
  return server;
}

async function afterLostDisk() {
  const lost = await serverWithStores();
  await lost.client.call('DropStore', { store: 'orders.1' });
  await lost.stop();
  return peerOf(lost);
}

const namesIn = (rows) => rows.map(({ store }) => store);

test('take covers a pattern or all stores, and goes on after one fails', async () => {
  const server = await serverWithStores();
  const { run, json } = commandsFor(server);
  expect(namesIn(await json('checkpoints', 'take', 'orders-*'))).toEqual(['orders-0', 'orders-1']);
  expect(namesIn(await json('checkpoints', 'take', '?rders.*'))).toEqual(['orders.1']);
  expect(await json('checkpoints', 'take', 'users')).toMatchObject({ store: 'users' });
  for (const [code, ...args] of [[3, 'x(*'], [2], [2, 'users', '--all']])
    expect(await run('checkpoints', 'take', ...args)).toMatchObject({ code, stdout: '' });

  server.repository.intercept = async (_call, name) => {
    if (name.includes('orders-1')) await outage();
  };
  const { code, stdout, stderr } = await run('checkpoints', 'take', '--all', '--savepoint');
  expect(stdout).toMatch(/^Took orders-0@\d+ .*\nTook orders.1@\d+ .*\nTook users@\d+ .*\n$/);
  expect(stderr).toMatch(/^error: orders-1: .*UNAVAILABLE\)\nerror: 1 of 4 stores failed: orders-1\n$/);
  expect(code).toBe(4);
  expect(JSON.parse((await run('checkpoints', 'take', 'orders-?', '--json')).stdout)).toMatchObject([
    { store: 'orders-0', savepoint: false },
    { store: 'orders-1', reason: 'REPOSITORY_UNAVAILABLE', error: expect.stringContaining('took it down') },
  ]);
});

test('snapshot saves each store to a directory, and writes over no other file', async () => {
  const server = await serverWithStores();
  const { run } = commandsFor(server);
  const directory = join(testDirectory(), 'backup');
  expect(await run('snapshot', '--all', directory)).toMatchObject({ code: 0, stderr: '' });
  expect(readdirSync(directory).sort()).toEqual(STORES.map((store) => `${store}.ebb`));

  await writeAll(server, 'newer');
  writeFileSync(join(directory, 'orders-0.ebb'), 'notes');
  expect(await run('snapshot', 'orders-*', directory)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('1 of 2 stores failed: orders-0'),
  });
  for (const store of ['orders-1', 'users'])
    await run('restore', `${store}-copy`, join(directory, `${store}.ebb`));
  expect(await valuesIn(server, ['orders-1-copy', 'users-copy'])).toEqual(['newer', 'good']);
  for (const args of [['--all'], ['--all', '-'], ['users'], ['--all', join(directory, 'users.ebb')]])
    expect(await run('snapshot', ...args)).toMatchObject({ code: 2 });
});

test('restore takes all stores back to one time, and names one that is too young', async () => {
  const server = await serverWithStores();
  const { run } = commandsFor(server);
  server.clock.advance(30 * 60_000);
  await writeAll(server, 'bad');
  await server.client.call('Open', { store: 'new', states: STATES });
  await run('checkpoints', 'take', '--all');
  const back = ['checkpoints', 'restore', '--at', '20m ago'];
  for (const args of [['--all'], ['orders-*', 'users', '--replace'], ['*', '--position', 't=1', '--replace']])
    expect(await run(...back, ...args)).toMatchObject({ code: 2 });

  expect(await run(...back, 'orders-*', '--replace')).toMatchObject({ code: 0 });
  expect(await valuesIn(server)).toEqual(['good', 'good', 'bad', 'bad']);
  expect(await run(...back, '--all', '--replace')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('1 of 5 stores failed: new'),
  });
  expect(await valuesIn(server)).toEqual(['good', 'good', 'good', 'good']);
});

test('--all leaves the stores of other servers alone, and those that have moved to one', async () => {
  const server = await serverWithStores();
  const peer = await peerOf(server);
  fallSilent(server);
  for (const store of ['users', 'theirs']) await peer.client.call('Open', { store, states: STATES });
  server.repository.intercept = async () => {};
  await expect(take(server.client, false, 'users')).rejects.toThrow();

  const { json } = commandsFor(server);
  for (const command of [['take'], ['restore', '--replace']])
    expect(namesIn(await json('checkpoints', ...command, '--all'))).toEqual(STORES.slice(0, 3));
  for (const store of ['users', 'theirs']) await take(peer.client, false, store);
});

test('after a lost disk, stores shows what the repository holds, and its advice brings that back', async () => {
  const server = await afterLostDisk();
  const { run, json } = commandsFor(server);
  const { stdout } = await run('stores');
  expect(stdout).toMatch(
    /^No stores on this server.\n\nIn the repository.*\nSTORE.*\norders-0 +orders-0@\d +2023-/,
  );
  expect(stdout).not.toContain('orders.1');
  expect(await json('stores')).toEqual([]);
  expect(namesIn(await json('stores', '--missing'))).toEqual(['orders-0', 'orders-1', 'users']);
  expect((await run('checkpoints', 'restore', 'users')).stderr).toMatch(
    /not on this server, but the repository holds it.*STORE_EXISTS/,
  );

  await server.client.call('Open', { store: 'users', states: STATES });
  await server.client.execute('users', put('v', 'k', 'newer'));
  const advice = /ebbstore (.*)\n$/.exec(stdout)[1].split(' ');
  expect(namesIn(await json(...advice))).toEqual(['orders-0', 'orders-1']);
  expect(await valuesIn(server, ['orders-0', 'orders-1', 'users'])).toEqual(['good', 'good', 'newer']);
  expect((await run('stores')).stdout).not.toContain('repository');
});

test('--missing spares a store that comes back while it runs', async () => {
  const server = await afterLostDisk();
  server.repository.intercept = async (call, name, when) => {
    if (call !== 'upload' || !name.includes('orders-0') || when !== 'before') return;
    await server.client.call('Open', { store: 'users', states: STATES });
    await server.client.execute('users', put('v', 'k', 'newer'));
  };
  const restored = await commandsFor(server).json('checkpoints', 'restore', '--all', '--missing');
  expect(restored.at(-1)).toEqual({ store: 'users', skipped: true });
  expect(await valuesIn(server, ['users'])).toEqual(['newer']);
});

test('on an empty server, --all restores every store whose manifest is sound', async () => {
  const server = await afterLostDisk();
  const { run, json } = commandsFor(server);
  for (const name of ['orders-0', 'a note'])
    writeFileSync(join(server.options.repository, 'heads', `${name}.json`), '{');
  expect(await json('stores', '--missing')).toMatchObject([
    { store: 'orders-0', problem: 'CORRUPT_SNAPSHOT' },
    {},
    {},
  ]);
  expect(await run('checkpoints', 'restore', '--all', '--replace')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('1 of 3 stores failed: orders-0'),
  });
  expect(await valuesIn(server, ['orders-1', 'users'])).toEqual(['good', 'good']);
});

test('stores answers while the repository fails or hangs', async () => {
  const server = await serverWithStores();
  const { run, json } = commandsFor(server);
  server.repository.intercept = outage;
  expect(await run('stores')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/users.*UNAVAILABLE/s),
  });
  expect(await run('stores', '--missing')).toMatchObject({ code: 4 });

  const back = new Deferred();
  server.repository.intercept = () => back.promise;
  const [shown, rows] = await Promise.all([run('stores'), json('stores')]).finally(() => back.resolve());
  expect(shown).toMatchObject({ code: 0, stdout: expect.stringMatching(/users.*did not answer within 2s/s) });
  expect(namesIn(rows)).toEqual(STORES);
});
