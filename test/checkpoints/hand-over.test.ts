import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bytes, put, reasonOf, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { fallSilent, idsOf, outage, peerOf, STATES, serverWithStore, take } from './support.js';

const DAY_MS = 24 * 3_600_000;
const claim = { store: 's', states: STATES };
const commit = (owner, value: string, offset: number) =>
  owner.run(put('v', 'k', value), { setPosition: { source: 't', offset } }, { commit: {} });
const offsetOf = (owner) => owner.claim.positions[0]?.offset;
const asideOf = (server) => readdirSync(join(server.dataDirectory, 'aside'));

async function twoServers() {
  const a = await serverWithStore();
  return [a, await peerOf(a)];
}

test('a store moves with all its commits when its owner leaves in good order, there and back', async () => {
  const [a, b] = await twoServers();
  const first = await a.client.own({ claim });
  await commit(first, 'on a', 1);
  await first.finish();

  const second = await b.client.own({ claim });
  expect([offsetOf(second), await valueAt(b.client, 's', 'v', 'k')]).toEqual(['1', 'on a']);
  await commit(second, 'on b', 2);
  await second.finish();

  const third = await a.client.own({ claim });
  expect([offsetOf(third), await valueAt(a.client, 's', 'v', 'k')]).toEqual(['2', 'on b']);
  expect([first, second, third].map(({ claim }) => Number(claim.epoch))).toEqual([2, 3, 4]);

  expect(asideOf(a)).toHaveLength(1);
  a.clock.advance(DAY_MS - 1);
  await third.finish();
  expect(asideOf(a)).toHaveLength(1);
  await expect.poll(() => void a.clock.advance(600_000) ?? asideOf(a)).toEqual([]);
});

test('a deposed server publishes nothing, and refuses writes once it knows, over a restart too', async () => {
  const [a, b] = await twoServers();
  const zombie = await a.client.own({ claim });
  await commit(zombie, 'published', 1);
  await take(a.client);
  await commit(zombie, 'not published', 2);

  expect(offsetOf(await b.client.own({ claim }))).toBe('1');
  expect(await reasonOf(take(a.client))).toBe('FENCED');
  expect(await reasonOf(zombie.next())).toBe('FENCED');
  expect(await idsOf(b.client)).toEqual(['1']);
  await a.restart();
  expect(await reasonOf(a.client.execute('s', put('v', 'k', 'x')))).toBe('FENCED');
  expect(await reasonOf(a.client.call('DropState', { store: 's', state: 'v' }))).toBe('FENCED');
  expect(await reasonOf(a.client.call('Open', claim))).toBe('STORE_OWNED');
});

test('a copy that nobody has published over keeps its unpublished commits when it is claimed back', async () => {
  const [a, b] = await twoServers();
  const first = await a.client.own({ claim });
  await take(a.client);
  await commit(first, 'only on a', 1);
  const second = await b.client.own({ claim });
  expect(offsetOf(second)).toBeUndefined();

  expect(offsetOf(await a.client.own({ claim }))).toBe('1');
  expect(await reasonOf(second.finish())).toBe('FENCED');
  expect(asideOf(a)).toEqual([]);
});

test('an owner resumes on a server that lost its disk, but not after another has claimed elsewhere', async () => {
  const [a, b] = await twoServers();
  const mine = { claim, ownerId: bytes('me') };
  await commit(await a.client.own(mine), 'x', 1);
  await a.stop();
  rmSync(a.dataDirectory, { recursive: true });
  await a.start();
  expect(offsetOf(await a.client.own({ ...mine, resume: true }))).toBe('1');

  const other = await b.client.own({ claim, ownerId: bytes('other') });
  expect(await reasonOf(a.client.own({ ...mine, resume: true }))).toBe('FENCED');
  await other.finish();
});

test('Open brings a store that was never claimed, and creates nothing for one that was', async () => {
  const [a, b] = await twoServers();
  await a.client.execute('s', put('v', 'k', '1'));
  await take(a.client);
  fallSilent(a);
  expect(await b.client.call('Open', claim)).toMatchObject({ created: false });
  expect(await valueAt(b.client, 's', 'v', 'k')).toBe('1');
  expect(await reasonOf(take(a.client))).toBe('FENCED');
  expect(await reasonOf(a.client.execute('s', put('v', 'k', '2')))).toBe('FENCED');

  a.repository.intercept = async () => {};
  await (await a.client.own({ claim: { store: 'owned' } })).finish();
  expect(await reasonOf(b.client.call('Open', { store: 'owned' }))).toBe('STORE_OWNED');
  expect((await b.client.call('ListStores')).stores).toEqual(['s']);
});

