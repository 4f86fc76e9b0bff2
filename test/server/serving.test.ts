import { describe, expect, test } from 'vitest';
import { partitionOf } from '../../src/state/partitioners.js';
import { reasonOf } from '../support/contents.js';
import { bytes, COMMIT, Fixture, field, get, put, STATES, summary } from './fixture.js';

const fixture = Fixture.shared();
const call = (name: string, request) => fixture.client.call(name, request);
const lookUp = (store: string, ...operations) => call('Lookup', { stores: [store], operations });
const openToRead = (store: string, ...states) => call('Open', { store, states, readOnly: true });
const storeNames = async () => (await call('ListStores', {})).stores.map(({ name }) => name);

const ROLLING = {
  name: 'rolling',
  reducing: { reducer: 'REDUCER_SUM' },
  timeDomain: 'TIME_DOMAIN_EVENT',
  window: { type: 'WINDOW_TYPE_ROLLING', sizeMs: 30, slideMs: 10 },
};

describe('a read-only open', () => {
  test('creates neither a store nor a state', async () => {
    const store = await fixture.newStore();
    expect(await reasonOf(openToRead('absent'))).toBe('STORE_NOT_FOUND');
    expect(await storeNames()).not.toContain('absent');
    expect(await reasonOf(openToRead(store, { name: 'new', value: {} }))).toBe('STATE_NOT_FOUND');
    expect((await call('DescribeStore', { store })).states).toHaveLength(STATES.length);
    expect(await reasonOf(openToRead('../up'))).toBe('INVALID_NAME');
  });

  test('need not know the TTL, cap, time domain or options, and changes none of them', async () => {
    const store = await fixture.newStore();
    const { states, options } = await call('DescribeStore', { store });
    await call('Open', {
      store,
      readOnly: true,
      options: { watermarkInputs: ['other'] },
      states: [
        { name: 'notifying', map: {} },
        { name: 'timed', value: {}, ttl: { ttlMs: 5 } },
        { name: 'list', list: { maxLength: 1 } },
      ],
    });
    expect(await call('DescribeStore', { store })).toMatchObject({ states, options });
  });

  test.each([
    ['kind', { value: {} }],
    ['scope', { map: {}, scope: 'SCOPE_BROADCAST' }],
    ['codec', { map: {}, codec: 'json' }],
    ['map_key_codec', { map: {}, mapKeyCodec: 'int64' }],
  ])('is refused if its %s would misread the state', async (name, declared) => {
    const states = [{ name: 'm', map: {}, codec: 'string', mapKeyCodec: 'string' }];
    await call('Open', { store: 'labelled', states });
    await expect(openToRead('labelled', { name: 'm', ...declared })).rejects.toMatchObject({
      reason: 'DESCRIPTOR_MISMATCH',
      details: expect.stringContaining(`has ${name} `),
    });
  });

  test('is refused if its window differs', async () => {
    await call('Open', { store: 'windowed', states: [ROLLING] });
    await openToRead('windowed', ROLLING);
    for (const window of [undefined, { ...ROLLING.window, sizeMs: 40 }])
      await expect(openToRead('windowed', { ...ROLLING, window })).rejects.toThrow('has window');
  });

  test('cannot update or claim', async () => {
    const store = await fixture.newStore();
    expect(await reasonOf(call('Open', { store, readOnly: true, update: true }))).toBe('INVALID_OPERATION');
    const claim = { store, readOnly: true };
    expect(await reasonOf(fixture.client.own({ claim }))).toBe('INVALID_OPERATION');
    const run = fixture.client.stream('Run').send({ claim, job: {} });
    await expect(run.next()).rejects.toThrow('cannot be read_only');
    expect(summary(await fixture.client.execute(store, put('k', 'still unclaimed')))).toEqual(['done']);
  });
});

