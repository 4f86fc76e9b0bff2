import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OWNER_GRACE_MS } from '../../src/store/store.js';
import { bytes, put, reasonOf, snapshotContents, storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { Workload } from '../support/workload.js';

async function serverWith(states = [{ name: 'v', value: {}, ttl: { ttlMs: 1000 } }]) {
  const server = await InProcessServer.start();
  await server.client.call('Open', { store: 's', states });
  return server;
}

const entriesIn = (contents) => contents.filter(({ type }) => type === 'entry');
const scratchOf = (server) => readdirSync(join(server.dataDirectory, 'scratch'));

test('a restored store holds what its source held, and goes on as it would', async () => {
  const { client } = await InProcessServer.start();
  const [original, twin] = [new Workload('a', 1), new Workload('a', 1)];
  const other = (await InProcessServer.start()).client;
  await Promise.all([original.open(client), twin.open(other)]);
  for (let step = 0; step < 30; step++) {
    await Promise.all([original.step(client), twin.step(other)]);
    // Sweeping first queues both stores' events in the same order.
    await Promise.all([client, other].map((each) => each.call('Sweep', { store: 'a' })));
    await other.restore({ store: 'a', replace: true }, await other.snapshot('a'));
  }
  const lasting = async (from) =>
    (await storeContents(from, 'a'))
      .filter(({ type, state }) => type !== 'expiry' && state !== 'offsets')
      .map((line) => JSON.stringify(line));
  expect(await lasting(other)).toEqual(await lasting(client));
  expect((await other.call('Verify', { store: 'a' })).problems).toEqual([]);
});

test('a restore extends no life, and a snapshot leaves out what has expired', async () => {
  const { client, clock } = await serverWith();
  await client.execute('s', put('v', 'old', '1'));
  clock.advance(600);
  await client.execute('s', put('v', 'new', '2'));
  clock.advance(400);
  const snapshot = await client.snapshot('s');
  expect(entriesIn(await snapshotContents(snapshot)).map(({ key }) => key)).toEqual(['new']);

  clock.advance(599);
  expect(await client.restore({ store: 't' }, snapshot)).toMatchObject({ entries: '1' });
  expect(await valueAt(client, 't', 'v', 'new')).toBe('2');
  clock.advance(1);
  expect(await valueAt(client, 't', 'v', 'new')).toBeUndefined();
});

test('a snapshot shows one commit while writes go on', async () => {
  const { client } = await serverWith();
  const keys = Array.from({ length: 5000 }, (_, index) => `key-${index}`);
  const writeAll = (round: number) => client.execute('s', ...keys.map((key) => put('v', key, `${round}`)));
  await writeAll(0);
  const snapshots = [];
  for (let round = 1; round <= 4; round++)
    snapshots.push(client.snapshot('s'), await writeAll(round).then(() => undefined));
  for (const snapshot of (await Promise.all(snapshots)).filter(Boolean)) {
    const entries = entriesIn(await snapshotContents(snapshot));
    expect(entries).toHaveLength(keys.length);
    expect(new Set(entries.map(({ value }) => value)).size).toBe(1);
  }
});

test('a reader that stalls holds back neither writers nor pages, and leaves nothing behind', async () => {
  const server = await serverWith();
  const { client, host } = server;
  const big = (key: string) => ({ state: 'v', key: bytes(key), put: { value: randomBytes(1 << 20) } });
  for (let index = 0; index < 16; index++) await client.execute('s', big(`${index}`));
  const stalled = client.stream('Snapshot').send({ store: 's' });
  stalled.call.end();
  await stalled.next();

  const { engine } = host.registry.serving('s');
  const rewrite = async () => {
    for (let round = 0; round < 12; round++) await client.execute('s', big('0')).then(() => engine.flush());
    return engine.diskBytes();
  };
  const settledBytes = await rewrite();
  expect((await rewrite()) - settledBytes).toBeLessThan(4 << 20);
  expect(scratchOf(server)).toHaveLength(1);
  stalled.call.cancel();
  await expect.poll(() => scratchOf(server)).toEqual([]);
});

test('a restore that is cut, damaged, unfinished or out of order changes nothing', async () => {
  const server = await serverWith();
  const { client } = server;
  await client.execute('s', put('v', 'k', 'snapshot'));
  const snapshot = await client.snapshot('s');
  await client.execute('s', put('v', 'k', 'later'));
  const target = { store: 's', replace: true };
  const flipped = Buffer.from(snapshot);
  flipped[snapshot.length >> 1] ^= 1;
  const newer = Buffer.from(snapshot);
  newer.writeUInt32BE(3, 8);

  expect(await reasonOf(client.restore(target, snapshot.subarray(0, -1)))).toBe('CORRUPT_SNAPSHOT');
  expect(await reasonOf(client.restore(target, flipped))).toBe('CORRUPT_SNAPSHOT');
  expect(await reasonOf(client.restore(target, snapshot, bytes('more')))).toBe('CORRUPT_SNAPSHOT');
  expect(await reasonOf(client.restore(target))).toBe('CORRUPT_SNAPSHOT');
  expect(await reasonOf(client.restore(target, newer))).toBe('UNSUPPORTED_FORMAT');
  expect(await reasonOf(client.restore({ store: 's' }, snapshot))).toBe('STORE_EXISTS');
  expect(await reasonOf(client.restore({ store: '../s' }, snapshot))).toBe('INVALID_NAME');
  expect(await reasonOf(client.stream('Restore').send({ chunk: snapshot }).finish())).toBe(
    'INVALID_OPERATION',
  );
  expect(await reasonOf(client.stream('Restore').send({ target }).send({ chunk: snapshot }).finish())).toBe(
    'INVALID_OPERATION',
  );

  const cancelled = client.stream('Restore').send({ target }).send({ chunk: snapshot });
  await expect.poll(() => scratchOf(server)).toHaveLength(1);
  cancelled.call.cancel();
  await expect.poll(() => scratchOf(server)).toEqual([]);
  expect(await valueAt(client, 's', 'v', 'k')).toBe('later');
});

test('a restore refuses a connected owner, and keeps the store claimed at a rising epoch', async () => {
  const { client, clock } = await serverWith();
  const unclaimed = await client.snapshot('s');
  await (await client.own({ claim: { store: 's' } })).finish();
  const owner = await client.own({ claim: { store: 's' } });
  const ticking = setInterval(() => clock.advance(OWNER_GRACE_MS), 5);
  const refusal = await reasonOf(client.restore({ store: 's', replace: true }, unclaimed));
  clearInterval(ticking);
  expect(refusal).toBe('STORE_OWNED');
  await owner.finish();

  await client.restore({ store: 's', replace: true }, unclaimed);
  expect(await reasonOf(client.execute('s', put('v', 'k', '1')))).toBe('STORE_OWNED');
  expect((await client.own({ claim: { store: 's' } })).claim.epoch).toBe('3');
});

test('writes that race with a replacing restore land in one store or the other, and none fails', async () => {
  const { client } = await serverWith([{ name: 'n', reducing: { reducer: 'REDUCER_SUM' } }]);
  const empty = await client.snapshot('s');
  const add = async () =>
    Number((await client.execute('s', { state: 'n', add: { int64Value: 1 } }))[0].entry.int64Value);
  const sums = [await add()];
  let isRestored = false;
  const restoring = client.restore({ store: 's', replace: true }, empty).then(() => {
    isRestored = true;
  });
  while (!isRestored) sums.push(await add());
  await restoring;
  sums.push(await add());
  const restart = sums.lastIndexOf(1);
  expect(restart).toBeGreaterThan(0);
  expect(sums).toEqual(sums.map((_, index) => (index < restart ? index : index - restart) + 1));
});

test('a token from before a restore acknowledges nothing after it', async () => {
  const { client } = await serverWith();
  await client.execute('s', { key: bytes('k'), setTimer: { timeMs: 1 } });
  const poll = async () => (await client.execute('s', { pollEvents: {} }))[0].events.events;
  const [{ token }] = await poll();
  await client.restore({ store: 's', replace: true }, await client.snapshot('s'));
  await client.execute('s', { ackEvents: { tokens: [token] } });
  expect(await poll()).toHaveLength(1);
});

test('a page token outlives a restart, and is refused after a restore', async () => {
  const server = await InProcessServer.start();
  await server.client.call('Open', { store: 's', states: [{ name: 'l', list: {} }] });
  await server.client.execute('s', { state: 'l', append: { values: [bytes('a'), bytes('b')] } });
  const range = async (pageToken) =>
    (await server.client.execute('s', { state: 'l', range: { limit: 1, pageToken } }))[0].page;
  const scan = (pageToken) => server.client.call('Scan', { store: 's', state: 'l', limit: 1, pageToken });
  const tokens = [(await range()).nextPageToken, (await scan()).nextPageToken];
  const goOn = () => Promise.all([reasonOf(range(tokens[0])), reasonOf(scan(tokens[1]))]);

  await server.restart();
  expect(await goOn()).toEqual(['no failure', 'no failure']);
  await server.client.restore({ store: 's', replace: true }, await server.client.snapshot('s'));
  expect(await goOn()).toEqual(['INVALID_OPERATION', 'INVALID_OPERATION']);
});
