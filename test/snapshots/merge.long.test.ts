import { expect, test } from 'vitest';
import { partitionOf } from '../../src/state/partitioners.js';
import { bytes, put, reasonOf, storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';

const EVENT = 'TIME_DOMAIN_EVENT';
const partition = (index: number, count: number, more = {}) => ({
  index,
  count,
  partitioner: 'PARTITIONER_MURMUR2',
  ...more,
});

/** A snapshot of a new store with these states, after these operations. */
async function sources(states, options = {}) {
  const { client } = await InProcessServer.start();
  let count = 0;
  const snapshotAfter = async (operations, ownStates = states) => {
    const store = `source-${count++}`;
    await client.call('Open', { store, states: ownStates, options });
    await client.execute(store, ...operations);
    return client.snapshot(store);
  };
  return { client, snapshotAfter };
}

const listOf = async (client, store: string, state: string) =>
  (await client.execute(store, { state, range: {} }))[0].page.entries.map(({ value }) => value.toString());

test('each source is expired on its own clock, and the merged clocks are the lowest', async () => {
  const timed = { ttl: { ttlMs: 100, cleanup: { keepExpiredInSnapshots: true } }, timeDomain: EVENT };
  const { client, snapshotAfter } = await sources(
    [
      { name: 'kept', value: {}, ...timed },
      { name: 'told', value: {}, ...timed, notifyOnExpiry: true },
    ],
    { watermarkInputs: ['a', 'b'] },
  );
  const source = (key: string, a: number, b: number) =>
    snapshotAfter([
      put('kept', key, 'x', { eventTimeMs: 0 }),
      put('told', key, 'x', { eventTimeMs: 0 }),
      { advanceWatermark: { input: 'a', timeMs: a } },
      { advanceWatermark: { input: 'b', timeMs: b } },
    ]);
  await client.restore(
    { store: 'm' },
    await source('first', 500, 100),
    await source('slow', 50, 700),
    await source('last', 300, 300),
  );

  expect(
    await Promise.all(['first', 'slow', 'last'].map((key) => valueAt(client, 'm', 'kept', key))),
  ).toEqual([undefined, 'x', undefined]);
  const [{ events }] = await client.execute('m', { pollEvents: {} });
  expect(events.events.map(({ key }) => key.toString()).sort()).toEqual(['first', 'last']);
  expect(await client.call('DescribeStore', { store: 'm' })).toMatchObject({
    watermarkMs: '50',
    eventClockMs: '50',
  });
  const [{ clocks }] = await client.execute('m', { advanceWatermark: { input: 'a', timeMs: 999 } });
  expect(clocks.watermarkMs).toBe('100');
});

test('sources that disagree, or share a key, are refused', async () => {
  const states = [
    { name: 'v', value: {} },
    { name: 'm', map: {} },
  ];
  const { client, snapshotAfter } = await sources(states);
  const mapPut = (mapKey: string) => ({ state: 'm', key: bytes('k'), put: { mapKey: bytes(mapKey) } });
  const first = await snapshotAfter([put('v', 'k', '1'), mapPut('x')]);
  const others = [
    await snapshotAfter([put('v', 'k', '2')]),
    await snapshotAfter([mapPut('y')]),
    await snapshotAfter([], [{ name: 'v', value: {}, ttl: { ttlMs: 5 } }]),
  ];
  for (const other of others)
    expect(await reasonOf(client.restore({ store: 'm' }, first, other))).toBe('SOURCES_CONFLICT');
  expect((await client.call('ListStores')).stores).not.toContain('m');
});

test('positions are never merged or split, but stated', async () => {
  const { client, snapshotAfter } = await sources([]);
  const [placed, plain] = [
    await snapshotAfter([{ setPosition: { source: 't', offset: 7 } }]),
    await snapshotAfter([]),
  ];
  expect(await reasonOf(client.restore({ store: 'a' }, placed, plain))).toBe('INVALID_OPERATION');
  expect(await reasonOf(client.restore({ store: 'a', partition: partition(0, 2) }, placed))).toBe(
    'INVALID_OPERATION',
  );
  expect((await client.restore({ store: 'b' }, placed)).positions).toEqual([{ source: 't', offset: '7' }]);
  expect((await client.restore({ store: 'c', positions: {} }, placed, plain)).positions).toEqual([]);
  const positions = [{ source: 'u', offset: '-9223372036854775808' }];
  await client.restore({ store: 'd', positions: { positions } }, placed, plain);
  expect((await client.call('Open', { store: 'd' })).positions).toEqual(positions);
});

test('operator state is dealt or copied, and broadcast state is copied once', async () => {
  const { client, snapshotAfter } = await sources([
    { name: 'split', list: {}, scope: 'SCOPE_OPERATOR_SPLIT' },
    { name: 'union', list: {}, scope: 'SCOPE_OPERATOR_UNION' },
    { name: 'rules', map: {}, scope: 'SCOPE_BROADCAST' },
  ]);
  const source = (elements: string, rule = 'on') =>
    snapshotAfter([
      ...['split', 'union'].map((state) => ({ state, append: { values: [...elements].map(bytes) } })),
      { state: 'rules', put: { mapKey: bytes('r'), value: bytes(rule) } },
    ]);
  const files = [await source('abcd'), await source('efg')];
  const lists = [];
  for (let index = 0; index < 3; index++) {
    await client.restore({ store: `t${index}`, partition: partition(index, 3) }, ...files);
    lists.push(
      await Promise.all(
        ['split', 'union', 'rules'].map(async (state) => (await listOf(client, `t${index}`, state)).join('')),
      ),
    );
  }
  expect(lists).toEqual([
    ['adg', 'abcdefg', 'on'],
    ['be', 'abcdefg', 'on'],
    ['cf', 'abcdefg', 'on'],
  ]);
  expect(await reasonOf(client.restore({ store: 'x' }, files[0], await source('h', 'off')))).toBe(
    'SOURCES_CONFLICT',
  );
  expect(await reasonOf(client.execute('t0', { state: 'split', key: bytes('k'), clear: {} }))).toBe(
    'INVALID_OPERATION',
  );
});

test.each(['murmur2', 'crc32'])(
  '%s sends each key to one partition, and checks where it came from',
  async (name) => {
    const { client, snapshotAfter } = await sources([{ name: 'v', value: {} }]);
    const partitioner = `PARTITIONER_${name.toUpperCase()}`;
    const keys = Array.from({ length: 60 }, (_, index) => `key-${index}`);
    const keysOf = (index: number, count: number) =>
      keys.filter((key) => partitionOf(bytes(key), name, count) === index);
    const files = [];
    for (const index of [0, 1])
      files.push(await snapshotAfter(keysOf(index, 2).map((key) => put('v', key, ''))));

    await client.restore(
      { store: 't', partition: partition(3, 5, { partitioner, sourceCount: 2 }) },
      ...files,
    );
    const restored = (await storeContents(client, 't')).flatMap(({ key }) => key ?? []);
    expect(restored.sort()).toEqual(keysOf(3, 5).sort());

    const refusal = (split, ...from) => reasonOf(client.restore({ store: 'u', partition: split }, ...from));
    expect(await refusal(partition(0, 5, { partitioner, sourceCount: 2 }), ...files.toReversed())).toBe(
      'SOURCES_CONFLICT',
    );
    expect(await refusal(partition(0, 5, { partitioner, sourceCount: 2 }), files[0])).toBe(
      'SOURCES_CONFLICT',
    );
    expect(await refusal(partition(5, 5), ...files)).toBe('INVALID_OPERATION');
    expect(await refusal({ index: 0, count: 5 }, ...files)).toBe('INVALID_OPERATION');
  },
);
