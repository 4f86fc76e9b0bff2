// What only real time, or real size, can show.
import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { COMMIT, Fixture, field, get, put, ROLLBACK, summary } from './fixture.js';
import { ownerInProcess, untilUnowned } from './owner-process.js';

const fixture = Fixture.shared();

// Two of these mostly wait, so they run together.
test.concurrent('a transaction times out after 60 s, and a quiet but living owner stays', async () => {
  const owner = await fixture.client.own({ claim: { store: await fixture.newStore() } });
  await owner.run(put('k', 'v'));
  await sleep(62_000);
  const results = await owner.run(COMMIT, COMMIT, ROLLBACK, get('k'));
  expect(summary(results)).toEqual(['TRANSACTION_TIMEOUT', 'TRANSACTION_FAILED', 'done', 'done']);
  expect(results[0].failure.code).toBe(status.ABORTED);
});

test.concurrent('an owner whose process is stopped is noticed by keepalive', async ({ onTestFinished }) => {
  const store = await fixture.newStore();
  (await ownerInProcess(fixture, store, onTestFinished)).kill('SIGSTOP');
  await untilUnowned(fixture, store);
  await fixture.client.call('Sweep', { store });
  expect(await fixture.read(store, 'k')).toEqual(['done']);
});

test.concurrent('millions of operations in one request are answered or refused cleanly', async () => {
  const store = await fixture.newStore();
  const operation = field(2, field(17));
  const request = (count) =>
    Buffer.concat([field(1, store), Buffer.alloc(count * operation.length, operation)]);
  expect((await fixture.client.call('Execute', request(2_000_000))).results).toHaveLength(2_000_000);
  await expect(fixture.client.call('Execute', request(3_000_000))).rejects.toMatchObject({
    reason: 'TOO_LARGE',
  });
  const responses = await fixture.client.stream('Pipeline').send(request(3_000_000)).finish();
  expect(responses.reduce((sum, { results }) => sum + results.length, 0)).toBe(3_000_000);
});

test('a server holds 1,024 stores, also over a restart, and no more', async () => {
  const alone = await Fixture.forTest();
  for (let count = 0; count < 1024; count += 16) {
    await Promise.all(
      Array.from({ length: 16 }, async () => alone.client.execute(await alone.newStore(), put('k', 'v'))),
    );
  }
  await alone.server.stop('SIGKILL');
  await alone.resume();
  await expect(alone.newStore()).rejects.toMatchObject({
    reason: 'LIMIT_REACHED',
    code: status.RESOURCE_EXHAUSTED,
  });
  for (const store of (await alone.client.call('ListStores')).stores)
    expect(await alone.read(store, 'k')).toEqual(['v']);
  await alone.client.call('DropStore', { store: 'store-1' });
  await alone.newStore();
});

test('open transactions hold 256 MiB together', async () => {
  const value = Buffer.alloc(3 * 1024 * 1024);
  const answers = [];
  for (let owners = 0; owners < 9; owners++) {
    const owner = await fixture.client.own({ claim: { store: await fixture.newStore() } });
    for (let key = 0; key < 10; key++) answers.push(...summary(await owner.run(put(`${key}`, value))));
  }
  expect(answers.indexOf('LIMIT_REACHED')).toBe(Math.floor(256 / 3));
});
