// Each limit at its boundary. The numbers are spelled out, since clients depend on them.
import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { bytes, COMMIT, Fixture, field, get, put, ROLLBACK, summary } from './fixture.js';

const fixture = Fixture.shared();
const MIB = 1024 * 1024;
const LARGEST_VALUE = Buffer.alloc(3 * MIB, 'v');
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const open = (store, request) => fixture.client.call('Open', { store, ...request });
const execute = (store, ...operations) => fixture.client.execute(store, ...operations);

test.each([
  ['a store name', 200, 'INVALID_NAME', (_, size) => open('n'.repeat(size))],
  [
    'a state name',
    200,
    'INVALID_NAME',
    (store, size) => open(store, { states: [{ name: 'n'.repeat(size), map: {} }] }),
  ],
  [
    'a codec',
    256,
    'INVALID_DESCRIPTOR',
    (store, size) => open(store, { states: [{ name: 'n', map: {}, codec: 'c'.repeat(size) }] }),
  ],
  [
    'states',
    1024,
    'LIMIT_REACHED',
    (store, size) => open(store, { states: many(size - 6, (n) => ({ name: `${n}`, map: {} })) }),
  ],
  [
    'watermark inputs',
    1024,
    'INVALID_DESCRIPTOR',
    (store, size) => open(`${store}-inputs`, { options: { watermarkInputs: many(size, String) } }),
  ],
  ['a key', 1600, 'TOO_LARGE', (store, size) => execute(store, put('k'.repeat(size), ''))],
  [
    'a key prefix',
    1600,
    'TOO_LARGE',
    (store, size) => fixture.client.call('Scan', { store, state: 'value', keyPrefix: Buffer.alloc(size) }),
  ],
  ['a value', 3 * MIB, 'TOO_LARGE', (store, size) => execute(store, put('k', Buffer.alloc(size)))],
  [
    'an element',
    3 * MIB,
    'TOO_LARGE',
    (store, size) => execute(store, { state: 'list', append: { values: [Buffer.alloc(size)] } }),
  ],
  [
    'items',
    65_536,
    'TOO_LARGE',
    (store, size) => execute(store, { state: 'list', append: { values: many(size, () => bytes('')) } }),
  ],
  [
    'a source name',
    256,
    'TOO_LARGE',
    (store, size) => execute(store, { setPosition: { source: 's'.repeat(size) } }),
  ],
  [
    'positions',
    4096,
    'LIMIT_REACHED',
    (store, size) =>
      execute(store, ...many(size, (n) => ({ setPosition: { source: `${n}`, offset: size } }))),
  ],
  [
    'an owner id',
    64,
    'TOO_LARGE',
    (store, size) => fixture.client.own({ claim: { store }, ownerId: Buffer.alloc(size) }),
  ],
  [
    'a time',
    2 ** 53 - 1,
    'INVALID_OPERATION',
    (store, size) => execute(store, { setTimer: { timeMs: `${size}` } }),
  ],
  [
    'a negative time',
    2 ** 53 - 1,
    'INVALID_OPERATION',
    (store, size) => execute(store, { setTimer: { timeMs: `-${size}` } }),
  ],
  [
    'a TTL',
    2 ** 53 - 1,
    'INVALID_OPERATION',
    (store, size) => execute(store, { ...put('k', ''), ttlMs: `${size}` }),
  ],
])('%s: %i passes, and one more is %s', async (_what, limit, reason, attempt) => {
  const store = await fixture.newStore();
  await attempt(store, limit);
  await expect(attempt(store, limit + 1)).rejects.toMatchObject({ reason });
});

test.each([0x00, 0xff])(
  'the longest keys, all of byte %i, work in maps, timers and expiry events',
  async (byte) => {
    const { client } = fixture;
    // Verify flushes, so what follows it is read from LMDB.
    const verify = async (store) => expect(await client.call('Verify', { store })).toEqual({ problems: [] });
    for (const sizes of [
      [1600, 0, 0],
      [0, 1600, 0],
      [0, 0, 1600],
      [529, 529, 542],
      [800, 800, 0],
    ]) {
      const store = await fixture.newStore();
      const [key, namespace, mapKey] = sizes.map((size) => Buffer.alloc(size, byte));
      const at = { state: 'notifying', key, namespace };
      const longer = { ...at, put: { mapKey: Buffer.alloc(mapKey.length + 1, byte) } };
      await expect(execute(store, longer)).rejects.toMatchObject({ reason: 'TOO_LARGE' });
      await execute(
        store,
        { ...at, put: { mapKey, value: bytes('v') } },
        { ...at, state: 'list', append: { values: [bytes('e')] } },
        { key, namespace, setTimer: { timeMs: 5 } },
      );
      await verify(store);
      const ranges = [{ fromMapKey: mapKey }, { reverse: true }, { toMapKey: mapKey }];
      const pages = await execute(store, ...ranges.map((range) => ({ ...at, range })));
      expect(pages.map(({ page }) => page.entries.map((entry) => entry.mapKey))).toEqual([
        [mapKey],
        [mapKey],
        [],
      ]);
      const scanned = await client.call('Scan', { store, state: 'notifying', keyPrefix: key });
      expect(scanned.entries).toMatchObject([{ key, namespace, entry: { mapKey } }]);
      await execute(store, { setClock: { timeMs: 10 } });
      await client.call('Sweep', { store });
      await verify(store);
      const [{ events }] = await execute(store, { pollEvents: {} });
      expect(events.events).toMatchObject([
        { key, namespace },
        { key, namespace },
      ]);
      expect(events.events.find(({ expiry }) => expiry).expiry.entry).toMatchObject({
        mapKey,
        value: bytes('v'),
      });
      const tokens = events.events.map(({ token }) => token);
      expect((await execute(store, { ackEvents: { tokens } }, { pollEvents: {} }))[1].events.events).toEqual(
        [],
      );
      await verify(store);
    }
  },
);

