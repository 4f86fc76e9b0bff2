import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { KIB, MIB } from '../../src/base/limits.js';
import { CompactCopy } from '../../src/storage/lmdb/compact-copy.js';
import { COMMIT, get, put, STATES, summary } from '../server/fixture.js';
import { InProcessServer } from '../support/in-process.js';

const store = 'orders';

/** A store with 8 MiB in its data file, all of which expires in a second, and one entry that stays. */
async function filledServer() {
  const server = await InProcessServer.start();
  await server.client.call('Open', { store, states: STATES });
  const puts = Array.from({ length: 128 }, (_, key) => ({
    ...put(`${key}`, Buffer.alloc(64 * KIB)),
    ttlMs: 1000,
  }));
  await server.client.execute(store, ...puts, put('kept', '0'));
  await server.client.call('Verify', { store });
  return server;
}

/** Runs `meanwhile` when a compaction has copied its first slice, and holds the compaction until it is done. */
function duringCopy(meanwhile) {
  const { step } = CompactCopy.prototype;
  const spy = vi.spyOn(CompactCopy.prototype, 'step').mockImplementation(async function (pacer) {
    spy.mockRestore();
    const isWhole = await step.call(this, pacer);
    await meanwhile();
    return isWhole;
  });
}

test('after a mass expiry, an idle store gives its space back by itself, once', async () => {
  const { host, clock, client, logs } = await filledServer();
  const { engine } = host.registry.serving(store);
  clock.stepTo(clock.nowMs() + 1000);
  await host.cleanup.tick();
  expect(await engine.diskBytes()).toBeGreaterThan(8 * MIB);
  for (let second = 0; second < 100; second++) await host.compaction.look();
  expect(await engine.diskBytes()).toBeLessThan(100 * KIB);
  expect(logs.filter(({ msg }) => msg === 'Compacted a store')).toHaveLength(1);
  expect(summary(await client.execute(store, get('kept'), get('0')))).toEqual(['0', 'done']);
});

test('an owner commits, and a snapshot and Verify run, in the middle of Compact', async () => {
  const server = await filledServer();
  const { client, clock, host } = server;
  const owner = await client.own({ claim: { store } });
  clock.stepTo(clock.nowMs() + 1000);
  await host.cleanup.tick();
  duringCopy(async () => {
    await owner.run(put('kept', '1'), COMMIT);
    await client.restore({ store: 'copy' }, await client.snapshot(store));
    expect(await client.call('Verify', { store })).toEqual({ problems: [] });
    await owner.run(put('open', '2'));
  });
  const { diskBytesBefore, diskBytesAfter } = await client.call('Compact', { store });
  expect([diskBytesBefore > 8 * MIB, diskBytesAfter < MIB]).toEqual([true, true]);
  expect(summary(await owner.run(get('kept'), COMMIT))).toEqual(['1', 'done']);
  await server.restart();
  expect(summary(await server.client.execute(store, get('kept'), get('open')))).toEqual(['1', '2']);
  expect(summary(await server.client.execute('copy', get('kept')))).toEqual(['1']);
});

test('a drop ends a compaction, and leaves no file', async () => {
  const { client, host, dataDirectory } = await filledServer();
  const { engine } = host.registry.serving(store);
  let dropped: Promise<unknown> | undefined;
  duringCopy(async () => {
    dropped = client.call('DropStore', { store });
    await expect.poll(() => engine.isRunning, { timeout: 30_000 }).toBe(false);
  });
  await expect(client.call('Compact', { store })).rejects.toMatchObject({ reason: 'STORE_NOT_FOUND' });
  await dropped;
  expect(['stores', 'scratch'].flatMap((name) => readdirSync(join(dataDirectory, name)))).toEqual([]);
});