describe('Lookup', () => {
  test.each(['murmur2', 'crc32'] as const)('reads each key in the store that %s gives', async (hash) => {
    const stores = [await fixture.newStore(), 'elsewhere', await fixture.newStore()];
    const keys = Array.from({ length: 2500 }, (_, index) => `key-${index}`);
    for (const store of [stores[0], stores[2]])
      await fixture.client.execute(store, ...keys.map((key) => put(key, `${key} in ${store}`)));
    await fixture.connect().own({ claim: { store: stores[2] } });

    const partitioner = `PARTITIONER_${hash.toUpperCase()}`;
    const { results, epochs } = await call('Lookup', { stores, partitioner, operations: keys.map(get) });
    const places = keys.map((key) => partitionOf(bytes(key), hash, 3));
    expect(summary(results)).toEqual(
      places.map((place, index) => (place === 1 ? 'STORE_NOT_FOUND' : `${keys[index]} in ${stores[place]}`)),
    );
    expect(epochs).toEqual(places.map((place) => (place === 2 ? '1' : '0')));
    expect(await storeNames()).not.toContain('elsewhere');
  });

  test('takes only gets and ranges, and each operation fails alone', async () => {
    const store = await fixture.newStore();
    await fixture.client.execute(store, put('k', 'kept'), {
      state: 'list',
      append: { values: [bytes('a')] },
    });
    const { results } = await lookUp(
      store,
      put('k', 'changed'),
      { state: 'value', key: bytes('k'), expect: {} },
      { setClock: { timeMs: 5 } },
      {},
      { state: 'nope', get: {} },
      { state: 'list', get: {} },
      { ...get('k'), declared: { map: {} } },
      get('k'),
      { state: 'list', range: {} },
    );
    expect(summary(results)).toEqual([
      ...Array(4).fill('INVALID_OPERATION'),
      ...['STATE_NOT_FOUND', 'WRONG_KIND', 'DESCRIPTOR_MISMATCH', 'kept', 'done'],
    ]);
    expect(results.at(-1)).toMatchObject({ page: { entries: [{ value: bytes('a') }] }, asOfMs: '0' });
  });

  test.each([
    ['no store', { stores: [] }, 'INVALID_OPERATION'],
    ['too many stores', { stores: Array(1025).fill('s'), partitioner: 1 }, 'INVALID_OPERATION'],
    ['no partitioner', { stores: ['a', 'b'] }, 'INVALID_OPERATION'],
    ['a bad name', { stores: ['a/b'] }, 'INVALID_NAME'],
    ['a torn message', Buffer.concat([field(1, 's'), field(3, 'abc').subarray(0, 3)]), 'INVALID_OPERATION'],
  ])('refuses a request with %s', async (_, request, reason) => {
    expect(await reasonOf(call('Lookup', request))).toBe(reason);
  });

  test('renews and removes nothing', async () => {
    const ttl = {
      ttlMs: 10,
      updateType: 'UPDATE_TYPE_ON_READ_AND_WRITE',
      cleanup: { disableBackground: true },
    };
    const store = 'renewing';
    await call('Open', {
      store,
      states: [{ name: 'value', value: {}, ttl }],
      options: { manualClock: true },
    });
    await fixture.client.execute(store, put('k', 'v'), { setClock: { timeMs: 9 } });
    expect(summary((await lookUp(store, get('k'))).results)).toEqual(['v']);
    await fixture.client.execute(store, { setClock: { timeMs: 10 } });
    expect((await lookUp(store, get('k'))).results).toEqual([{ asOfMs: '10' }]);
    expect((await call('DescribeStore', { store })).states[0].entries).toBe('1');
  });

  test('says what time each read was answered as of', async () => {
    const store = await fixture.newStore();
    const timed = { state: 'timed', get: {} };
    const reads = [timed, { ...timed, eventTimeMs: -7 }, get('k'), { ...get('k'), eventTimeMs: 99 }];
    const times = async () => (await lookUp(store, ...reads)).results.map(({ asOfMs }) => asOfMs);
    expect(await times()).toEqual([undefined, '-7', '0', '0']);
    await fixture.client.execute(store, { advanceWatermark: { timeMs: 40 } }, { setClock: { timeMs: 5 } });
    expect(await times()).toEqual(['40', '-7', '5', '5']);
  });

  test('answers a rolling aggregate as of the event clock at the earliest', async () => {
    await call('Open', { store: 'rolling', states: [ROLLING] });
    const at = (eventTimeMs, action) => ({ state: 'rolling', eventTimeMs, ...action });
    const adds = [5, 25, 35].map((timeMs) => at(timeMs, { add: { int64Value: timeMs } }));
    await fixture.client.execute('rolling', ...adds, { advanceWatermark: { timeMs: 31 } });
    const { results } = await lookUp(
      'rolling',
      ...[5, undefined, 50, 60].map((timeMs) => at(timeMs, { get: {} })),
    );
    expect(results.map(({ entry, asOfMs }) => `${entry?.int64Value} at ${asOfMs}`)).toEqual([
      '60 at 31',
      '60 at 31',
      '35 at 50',
      'undefined at 60',
    ]);
  });

  test("shows only commits, and does not wait for an owner's transaction however much it reads", async () => {
    const store = await fixture.newStore();
    const owner = await fixture.connect().own({ claim: { store } });
    await owner.run(put('k', 'old'), COMMIT, put('k', 'new'));
    await openToRead(store, { name: 'value', value: {} });
    const { results } = await call('Lookup', { stores: [store], operations: Array(40_000).fill(get('k')) });
    expect([results.length, ...new Set(summary(results))]).toEqual([40_000, 'old']);
    await owner.run(COMMIT);
    expect(summary((await lookUp(store, get('k'))).results)).toEqual(['new']);
  });

  test('fails as a whole if its response would be too large', async () => {
    const store = await fixture.newStore();
    await fixture.client.execute(store, put('k', 'x'.repeat(1_000_000)));
    expect((await lookUp(store, ...Array(4).fill(get('k')))).results).toHaveLength(4);
    expect(await reasonOf(lookUp(store, ...Array(5).fill(get('k'))))).toBe('TOO_LARGE');
  });
});
