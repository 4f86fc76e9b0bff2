import { rmSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { VERSION } from '../../src/base/version.js';
import { temporaryDirectory } from '../support/server.js';
import { bytes, COMMIT, Fixture, get, health, put, STATES, summary } from './fixture.js';

const directory = temporaryDirectory();
afterAll(() => rmSync(directory, { recursive: true }));
const fixture = Fixture.shared({ directory, listen: ['127.0.0.1:0', `unix:${directory}/sock`] });

describe.each([
  ['TCP', 0],
  ['a Unix socket', 1],
])('on %s', (_name, index) => {
  const connect = () => fixture.connect(fixture.server.addresses[index]);

  test('Open creates once, and ListStores and DropStore follow', async () => {
    const client = connect();
    const store = `opened-${index}`;
    expect((await client.call('Open', { store, states: STATES })).created).toBe(true);
    expect((await client.call('Open', { store, states: STATES })).created).toBeFalsy();
    expect((await client.call('ListStores')).stores).toContain(store);
    await client.call('DropStore', { store });
    expect((await client.call('ListStores')).stores).not.toContain(store);
  });

  test('PutValue, GetValue and ClearValue', async () => {
    const client = connect();
    const at = { store: await fixture.newStore(), state: 'value', key: bytes('k') };
    expect(await client.call('PutValue', { ...at, value: bytes('v'), ttlMs: 5 })).toEqual({});
    expect((await client.call('GetValue', at)).entry).toMatchObject({ value: bytes('v'), expiresAtMs: '5' });
    await client.call('PutValue', at);
    expect((await client.call('GetValue', at)).entry).toEqual({ value: bytes(''), timestampMs: '0' });
    await client.call('ClearValue', at);
    expect(await client.call('GetValue', at)).toEqual({});
    await client.execute(at.store, { advanceWatermark: { timeMs: 100 } });
    const late = { ...at, state: 'timed', eventTimeMs: 0, ttlMs: 5 };
    expect(await client.call('PutValue', late)).toEqual({ outcome: 'OUTCOME_LATE' });
  });

  test('Execute keeps all 64 bits of sums and offsets', async () => {
    const client = connect();
    const store = await fixture.newStore();
    const [lowest, highest] = ['-9223372036854775808', '9223372036854775807'];
    const [sum] = await client.execute(
      store,
      { state: 'sum', add: { int64Value: lowest } },
      { setPosition: { source: 'é', offset: highest } },
    );
    expect(sum.entry.int64Value).toBe(lowest);
    expect((await client.call('Open', { store })).positions).toEqual([{ source: 'é', offset: highest }]);
  });

  test('Pipeline answers in order across stores, and each operation fails alone', async () => {
    const [first, second] = [await fixture.newStore(), await fixture.newStore()];
    const responses = await connect()
      .stream('Pipeline')
      .send({ store: first, operations: [put('k', '1'), COMMIT, get('k')] })
      .send({ store: 'missing', operations: [get('k')] })
      .send({ store: second, operations: [] })
      .send({ store: second, operations: [get('k')] })
      .finish();
    const results = responses.flatMap(({ results }) => results);
    expect(summary(results)).toEqual(['done', 'INVALID_OPERATION', '1', 'STORE_NOT_FOUND', 'done']);
  });

  test('Own commits, and WatchEvents tells of the timer that it set', async () => {
    const client = connect();
    const store = await fixture.newStore();
    const watch = client.stream('WatchEvents').send({ store });
    watch.call.end();
    const owner = await client.own({ claim: { store } });
    await owner.run(put('k', 'v'), { key: bytes('k'), setTimer: { timeMs: 0 } }, COMMIT);
    expect(await watch.next()).toEqual({});
    expect(await owner.finish()).toEqual([]);
    expect(await fixture.read(store, 'k')).toEqual(['v']);
  });

  test('Scan pages through the keys with a prefix', async () => {
    const client = connect();
    const store = await fixture.newStore();
    await client.execute(store, ...['a1', 'a2', 'a3', 'b'].map((key) => put(key, key)));
    const found = [];
    let pageToken: Buffer | undefined;
    do {
      const page = await client.call('Scan', {
        store,
        state: 'value',
        keyPrefix: bytes('a'),
        limit: 2,
        pageToken,
      });
      found.push(...page.entries.map(({ key, entry }) => `${key}=${entry.value}`));
      pageToken = page.nextPageToken;
    } while (pageToken?.length);
    expect(found.sort()).toEqual(['a1=a1', 'a2=a2', 'a3=a3']);
  });

  test('DescribeStore, Sweep, DropState and Verify', async () => {
    const client = connect();
    const store = await fixture.newStore();
    const kept = { name: 'kept', value: {}, ttl: { ttlMs: 5, cleanup: { disableBackground: true } } };
    await client.call('Open', { store, states: [kept] });
    await client.execute(store, { ...put('k', 'v'), state: 'kept' }, { setClock: { timeMs: 5 } });
    const described = async () =>
      (await client.call('DescribeStore', { store })).states.find(({ state }) => state.name === 'kept');
    expect(await described()).toMatchObject({ entries: '1', state: { ttl: { cleanup: kept.ttl.cleanup } } });
    expect(await client.call('Sweep', { store })).toEqual({ entriesCleanedUp: '1' });
    expect(await described()).toMatchObject({ entries: '0', entriesCleanedUp: '1' });
    await client.call('DropState', { store, state: 'kept' });
    expect(await described()).toBeUndefined();
    expect(await client.call('Verify', { store })).toEqual({ problems: [] });
  });

  test('DescribeServer and health', async () => {
    const client = connect();
    const limits = { keyBytes: '1600', valueBytes: '3145728', transactionMs: '60000', futureMs: '3600000' };
    expect(await client.call('DescribeServer')).toMatchObject({ version: VERSION, limits });
    for (const service of [
      '',
      'ebbstore.v1.StateService',
      'ebbstore.v1.AdminService',
      'ebbstore.v1.EditService',
    ]) {
      expect(await health(client, 'Check', service).next()).toEqual({ status: 'SERVING' });
    }
  });
});

test('every descriptor comes back from DescribeStore in a form that Open accepts as the same', async () => {
  const { client } = fixture;
  const ttl = { ttlMs: 7, updateType: 3, visibility: 2, cleanup: { incrementalEntries: 3 } };
  const states = [
    { name: 'a', list: { maxLength: 4 }, ttl, codec: 'json' },
    { name: 'b', reducing: { reducer: 3, numberType: 2 }, timeDomain: 2 },
    { name: 'c', aggregating: { stats: {} } },
    { name: 'd', aggregating: { decay: { halfLifeMs: 9 } } },
    { name: 'e', map: {}, scope: 4 },
  ];
  await client.call('Open', { store: 'described', states, options: { watermarkInputs: ['x', 'y'] } });
  const described = await client.call('DescribeStore', { store: 'described' });
  const copy = {
    store: 'copy',
    states: described.states.map(({ state }) => state),
    options: described.options,
  };
  await client.call('Open', copy);
  await client.call('Open', { store: 'copy', states, options: { watermarkInputs: ['x', 'y'] } });
  expect((await client.call('DescribeStore', { store: 'copy' })).states).toEqual(described.states);
});

test('WatchEvents tells every watcher, again while more is due, and ends when the store goes', async () => {
  const { client } = fixture;
  const store = await fixture.newStore();
  const watches = Array.from({ length: 12 }, () => client.stream('WatchEvents').send({ store }));
  for (const watch of watches) watch.call.end();
  await client.execute(store, { setTimer: { timeMs: 5 } }, { setTimer: { timeMs: 6 } });
  await client.execute(store, { setClock: { timeMs: 6 } });
  for (const watch of watches) expect(await watch.next()).toEqual({});
  const [{ events }] = await client.execute(store, { pollEvents: { limit: 1 } });
  await client.execute(store, { ackEvents: { tokens: [events.events[0].token] } });
  for (const watch of watches) expect(await watch.next()).toEqual({});
  await client.call('DropStore', { store });
  for (const watch of watches)
    await expect(watch.finish()).rejects.toMatchObject({ reason: 'STORE_NOT_FOUND' });
  expect(fixture.server.errorOutput).toBe('');
});
