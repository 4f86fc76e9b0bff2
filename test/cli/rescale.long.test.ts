import { expect, test } from 'vitest';
import { partitionOf } from '../../src/state/partitioners.js';
import { outage } from '../checkpoints/support.js';
import { ebbstore, ebbstoreJson } from '../support/command.js';
import { bytes, put, storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';

const STATES = [
  { name: 'v', value: {}, ttl: { ttlMs: 10_000 } },
  { name: 'l', list: { maxLength: 2 }, ttl: { ttlMs: 20_000 } },
  { name: 'told', map: {}, ttl: { ttlMs: 1 }, notifyOnExpiry: true },
];
const KEYS = Array.from({ length: 120 }, (_, index) => `key-${index}`);

async function threeStores(partitioner: string, isClaimed = false) {
  const server = await InProcessServer.start({ repository: testDirectory() });
  const { client, clock } = server;
  for (const index of [0, 1, 2]) {
    const store = `orders-${index}`;
    await client.call('Open', { store, states: STATES });
    const operations = KEYS.filter((key) => partitionOf(bytes(key), partitioner, 3) === index).flatMap(
      (key, at) => [
        put('v', key, key, { ttlMs: at % 2 ? 50_000 + at : undefined }),
        {
          state: 'l',
          key: bytes(key),
          namespace: bytes('n'),
          append: { values: ['a', 'b', 'c'].map(bytes) },
        },
        { state: 'told', key: bytes(key), put: { mapKey: bytes('m') } },
        { key: bytes(key), setTimer: { timeDomain: 'TIME_DOMAIN_EVENT', timeMs: at } },
      ],
    );
    await client.execute(store, ...operations, { setPosition: { source: 'orders', offset: 100 + index } });
    clock.advance(7);
    await client.call('Sweep', { store });
    if (isClaimed) await (await client.own({ claim: { store } })).finish();
  }
  return server;
}

/** Every keyed record of the stores, after checking that each is in the right one. */
async function recordsIn({ client }, count: number, partitioner: string): Promise<string[]> {
  const stores = Array.from({ length: count }, (_, index) => `orders-${index}`);
  expect((await client.call('ListStores')).stores).toEqual(stores);
  const records = [];
  for (const [index, store] of stores.entries()) {
    for (const line of (await storeContents(client, store)).filter(({ key }) => key !== undefined)) {
      expect(partitionOf(bytes(line.key), partitioner, count)).toBe(index);
      records.push(JSON.stringify(line));
    }
  }
  return records.sort();
}

const storesIn = async ({ client }) => (await client.call('ListStores')).stores;

const rescaling = ({ address }, from: number, to: number, partitioner: string, ...more: string[]) => [
  ...['rescale', 'orders', '--server', address],
  ...['--from', `${from}`, '--to', `${to}`, '--partitioner', partitioner, ...more],
];

test.each(['murmur2', 'crc32'])(
  'with %s, 3 stores become 8 and then 2, and every record is there once',
  async (partitioner) => {
    const server = await threeStores(partitioner);
    const records = await recordsIn(server, 3, partitioner);
    expect(records).toHaveLength(5 * KEYS.length);

    await ebbstoreJson(
      rescaling(server, 3, 8, partitioner, '--keep-positions', '--position', 'orders-7:orders=5'),
    );
    expect(await recordsIn(server, 8, partitioner)).toEqual(records);
    const offsetOf = async (index: number) =>
      (await server.client.call('Open', { store: `orders-${index}` })).positions[0]?.offset;
    expect([await offsetOf(2), await offsetOf(3), await offsetOf(7)]).toEqual(['102', undefined, '5']);

    const shrunk = await ebbstoreJson(rescaling(server, 8, 2, partitioner, '--no-positions'));
    expect(shrunk.dropped).toHaveLength(6);
    expect(await recordsIn(server, 2, partitioner)).toEqual(records);
  },
);

test('an interrupted rescale is run again, on another server, and a finished one undoes no later write', async () => {
  const first = await threeStores('murmur2', true);
  const records = await recordsIn(first, 3, 'murmur2');
  first.repository.intercept = async (call, name) => {
    // A restore uploads at the next epoch; the savepoint of this store was taken at 2.
    if (call === 'upload' && name.startsWith('files/orders-1/3-')) await outage();
  };
  expect(await ebbstore(rescaling(first, 3, 4, 'murmur2', '--keep-positions'))).toMatchObject({ code: 4 });

  const second = await InProcessServer.start(first.options, first.clock);
  const again = () => ebbstoreJson(rescaling(second, 3, 4, 'murmur2', '--keep-positions'));
  expect(await again()).toMatchObject({
    built: ['orders-0', 'orders-1'],
    alreadyBuilt: ['orders-2', 'orders-3'],
  });
  const owners = [];
  for (const index of [0, 1, 2, 3])
    owners.push(await second.client.own({ claim: { store: `orders-${index}` } }));
  expect(await recordsIn(second, 4, 'murmur2')).toEqual(records);

  await owners[0].run({ setPosition: { source: 'orders', offset: 999 } }, { commit: {} });
  for (const owner of owners) await owner.finish();
  expect(await again()).toMatchObject({ built: [] });
  expect((await second.client.call('Open', { store: 'orders-0' })).positions[0].offset).toBe('999');
});

test('a second run refuses a source that was written to since the first', async () => {
  const server = await threeStores('murmur2');
  server.repository.intercept = async (call, name) => {
    if (call === 'upload' && name.startsWith('files/orders-1/2-')) await outage();
  };
  const run = () => ebbstore(rescaling(server, 3, 4, 'murmur2', '--keep-positions'));
  expect(await run()).toMatchObject({ code: 4 });
  server.repository.intercept = async () => {};
  server.clock.advance(1);
  await server.client.execute('orders-0', put('v', KEYS[0], 'new'));
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('orders-0 was written to') });
});

