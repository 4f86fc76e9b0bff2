import {
  bytes,
  connect,
  counterMapState,
  createReader,
  int64,
  reducingState,
  rolling,
  string,
  valueState,
} from '@ebbstore/client';
import { describe, expect, test } from 'vitest';
import { partitionOf } from '../../../src/state/partitioners.js';
import { collect, failsWith, useServer } from './fixture.js';

const it = useServer();
const other = useServer();
const CITY = { city: valueState(string()) };
const valuesOf = (answers) => answers.map(({ value }) => value);

describe('a read-only store', () => {
  test('reads without renewing, and need not know the TTL', async () => {
    const city = valueState(string(), { ttl: 100, renew: 'read-and-write' });
    const store = await it.client.open(it.name(), { city }, { manualClock: true });
    await store.city.put('k', 'Oslo');
    await store.setClock(99);
    const readOnly = await it.client.openReadOnly(store.name, CITY);
    expect(await readOnly.city.get('k', { peek: false })).toBe('Oslo');
    expect(await readOnly.city.getMany(['k', 'absent'])).toEqual(['Oslo', undefined]);
    expect(await collect(readOnly.city.scan())).toMatchObject([{ value: 'Oslo', expiresAtMs: 100 }]);
  });

  test('creates and writes nothing', async () => {
    const name = it.name();
    await failsWith(it.client.openReadOnly(name, CITY), 'STORE_NOT_FOUND');
    await it.client.open(name, CITY);
    const { city } = await it.client.openReadOnly(name, CITY);
    await expect(city.put('k', 'Oslo')).rejects.toThrow('was opened read-only');
    await expect(city.clear('k')).rejects.toThrow('was opened read-only');
    expect(await city.get('k')).toBeUndefined();
  });
});

describe('a reader', () => {
  const KEYS = Array.from({ length: 12 }, (_, index) => `k${index}`);
  const homeOf = (key) => partitionOf(Buffer.from(key), 'murmur2', 2);

  /** Two partitions, one on each server, in which each key's city is its name. */
  async function partitioned() {
    const stores = [it.name(), `other-${it.name()}`];
    for (const [index, { client }] of [it, other].entries()) {
      const { city } = await client.open(stores[index], CITY);
      await city.putMany(KEYS.filter((key) => homeOf(key) === index).map((key) => [key, key]));
    }
    return { stores, partitioner: 'murmur2' };
  }

  test('finds each key on the server that has its store', async () => {
    const reader = createReader([it.client, other.client], CITY, await partitioned());
    expect(valuesOf(await reader.city.getMany([...KEYS, 'absent']))).toEqual([...KEYS, undefined]);
  });

  test('fails only the keys of a server that is down, and names their store', async ({ onTestFinished }) => {
    // Waiting for it would outlast the test.
    const down = connect(`unix:${it.server.directory}/none.sock`, { connectTimeout: '1h' });
    onTestFinished(() => down.close());
    const options = await partitioned();
    const answers = await createReader([down, it.client], CITY, options).city.getMany(KEYS, {
      timeout: '1h',
    });
    expect(answers.map(({ error }) => error?.reason)).toEqual(
      KEYS.map((key) => (homeOf(key) ? 'STORE_NOT_FOUND' : undefined)),
    );
    const lost = answers.find(({ error }) => error);
    expect(() => lost.value).toThrow(new RegExp(`${options.stores[1]}.* did not answer`));
    await failsWith(createReader([down, down], CITY, options).city.getMany(KEYS), 'UNAVAILABLE', {
      message: expect.stringContaining(options.stores[1]),
    });
  });

  test('takes the copy with the highest epoch', async () => {
    const store = `both-${it.name()}`;
    for (const [{ client }, city] of [
      [it, 'stale'],
      [other, 'older'],
      [other, 'current'],
    ]) {
      const owner = await client.own(store, CITY);
      await owner.transaction(() => owner.city.put('k', city));
      await owner.release();
    }
    for (const clients of [
      [it.client, other.client],
      [other.client, it.client],
    ])
      expect(valuesOf(await createReader(clients, CITY, { stores: [store] }).city.getMany(['k']))).toEqual([
        'current',
      ]);
  });

  test('reads rolling aggregates and map entries, and says as of when', async () => {
    const states = {
      logins: rolling(reducingState('sum'), { last: 20, every: 10, time: 'event' }),
      byHour: counterMapState(int64(), 'sum'),
    };
    const store = await it.client.open(it.name(), states, { manualClock: true });
    for (const eventTimeMs of [1, 11]) await store.logins.add('k', 1, { eventTimeMs });
    await Promise.all([store.byHour.add('k', 23, 5), store.setClock(77), store.advanceWatermark(15)]);
    const { logins, byHour } = createReader(it.client, states, { stores: [store.name] });
    expect(await logins.getMany(new Set(['k', 'absent']))).toEqual([
      { value: 2, asOfMs: 15 },
      { value: undefined, asOfMs: 15 },
    ]);
    expect(await logins.getMany(['k'], { eventTimeMs: 25 })).toEqual([{ value: 1, asOfMs: 25 }]);
    expect(
      await byHour.getMany([
        ['k', 23],
        ['k', 0],
      ]),
    ).toEqual([
      { value: 5, asOfMs: 77 },
      { value: undefined, asOfMs: 77 },
    ]);
  });

  test('splits a call with many keys or large values', async () => {
    const states = { blob: valueState(bytes()) };
    const store = await it.client.open(it.name(), states);
    await store.blob.putMany(['0', '1', '2', '4999'].map((key) => [key, Buffer.alloc(2_000_000, key)]));
    const keys = Array.from({ length: 5000 }, (_, index) => String(index));
    const answers = await createReader(it.client, states, { stores: [store.name] }).blob.getMany(keys);
    const found = answers.flatMap(({ value }, index) =>
      value ? `${index} ${value[0] - 48} ${value.length}` : [],
    );
    expect(found).toEqual(['0 0 2000000', '1 1 2000000', '2 2 2000000', '4999 4 2000000']);
  });

  test('refuses what it cannot route, and a state of another kind', async () => {
    expect(() => createReader(it.client, CITY, { stores: ['a', 'b'] })).toThrow('partitioner is undefined');
    expect(() => createReader([], CITY, { stores: ['a'] })).toThrow('Give a client');
    const { name } = await it.client.open(it.name(), { city: reducingState('sum') });
    const { city } = createReader(it.client, CITY, { stores: [name] });
    await failsWith(city.getMany('k'), 'INVALID_OPERATION');
    await failsWith(city.getMany([undefined]), 'INVALID_OPERATION');
    expect(await city.getMany(['k'])).toMatchObject([{ error: { reason: 'DESCRIPTOR_MISMATCH' } }]);
  });
});
