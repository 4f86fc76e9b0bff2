import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { bytes, COMMIT, Fixture, get, put, ROLLBACK, STATES, summary } from './fixture.js';
import { ownerInProcess, untilUnowned } from './owner-process.js';

const fixture = Fixture.shared();
const FENCED = { reason: 'FENCED', code: status.FAILED_PRECONDITION };
const OWNED = { reason: 'STORE_OWNED', code: status.FAILED_PRECONDITION };
const own = (store, request = {}) => fixture.client.own({ claim: { store }, ...request });

test('a claim creates the store, and the next one is told where to resume', async () => {
  const operations = [
    put('k', 'v'),
    { setPosition: { source: 's', offset: 4 } },
    { advanceWatermark: { timeMs: 9 } },
    COMMIT,
  ];
  const first = await fixture.client.own({ claim: { store: 'claimed', states: STATES }, operations });
  expect(first.claim).toEqual({ epoch: '1', positions: [] });
  await first.take(4);
  await first.finish();
  expect((await own('claimed')).claim).toEqual({
    epoch: '2',
    positions: [{ source: 's', offset: '4' }],
    watermarkMs: '9',
  });
});

test('a claim fences the owner before it, and rolls back its transaction', async () => {
  const store = await fixture.newStore();
  const first = await own(store);
  await first.run(put('k', 'committed'), COMMIT, put('k', 'open'));
  const second = await own(store);
  await expect(first.run(COMMIT)).rejects.toMatchObject(FENCED);
  expect(summary(await second.run(get('k')))).toEqual(['committed']);
});

test('of claims that race, each has its own epoch, and only the highest can commit', async () => {
  const store = await fixture.newStore();
  const owners = await Promise.all(Array.from({ length: 8 }, () => own(store)));
  owners.sort((a, b) => a.claim.epoch - b.claim.epoch);
  expect(owners.map(({ claim }) => claim.epoch).join('')).toBe('12345678');
  expect(await owners.pop().run(put('k', 'v'), COMMIT)).toEqual([{}, {}]);
  for (const owner of owners) await expect(owner.run(put('k', 'x'), COMMIT)).rejects.toMatchObject(FENCED);
});

test('a refused claim does not disturb the owner', async () => {
  const store = await fixture.newStore();
  const owner = await own(store, { ownerId: bytes('a') });
  await owner.run(put('k', 'v'));
  await expect(own(store, { ownerId: bytes('b'), resume: true })).rejects.toMatchObject(FENCED);
  const claim = { store, states: [{ name: 'value', map: {} }] };
  await expect(own(store, { claim })).rejects.toMatchObject({ reason: 'DESCRIPTOR_MISMATCH' });
  expect(summary(await owner.run(COMMIT, get('k')))).toEqual(['done', 'v']);
});

test('an owner resumes over a crash of the server, until another has claimed', async () => {
  const alone = await Fixture.forTest();
  const store = await alone.newStore();
  const resume = () => alone.client.own({ claim: { store }, ownerId: bytes('a'), resume: true });
  await expect(resume()).rejects.toMatchObject(FENCED);
  await (await alone.client.own({ claim: { store }, ownerId: bytes('a') })).run(
    put('k', '1'),
    COMMIT,
    put('k', '2'),
  );
  await alone.server.stop('SIGKILL');
  await alone.resume();
  const resumed = await resume();
  expect([resumed.claim.epoch, ...summary(await resumed.run(get('k')))]).toEqual(['2', '1']);
  await alone.client.own({ claim: { store } });
  await expect(resume()).rejects.toMatchObject(FENCED);
});

test('others read committed state during a transaction, and cannot write', async () => {
  const { client } = fixture;
  const store = await fixture.newStore();
  const owner = await own(store);
  expect(summary(await owner.run(put('k', '1'), COMMIT, put('k', '2'), get('k'))).at(-1)).toBe('2');
  const at = { store, state: 'value', key: bytes('k') };
  expect((await client.call('GetValue', at)).entry.value).toEqual(bytes('1'));
  expect((await client.call('Scan', at)).entries).toMatchObject([{ entry: { value: bytes('1') } }]);
  const pipeline = client.stream('Pipeline').send({ store, operations: [put('k', '3'), get('k')] });
  expect(summary(await pipeline.take(2))).toEqual(['STORE_OWNED', '1']);
  const refused = ['PutValue', 'ClearValue', 'Sweep', 'DropState', 'DropStore'];
  await Promise.all(refused.map((rpc) => expect(client.call(rpc, at)).rejects.toMatchObject(OWNED)));
  await owner.finish();
  await expect(client.call('PutValue', at)).rejects.toMatchObject(OWNED);
  expect(await fixture.read(store, 'k')).toEqual(['1']);
});

test('after a failure nothing commits until a Rollback', async () => {
  const owner = await own(await fixture.newStore());
  const results = await owner.run(
    put('k', '1'),
    { state: 'x', get: {} },
    COMMIT,
    put('k', '2'),
    COMMIT,
    ROLLBACK,
    get('k'),
  );
  expect(summary(results)).toEqual([
    'done',
    'STATE_NOT_FOUND',
    ...Array(3).fill('TRANSACTION_FAILED'),
    'done',
    'done',
  ]);
  expect(results[2].failure.code).toBe(status.ABORTED);
});

test('a claim is in the first message, and only there', async () => {
  const store = await fixture.newStore();
  const invalid = { reason: 'INVALID_OPERATION' };
  await expect(fixture.client.own({ operations: [COMMIT] })).rejects.toMatchObject(invalid);
  await expect(own(store, { resume: true })).rejects.toMatchObject(invalid);
  await expect((await own(store)).send({ claim: { store } }).next()).rejects.toMatchObject(invalid);
});

test.each([
  [
    'cancels its stream',
    async (store) => {
      const owner = await own(store);
      await owner.run(put('k', 'open'));
      owner.call.cancel();
    },
  ],
  ['is killed', async (store) => (await ownerInProcess(fixture, store)).kill('SIGKILL')],
])('an owner that %s mid-transaction is rolled back, and lets go', async (_how, vanish) => {
  const store = await fixture.newStore();
  await vanish(store);
  await untilUnowned(fixture, store);
  await fixture.client.call('Sweep', { store });
  expect(await fixture.read(store, 'k')).toEqual(['done']);
});

test('claims that are cancelled at once leave no owner behind', async () => {
  const store = await fixture.newStore();
  for (let round = 0; round < 20; round++) {
    const { call } = fixture.client.stream('Own').send({ claim: { store }, operations: [put('k', 'open')] });
    await fixture.client.call('ListStores');
    call.cancel();
  }
  await untilUnowned(fixture, store);
  expect(summary(await (await own(store)).run(get('k')))).toEqual(['done']);
});
