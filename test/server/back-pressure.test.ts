import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Fixture, get, put } from './fixture.js';

const fixture = Fixture.shared();
const MIB = 1024 * 1024;
const ADD = { state: 'sum', add: { int64Value: 1 } };

/** A count once it has stopped rising. A slow machine can only make it lower. */
async function settled(count) {
  for (let last = -1; ; await sleep(200)) {
    const now = await count();
    if (now === last) return now;
    last = now;
  }
}

test('a client that stops reading is made to wait, holds few requests, and loses nothing', async () => {
  const store = await fixture.newStore();
  await fixture.client.execute(store, put('large', Buffer.alloc(MIB)));
  const pipeline = fixture.connect().stream('Pipeline');
  pipeline.send({
    store,
    operations: Array(60)
      .fill([get('large'), ADD])
      .flat(),
  });
  // The client's own library buffers without bound until the first read, and then takes 16 responses ahead.
  const first = await pipeline.next();
  let uploaded = 0;
  for (let count = 0; count < 20; count++) {
    pipeline.call.write({ store, operations: [put('other', Buffer.alloc(MIB))] }, () => uploaded++);
  }
  const added = async () =>
    (await fixture.client.execute(store, { state: 'sum', get: {} }))[0].entry?.int64Value;
  expect(Number((await settled(added)) ?? 0)).toBeLessThan(30);
  expect(await settled(() => uploaded)).toBeLessThanOrEqual(2);
  expect(await fixture.client.execute(store, put('k', 'v'))).toEqual([{}]);
  expect([first, ...(await pipeline.finish())].flatMap(({ results }) => results)).toHaveLength(140);
  expect(await added()).toBe('60');
});

test('an owner that never reads can be replaced', async () => {
  const store = await fixture.newStore();
  const stalled = await fixture.connect().own({ claim: { store } });
  await stalled.run(put('large', Buffer.alloc(MIB)));
  stalled.send({ operations: Array(1000).fill(get('large')) });
  await stalled.next();
  const owner = await fixture.client.own({ claim: { store } });
  expect(await owner.run(get('large'))).toEqual([{}]);
  await expect(stalled.finish()).rejects.toMatchObject({ reason: 'FENCED' });
});

test('a flood on one stream does not keep another writer of the store waiting for its end', async () => {
  const store = await fixture.newStore();
  await fixture.client.execute(store, ADD);
  const flood = fixture.connect().stream('Pipeline');
  for (let count = 0; count < 300; count++) flood.send({ store, operations: Array(200).fill(ADD) });
  await flood.next();
  const finished = flood.finish();
  const [{ entry }] = await fixture.client.execute(store, ADD);
  expect(Number(entry.int64Value)).toBeLessThan(60_002);
  expect((await finished).at(-1).results.at(-1).entry.int64Value).toBe('60002');
});