test('the wrong partitioner, unstated positions or a store in the way stop it before any source is replaced', async () => {
  const server = await threeStores('murmur2');
  const records = await recordsIn(server, 3, 'murmur2');
  const failureOf = async (...args: [number, number, string, ...string[]]) =>
    (await ebbstore(rescaling(server, ...args))).stderr;
  expect(await failureOf(3, 4, 'crc32', '--no-positions')).toContain("Name the producer's partitioner");
  expect(await failureOf(3, 4, 'murmur2')).toContain('--keep-positions');
  expect(await failureOf(4, 5, 'murmur2', '--no-positions')).toContain('There is no store orders-3');
  await server.client.call('Open', { store: 'orders-3' });
  expect(await failureOf(3, 4, 'murmur2', '--no-positions')).toContain('STORE_EXISTS');
  await server.client.call('DropStore', { store: 'orders-3' });
  expect(await recordsIn(server, 3, 'murmur2')).toEqual(records);
});

test('a wrong --from, or a store in the way, is refused before anything is saved or built', async () => {
  const first = await threeStores('murmur2');
  await first.client.call('Open', { store: 'new-0' });
  await first.client.call('Open', { store: 'orders-2024' });
  const before = await storesIn(first);
  const refusalOf = async (server, from: number, ...more: string[]) =>
    (await ebbstore(rescaling(server, from, 6, 'murmur2', '--no-positions', ...more))).stderr;
  expect(await refusalOf(first, 1)).toContain('--from is 1, but orders-1 exists');
  expect(await refusalOf(first, 1, '--into', 'other')).toContain('--from is 1, but orders-1 exists');
  expect(await refusalOf(first, 4)).toContain('There is no store orders-3');
  expect(await refusalOf(first, 3, '--into', 'new')).toContain('new-0 exists');
  expect(await refusalOf(first, 3, '--into', '')).toContain('empty');
  expect(await storesIn(first)).toEqual(before);
  const { checkpoints } = await first.client.call('ListCheckpoints');
  expect(checkpoints.filter(({ savepoint }) => savepoint)).toEqual([]);

  for (const store of ['orders-0', 'orders-2']) await first.client.call('TakeCheckpoint', { store });
  const second = await InProcessServer.start(first.options, first.clock);
  expect(await refusalOf(second, 1)).toMatch(/--from is 1, but orders-[12] exists/);
  expect(await storesIn(second)).toEqual([]);
});

test('a source that is written to during the run is not replaced', async () => {
  const server = await threeStores('murmur2');
  server.repository.intercept = async (call, name) => {
    if (call !== 'upload' || !name.startsWith('files/orders-3/')) return;
    server.clock.advance(1);
    await server.client.execute('orders-0', put('v', 'late', 'kept'));
  };
  expect(await ebbstore(rescaling(server, 3, 4, 'murmur2', '--no-positions'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('orders-0 was written to'),
  });
  expect(await valueAt(server.client, 'orders-0', 'v', 'late')).toBe('kept');
});

test('a finished run with --into is not reported as done once its sources have changed', async () => {
  const server = await threeStores('murmur2');
  const run = () => ebbstore(rescaling(server, 3, 2, 'murmur2', '--no-positions', '--into', 'new'));
  expect([(await run()).code, (await run()).code]).toEqual([0, 0]);
  server.clock.advance(1);
  await server.client.execute('orders-1', put('v', KEYS[0], 'new'));
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('orders-1 was written to') });
});

test('a shared store is not taken from a server that is still running', async () => {
  const first = await threeStores('murmur2');
  for (const store of await storesIn(first)) await first.client.call('TakeCheckpoint', { store });
  const second = await InProcessServer.start(first.options, first.clock);
  expect(await ebbstore(rescaling(second, 3, 4, 'murmur2', '--no-positions'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is held by the server on'),
  });
  expect(await storesIn(second)).toEqual([]);
});