test("responses stay within a client's default 4 MiB: streams split, and an Execute fails uncommitted", async () => {
  const store = await fixture.newStore();
  await execute(store, put('large', LARGEST_VALUE), put('small', Buffer.alloc(MIB - 100)));
  const operations = ['small', 'large', 'large', 'small', 'small'].map(get);
  const responses = await fixture.client.stream('Pipeline').send({ store, operations }).finish();
  const lengths = responses.flatMap(({ results }) => results.map(({ entry }) => entry.value.length));
  expect(lengths).toEqual([MIB - 100, 3 * MIB, 3 * MIB, MIB - 100, MIB - 100]);
  await expect(execute(store, put('k', 'v'), get('large'), get('small'))).rejects.toMatchObject({
    reason: 'TOO_LARGE',
  });
  expect(await fixture.read(store, 'k')).toEqual(['done']);
});

test('pages of ranges, scans and events stay within it too', async () => {
  const store = await fixture.newStore();
  const values = { a: Buffer.alloc(MIB - 500), b: LARGEST_VALUE, c: LARGEST_VALUE };
  const at = { state: 'notifying', key: Buffer.alloc(1599) };
  await execute(
    store,
    ...Object.entries(values).map(([name, value]) => ({ ...at, put: { mapKey: bytes(name), value } })),
  );
  const [{ page }] = await execute(store, { ...at, range: {} });
  const scanned = await fixture.client.call('Scan', { store, state: 'notifying' });
  await execute(store, { setClock: { timeMs: 10 } });
  const [{ events }] = await execute(store, { pollEvents: {} });
  for (const items of [page.entries, scanned.entries, events.events]) expect([1, 2]).toContain(items.length);
});

test('a request has up to 16 MiB', async () => {
  const store = await fixture.newStore();
  const storeField = field(1, store);
  const ofSize = (size) => Buffer.concat([storeField, field(15, Buffer.alloc(size - storeField.length - 5))]);
  expect(ofSize(16 * MIB)).toHaveLength(16 * MIB);
  expect(await fixture.client.call('Execute', ofSize(16 * MIB))).toEqual({ results: [] });
  await expect(fixture.client.call('Execute', ofSize(16 * MIB + 1))).rejects.toMatchObject({
    code: status.RESOURCE_EXHAUSTED,
  });
});

test('a transaction has up to 32 MiB', async () => {
  const store = await fixture.newStore();
  const owner = await fixture.client.own({ claim: { store } });
  for (let key = 0; key < 10; key++) expect(await owner.run(put(`${key}`, LARGEST_VALUE))).toEqual([{}]);
  const results = await owner.run(
    put('a', Buffer.alloc(2 * MIB - 4096)),
    put('b', Buffer.alloc(4096)),
    COMMIT,
    ROLLBACK,
  );
  expect(summary(results)).toEqual(['done', 'TOO_LARGE', 'TRANSACTION_FAILED', 'done']);
  expect(await fixture.read(store, '0')).toEqual(['done']);
});

test('an Open with millions of states is refused before they are decoded', async () => {
  const request = Buffer.concat([field(1, 'crowded'), Buffer.alloc(8_000_000, field(2))]);
  await expect(fixture.client.call('Open', request)).rejects.toMatchObject({ reason: 'TOO_LARGE' });
});

test('very many tiny operations in one request are all answered, and others are served meanwhile', async () => {
  const store = await fixture.newStore();
  const operation = field(2, field(1, 'sum'), field(7));
  const request = Buffer.concat([field(1, store), Buffer.alloc(150_000 * operation.length, operation)]);
  const pipeline = fixture.client.stream('Pipeline').send(request);
  const first = await pipeline.next();
  await fixture.connect().execute(store, { state: 'sum', add: { int64Value: 1 } });
  const rest = await pipeline.finish();
  expect([first, ...rest].flatMap(({ results }) => results)).toHaveLength(150_000);
  expect(rest.at(-1).results.at(-1).entry.int64Value).toBe('1');
});

test('the results of a long Execute come whole and in order', async () => {
  const results = await execute(
    await fixture.newStore(),
    ...Array(20_000).fill({ state: 'sum', add: { int64Value: 1 } }),
  );
  expect(results.map(({ entry }) => entry.int64Value).join()).toBe(many(20_000, (index) => index + 1).join());
});

test('sixteen transfers run at once, and no more', async () => {
  const store = await fixture.newStore();
  const restores = many(17, (index) =>
    fixture.client.stream('Restore').send({ target: { store: `${store}-${index}` } }),
  );
  const reasons = restores.map((restore) => restore.next().catch(({ reason }) => reason));
  await Promise.race(reasons);
  for (const { call } of restores) call.cancel();
  expect((await Promise.all(reasons)).filter(Boolean)).toEqual(['LIMIT_REACHED']);
  await expect
    .poll(() => fixture.client.call('Verify', { store }), { timeout: 30_000 })
    .toEqual({ problems: [] });
});
