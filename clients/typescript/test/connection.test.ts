import { join } from 'node:path';
import { connect, json, reducingState, valueState } from '@ebbstore/client';
import { expect, test } from 'vitest';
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