test('a claim that cannot succeed disturbs nobody', async () => {
  const [a, b] = await twoServers();
  await take(a.client);
  expect(await reasonOf(b.client.own({ claim: { store: 's', states: [{ name: 'v', map: {} }] } }))).toBe(
    'DESCRIPTOR_MISMATCH',
  );
  expect(await reasonOf(b.client.restore({ store: 's' }, await a.client.snapshot('s')))).toBe('STORE_EXISTS');
  expect(await take(a.client)).toMatchObject({ id: '2' });
});

test('a store that was dropped elsewhere starts empty, even where an old copy lies', async () => {
  const [a, b] = await twoServers();
  const owner = await a.client.own({ claim });
  await commit(owner, 'x', 1);
  await owner.finish();
  await (await b.client.own({ claim })).finish();
  await b.client.call('DropStore', { store: 's' });
  expect(offsetOf(await a.client.own({ claim }))).toBeUndefined();
  expect(await valueAt(a.client, 's', 'v', 'k')).toBeUndefined();
});

test("dropping a copy that has moved away, or deleting the holder's checkpoint, takes nothing from the holder", async () => {
  const [a, b] = await twoServers();
  await take(a.client);
  fallSilent(a);
  await b.client.call('Open', claim);
  expect(await reasonOf(a.client.call('DeleteCheckpoint', { checkpoint: { store: 's', id: '1' } }))).toBe(
    'FENCED',
  );
  await a.client.call('DropStore', { store: 's' });
  expect(await take(b.client)).toMatchObject({ id: '2', current: true });
});

test('a superseded copy leaves the old server after a day', async () => {
  const [a, b] = await twoServers();
  await take(a.client);
  fallSilent(a);
  await b.client.call('Open', claim);
  await take(b.client);
  expect(await reasonOf(take(a.client))).toBe('FENCED');
  const deposedAtMs = a.clock.nowMs();
  await expect
    .poll(async () => void a.clock.advance(DAY_MS / 8) ?? (await a.client.call('ListStores')).stores, {
      interval: 10,
      timeout: 10_000,
    })
    .toEqual([]);
  expect(a.clock.nowMs() - deposedAtMs).toBeGreaterThanOrEqual(DAY_MS);
});

test('a store from before the repository is taken in, and one of another lineage is never overwritten', async () => {
  const servers = [await InProcessServer.start(), await InProcessServer.start()];
  const repository = testDirectory();
  for (const [index, server] of servers.entries()) {
    await server.client.call('Open', claim);
    await server.client.execute('s', put('v', 'k', `${index}`));
    await server.restart({ repository });
    if (index === 0) await take(server.client);
  }
  const { client } = servers[1];
  const restoring = () =>
    client.call('RestoreCheckpoint', { target: { store: 's', replace: true }, sources: [{ store: 's' }] });
  for (const call of [
    () => client.call('Open', claim),
    () => client.own({ claim }),
    () => take(client),
    restoring,
  ]) {
    expect(await reasonOf(call())).toBe('STORE_UNRELATED');
  }
  expect(await valueAt(client, 's', 'v', 'k')).toBe('1');
  await client.call('DropStore', { store: 's' });
  await servers[0].stop();
  await client.call('Open', claim);
  expect(await valueAt(client, 's', 'v', 'k')).toBe('0');
});

test('a disk that was rolled back does not publish over its own later checkpoint', async () => {
  const server = await serverWithStore();
  const backup = testDirectory();
  await server.stop();
  cpSync(server.dataDirectory, backup, { recursive: true });
  await server.start();
  await server.client.execute('s', put('v', 'k', 'later'));
  await server.stop();
  rmSync(server.dataDirectory, { recursive: true });
  cpSync(backup, server.dataDirectory, { recursive: true });
  await server.start();
  await server.client.call('Open', claim);
  expect(await valueAt(server.client, 's', 'v', 'k')).toBe('later');
});

test('an owner hears if the checkpoint at its leaving fails', async () => {
  const { client, repository } = await serverWithStore();
  const owner = await client.own({ claim });
  repository.intercept = outage;
  expect(await reasonOf(owner.finish())).toBe('REPOSITORY_UNAVAILABLE');
});

test('a swap that wins but is told that it lost counts once', async () => {
  const { client, repository } = await serverWithStore();
  const { swap } = repository;
  repository.swap = async (...args) => (await swap(...args)) && false;
  await take(client);
  expect(await idsOf(client)).toEqual(['1']);
});
