import { defineJob, json, listState, testJob, valueState } from '@ebbstore/client';
import { expect, test } from 'vitest';
import { collect, useServer } from './fixture.js';

const it = useServer();
const states = { v: valueState(json()), l: listState(json()) };
/** More than one EraseKey removes, and than one page shows. */
const NAMESPACES = 5000;

async function fill(target) {
  const namespaces = Array.from({ length: NAMESPACES }, (_, index) => ({ namespace: `n${index}` }));
  await Promise.all([
    ...namespaces.map((options) => target.v.put('gone', 1, options)),
    target.l.appendAll('gone', [1, 2]),
    target.setTimer('gone', 5),
    target.v.put('kept', 1),
  ]);
}

async function entriesOf(store, key) {
  return (await collect(it.client.admin.describeKey(store, key))).flatMap(({ entries }) => entries);
}

test('a large key is shown in pages, and erased in full', async () => {
  const store = await it.client.open(it.name(), states);
  await fill(store);
  expect(await entriesOf(store.name, 'gone')).toHaveLength(NAMESPACES + 2);
  expect(await store.eraseKey('gone')).toEqual({ entries: NAMESPACES + 2, timers: 1 });
  expect(await entriesOf(store.name, 'gone')).toEqual([]);
  expect(await entriesOf(store.name, Buffer.from('kept'))).toMatchObject([{ state: 'v' }]);
  await expect(store.eraseKey(undefined)).rejects.toMatchObject({ reason: 'INVALID_OPERATION' });
});

test("an owner's erasure commits whole or not at all", async () => {
  const owner = await it.client.own(it.name(), states);
  await owner.transaction(() => fill(owner));
  await expect(owner.transaction(() => void owner.eraseKey('gone'))).rejects.toThrow('Await erasures');
  expect(await entriesOf(owner.name, 'gone')).toHaveLength(NAMESPACES + 2);
  await owner.transaction(() => owner.eraseKey('gone'));
  expect(await entriesOf(owner.name, 'gone')).toEqual([]);
  await owner.release();
});

test("a handler's erasure takes the key's timers and waiting expiries with it", async () => {
  const job = defineJob({ l: listState(json(), { time: 'event', ttl: 10, notifyOnExpiry: true }) })
    .input('in', {
      decode: ({ value }) => value,
      key: (key) => key,
      time: () => 0,
      onRecord(key, { state, setTimer, erase }) {
        state.l.appendAll([1, 2, 3]);
        setTimer(20);
        if (key !== 'at once') return;
        setTimer(-5);
        erase();
      },
    })
    .onTimer((_timer, { key, emit }) => emit(`timer ${key}`))
    .onExpiry(async (_expiry, { key, emit, erase }) => {
      emit(`expiry ${key}`);
      if (key === 'later') await erase();
    })
    .onRejected(({ message }, { emit }) => emit(message));
  const harness = await testJob(it.client, job);
  for (const key of ['at once', 'later', 'never']) expect(await harness.send('in', key)).toEqual([]);
  expect((await harness.advanceWatermark(100)).sort()).toEqual([
    'expiry later',
    ...Array(3).fill('expiry never'),
    'timer never',
  ]);
  await harness.close();
});

test('skew names the hottest key, and compaction keeps the contents', async () => {
  const store = await it.client.open(it.name(), states);
  await fill(store);
  const { hotKeys, shardEntries } = await it.client.admin.describeSkew(store.name, 'v');
  expect(Buffer.from(hotKeys[0].key).toString()).toBe('gone');
  expect(shardEntries.reduce((sum, entries) => sum + entries)).toBe(BigInt(NAMESPACES + 1));
  await store.eraseKey('gone');
  const { diskBytesBefore, diskBytesAfter } = await it.client.admin.compact(store.name);
  expect(diskBytesAfter).toBeLessThan(diskBytesBefore);
  expect(await store.v.get('kept')).toBe(1);
});
