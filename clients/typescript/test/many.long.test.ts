import * as ebb from '@ebbstore/client';
import { expect, test } from 'vitest';
import { failsWith, useServer } from './fixture.js';

const it = useServer();
const states = {
  v: ebb.valueState(ebb.string()),
  raw: ebb.valueState(ebb.bytes()),
  timed: ebb.valueState(ebb.string(), { time: 'event', ttl: 10 }),
};
const open = () => it.client.open(it.name(), states);
const KEY_OVER_THE_LIMIT = 'k'.repeat(100_000);
const entriesOf = (...keys) => keys.map((key) => [key, `of ${key}`] as const);

test('results come in the order of the keys, and options apply to each', async () => {
  const { v } = await open();
  expect(await v.putMany(new Map(entriesOf('a', '', 'é')))).toEqual(['stored', 'stored', 'stored']);
  expect(await v.getMany(['é', 'none', Buffer.from('a'), '', 'a'])).toEqual([
    'of é',
    undefined,
    'of a',
    'of ',
    'of a',
  ]);
  const conditional = v.putMany(entriesOf('a', 'b', 'b'), { ifAbsent: true });
  expect(await conditional).toEqual(['exists', 'stored', 'exists']);
  await v.putMany(entriesOf('c'), { namespace: 'n' });
  expect(await v.getMany(new Set(['a', 'c']), { namespace: 'n' })).toEqual([undefined, 'of c']);
  expect(await Promise.all([v.getMany([]), v.putMany([])])).toEqual([[], []]);
});

test('a call of many messages keeps its place among other operations', async () => {
  const { v } = await open();
  const keys = Array.from({ length: 5000 }, (_, index) => `k${index}`);
  const [, , last, all] = await Promise.all([
    v.put('k4999', 'first'),
    v.putMany(entriesOf(...keys)),
    v.get('k4999'),
    v.getMany(keys),
    v.put('k4999', 'last'),
  ]);
  expect(last).toBe('of k4999');
  expect(all).toEqual(keys.map((key) => `of ${key}`));
});

test('a call can hold more bytes than one message may', async () => {
  const { raw } = await open();
  const entries = Array.from(
    { length: 20 },
    (_, index) => [`k${index}`, Buffer.alloc(1 << 20, index)] as const,
  );
  await raw.putMany(entries);
  const values = await raw.getMany(entries.map(([key]) => key));
  expect(entries.every(([, value], index) => value.equals(values[index] as Uint8Array))).toBe(true);
});

test('short and long bytes come back equal, whatever happens to the arguments after the call', async () => {
  const { raw } = await open();
  const make = () => [0, 1, 16, 17, 127, 128, 129, 20_000].map((size) => Buffer.alloc(size, `${size}abc`));
  const [keys, values] = [make().map((_, index) => Buffer.from([index])), make()];
  const answers = Promise.all([
    raw.putMany(keys.map((key, index) => [key, values[index] as Buffer])),
    raw.getMany(keys),
  ]);
  for (const bytes of [...keys.splice(0), ...values]) bytes.fill(255);
  expect((await answers)[1]).toEqual(make());
});

test.each([
  ['a value that the codec refuses', ['b', 5], 'CODEC_FAILED'],
  ['a missing key', [undefined, 'x'], 'INVALID_OPERATION'],
  ['what is no pair', 'bx', 'INVALID_OPERATION'],
  ['a value that fits no message', ['b', 'x'.repeat(16 << 20)], 'TOO_LARGE'],
])('nothing is sent if an entry has %s', async (_name, entry, reason) => {
  const { v } = await open();
  const before = v.put('before', 'kept');
  await failsWith(v.putMany([['a', 'x'], entry as never]), reason);
  await before;
  expect(await v.getMany(['before', 'a'])).toEqual(['kept', undefined]);
});

test.each(['ab', Buffer.from('ab'), undefined, { a: 1 }])('%o is refused as a list of keys', async (keys) => {
  await failsWith((await open()).v.getMany(keys as never), 'INVALID_OPERATION');
});

test('on a shared store, keys that the server refuses leave the others stored', async () => {
  const { v } = await open();
  await failsWith(v.putMany(entriesOf('a', KEY_OVER_THE_LIMIT, 'b', KEY_OVER_THE_LIMIT)), 'TOO_LARGE', {
    metadata: expect.objectContaining({ failedKeys: '2', firstFailedIndex: '1' }),
    outcomeUnknown: false,
  });
  expect(await v.getMany(['a', 'b'])).toEqual(['of a', 'of b']);
});

test('a value that cannot be decoded fails its call, and no other', async () => {
  const store = await open();
  const asBytes = await it.client.open(store.name, { v: states.raw });
  await Promise.all([asBytes.v.put('bad', Buffer.from([255])), store.v.put('a', 'x')]);
  const [failed, next] = [store.v.getMany(['a', 'bad', 'a']), store.v.get('a')];
  await failsWith(failed, 'CODEC_FAILED', { metadata: { firstFailedIndex: '1' } });
  expect(await next).toBe('x');
});

test('in a batch, all keys are stored or none', async () => {
  const store = await open();
  expect(
    await store.batch(({ v }) => [v.putMany(entriesOf('a', 'b')), v.getMany(['b', 'c']), v.get('a')]),
  ).toEqual([['stored', 'stored'], ['of b', undefined], 'of a']);
  await failsWith(
    store.batch(({ v }) => [v.putMany(entriesOf('c', KEY_OVER_THE_LIMIT))]),
    'TOO_LARGE',
  );
  await failsWith(
    store.batch(({ v }) => [v.put('c', 'x'), v.putMany('c' as never)]),
    'INVALID_OPERATION',
  );
  expect(await store.v.get('c')).toBeUndefined();
});

test('on an owner, a failure that nobody awaits fails the commit', async () => {
  const owner = await it.client.own(it.name(), states);
  await owner.transaction(() => void owner.v.putMany(entriesOf('a', 'b')));
  const refusedByServer = owner.transaction(
    () => void owner.v.putMany(entriesOf('c', KEY_OVER_THE_LIMIT, 'd')),
  );
  await failsWith(refusedByServer, 'TRANSACTION_FAILED');
  await failsWith(
    owner.transaction(() => void owner.v.putMany([['c', 5 as never]])),
    'CODEC_FAILED',
  );
  expect(await owner.v.getMany(['a', 'b', 'c', 'd'])).toEqual(['of a', 'of b', undefined, undefined]);
  await owner.release();
});

test('each late entry is reported, unless the outcomes were asked for', async () => {
  const store = await open();
  await store.advanceWatermark(100);
  const putLate = () => store.timed.putMany(entriesOf('a', 'b'), { eventTimeMs: 5 });
  const awaitedLater = putLate();
  void putLate();
  expect(await putLate()).toEqual(['late', 'late']);
  expect(await awaitedLater).toEqual(['late', 'late']);
  await failsWith(store.flush(), 'LATE_WRITE', { metadata: { count: '2' } });
});

test('across an orderly restart, each entry is put exactly once', async () => {
  const { v } = await open();
  const keys = Array.from({ length: 30_000 }, (_, index) => `k${index}`);
  const first = v.put('first', 'x');
  const outcomes = v.putMany(entriesOf(...keys), { ifAbsent: true });
  await first;
  await it.server.restart('SIGTERM');
  expect(await outcomes).toEqual(keys.map(() => 'stored'));
  expect(await v.getMany(keys)).toEqual(keys.map((key) => `of ${key}`));
});
