import { join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { connect, json, reducingState, valueState } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { TestServer } from '../../../test/support/server.js';
import { useServer } from './fixture.js';

const it = useServer();

/** Adds from many lanes, restarts the server meanwhile, and counts what the callers were told. */
async function addAcrossRestart(signal) {
  const store = await it.client.open(it.name(), { sum: reducingState('sum') });
  const told = { done: 0, unknown: 0, refused: 0 };
  let isOver = false;
  const lanes = Array.from({ length: 600 }, async () => {
    while (!isOver) {
      await store.sum.add('k', 1).then(
        () => told.done++,
        (error) => told[error.outcomeUnknown ? 'unknown' : 'refused']++,
      );
    }
  });
  await expect.poll(() => told.done, { timeout: 30_000 }).toBeGreaterThan(2000);
  if (signal === 'SIGKILL') {
    // A running server may have answered every add. Once a frozen one's answers are read, all lanes wait.
    it.server.signal('SIGSTOP');
    for (let done = -1; done !== told.done; await setImmediate()) {
      done = told.done;
      await setTimeout(50);
    }
  }
  await it.server.restart(signal);
  isOver = true;
  await Promise.all(lanes);
  return { ...told, stored: await store.sum.get('k') };
}

test('after an orderly restart every add has counted once', async () => {
  const { done, unknown, stored } = await addAcrossRestart('SIGTERM');
  expect({ stored, unknown }).toEqual({ stored: done, unknown: 0 });
});

test('after a crash the adds in flight are reported as unknown, and not sent again', async () => {
  const { done, unknown, stored } = await addAcrossRestart('SIGKILL');
  expect(unknown).toBeGreaterThan(0);
  expect(stored).toBeGreaterThanOrEqual(done);
  expect(stored).toBeLessThanOrEqual(done + unknown);
});

test('a server that hangs meets the deadline, and the client recovers', async () => {
  const client = connect(it.server.address, { timeout: '1s' });
  const store = await client.open(it.name(), { sum: reducingState('sum') }, { timeout: '30s' });
  await expect.poll(() => store.sum.get('k'), { timeout: 30_000 }).toBeUndefined();
  it.server.signal('SIGSTOP');
  const results = await Promise.allSettled([
    store.sum.add('k', 1),
    store.sum.get('k'),
    client.admin.listStores(),
  ]);
  it.server.signal('SIGCONT');
  expect(results.map(({ reason }) => [reason.code, reason.outcomeUnknown])).toEqual([
    ['DEADLINE_EXCEEDED', true],
    ['DEADLINE_EXCEEDED', false],
    ['DEADLINE_EXCEEDED', false],
  ]);
  await expect.poll(() => store.sum.get('other'), { timeout: 30_000 }).toBeUndefined();
  await client.close();
});

/** More than the 1,000 stream resets at which the server closes a connection. */
const RESETS = 1500;

test.each([
  ['calls that time out', (store, timeout) => store.positions({ timeout })],
  ['watches that time out', (store, timeout) => store.watchEvents({ timeout }).next()],
])('%s during a pause leave owners, pipelines and watches alone', async (_name, call) => {
  const client = connect(it.server.address, { timeout: '1m', connectTimeout: '30s' });
  onTestFinished(() => client.close());
  const states = { sum: reducingState('sum') };
  const [owner, store] = [await client.own(it.name(), states), await client.open(it.name(), states)];
  const notice = store.watchEvents().next();
  await Promise.all([owner.sum.add('k', 1), store.sum.add('k', 1)]);
  it.server.signal('SIGSTOP');
  const added = store.sum.add('k', 1);
  const results = await Promise.allSettled(Array.from({ length: RESETS }, () => call(store, '2s')));
  it.server.signal('SIGCONT');
  expect(results.filter(({ reason }) => reason?.code === 'DEADLINE_EXCEEDED')).toHaveLength(RESETS);
  expect(await added).toBe(2);
  await expect.poll(() => store.positions(), { timeout: 30_000 }).toEqual(new Map());
  await store.setTimer('k', 0, { time: 'processing' });
  expect((await notice).done).toBe(false);
  await owner.commit();
  expect(await owner.sum.get('k')).toBe(1);
});

test("a socket's path is taken as it is written", async () => {
  const address = `unix:${join(it.server.directory, 'a%41 #b?c')}`;
  const server = await TestServer.start({ listen: [address] });
  onTestFinished(() => server.dispose());
  const client = connect(address, { connectTimeout: '30s' });
  expect(await client.admin.listStores()).toEqual([]);
  await client.close();
});

test('with no server, nothing is sent and the error says so', async () => {
  const client = connect(`unix:${join(it.server.directory, 'none')}`, { connectTimeout: 20 });
  await expect(client.open('s', {})).rejects.toMatchObject({ reason: 'UNAVAILABLE', outcomeUnknown: false });
  await client.close();
  expect(() => connect('http://localhost')).toThrow(/host:port/);
});

test('pending operations are bounded, and close waits for them', async () => {
  const client = connect(it.server.address, { maxPendingBytes: 100_000 });
  const store = await client.open(it.name(), { v: valueState(json()) });
  const puts = Promise.allSettled(Array.from({ length: 2000 }, (_, key) => store.v.put(String(key), key)));
  await client.close();
  const outcomes = (await puts).map((result) => result.value ?? result.reason.reason);
  expect(new Set(outcomes)).toEqual(new Set(['stored', 'LIMIT_REACHED']));
  const { states } = await it.client.admin.describeStore(store.name);
  expect(Number(states[0].entries)).toBe(outcomes.indexOf('LIMIT_REACHED'));
  await expect(store.v.get('0')).rejects.toMatchObject({ reason: 'CLOSED' });
});
