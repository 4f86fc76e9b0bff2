import { expect, test } from 'vitest';
import { STATE_METRICS, STORE_METRICS } from '../../src/monitoring/otel/metrics.js';
import { commandsFor } from '../cli/support.js';
import { InProcessServer } from '../support/in-process.js';
import { EVENT, puts, timer } from '../telemetry/workload.js';
import { Scene } from './scene.js';

const found = ({ findings }) =>
  Object.fromEntries(
    findings.map(({ title, cases }) => [
      title,
      cases.rows.map(({ store, state = '', detail }) => `${store}/${state} ${detail}`),
    ]),
  );

test('each trouble is found once it lasts, with its cause, and goes with its remedy', async () => {
  const scene = await Scene.start();
  await scene.work(50_000);
  expect(found(await scene.status())).toEqual({});

  await scene.work(40_000);
  const status = await scene.status();
  expect(found(status)).toEqual({
    'Growing with no TTL': ['logins/devices 432 more entries in 1m 30s.'],
    'The watermark has stalled': [
      'orders/ 1m 25s of writes with no advance. The input "payments" has never reported.',
    ],
    'A timer holds the event clock': ['trucks/ held for 1m 20s by a timer. Its key is truck-17'],
    'Cleanup is behind': [
      'logins/codes entries that expired 1m 20s ago are still there. Background cleanup is off.',
    ],
  });
  const troubled = status.states.rows.filter(({ needsAttention }) => needsAttention);
  expect(troubled.map(({ state, growth, why }) => [state, growth, why])).toEqual([
    ['codes', '+36', 'Cleanup is behind'],
    ['devices', '+288', 'Growing with no TTL'],
    ['unpaid', '+144', 'The watermark has stalled'],
    ['route', '+72', 'A timer holds the event clock'],
  ]);
  const { chart, states } = await scene.status('selected=visits/pages&filter=VISITS');
  expect([chart.entries.at(-1), chart.cleanedUpPerSecond.at(-1), states.rows.length]).toEqual([60, 2, 1]);

  const { client, clock } = scene.server;
  await client.call('Open', {
    store: 'logins',
    states: [{ name: 'devices', map: {}, ttl: { ttlMs: 1000 } }],
    update: true,
  });
  await client.call('Sweep', { store: 'logins' });
  await client.execute('orders', { advanceWatermark: { input: 'payments', timeMs: clock.nowMs() } });
  const [{ events }] = await client.execute('trucks', { pollEvents: {} });
  await client.execute('trucks', { ackEvents: { tokens: events.events.map(({ token }) => token) } });
  await scene.wait(5000);
  expect(found(await scene.status())).toEqual({});
  // A source that is quiet has not stalled.
  await client.call('DropState', { store: 'logins', state: 'codes' });
  await scene.wait(600_000);
  expect(found(await scene.status())).toEqual({});
});

test('where keys are hidden, no finding and no detail has one', async () => {
  const scene = await Scene.start({ showsKeys: false });
  await scene.work(10_000);
  await scene.wait(60_000);
  const status = await scene.status('selected=logins/devices');
  expect(Object.keys(found(status))).toContain('A timer holds the event clock');
  expect(status.detail.shardEntries.reduce((sum, entries) => sum + entries)).toBe(48);
  expect(JSON.stringify(status)).not.toMatch(/truck-17|user-/);
});

test('a store whose disk fails is pointed out, and its counts go on once it is back', async () => {
  const scene = await Scene.start();
  const { host, client } = scene.server;
  const cleanedUp = async () => (await scene.status('selected=logins/sessions')).detail.facts[1];
  await scene.work(5000);
  await scene.wait(30_000);
  expect(await cleanedUp()).toEqual(['Cleaned up', '30 by background']);

  const failing = host.registry.serving('logins');
  await failing.engine.durable();
  await host.registry.exclusively('logins', async () => {
    failing.engine.fail(new Error('The disk failed.'));
    await scene.sampler.step();
    expect(found(await scene.status())).toEqual({ 'Out of service': ['logins/ it answers no calls.'] });
  });
  await client.execute('logins', ...puts('sessions', 2));
  await scene.wait(30_000);
  expect(await cleanedUp()).toEqual(['Cleaned up', '32 by background']);
});

test('slow troubles reach describe and the metrics, and a store that merely resembles them has none', async () => {
  const scene = await Scene.start();
  await scene.addSlowTroubles(100_000);
  const { run, json } = commandsFor(scene.server);
  const [batches, blob, unmarked, well, reminders] = await Promise.all([
    ...['batches', 'blob', 'unmarked', 'well'].map(async (store) => (await json('describe', store)).findings),
    run('describe', 'reminders'),
  ]);
  expect(batches).toMatchObject([{ kind: 'ENTRIES_GROW', state: 'v' }]);
  expect(blob).toMatchObject([{ kind: 'VALUES_GROW', detail: 'its values grew by 9.77 KiB in 5m.' }]);
  expect(unmarked).toMatchObject([
    { kind: 'NO_WATERMARK', detail: '50 entries wait for one. Its input has never reported.' },
  ]);
  expect(well).toEqual([]);
  expect(reminders.stdout).toContain(
    'Needs attention: Timers are overdue\n  The store: at least 1,000 of its 100,000 timers are overdue, the oldest by 6m 59s',
  );

  const { stores, states } = scene.sampler.latest;
  const measure = (name, reading) =>
    [...STORE_METRICS, ...STATE_METRICS].find((metric) => metric.name === name).measure(reading);
  const raising = (name) => stores.filter((reading) => measure(name, reading)).map(({ store }) => store.name);
  expect(raising('ebbstore.store.timers_overdue')).toEqual(['reminders']);
  expect(raising('ebbstore.watermark.missing')).toEqual(['unmarked']);
  const growingParts = (store) =>
    measure('ebbstore.state.growing', states.get(`${store}/v`)).flatMap(([{ part }, value]) =>
      value ? part : [],
    );
  expect(['batches', 'blob', 'well'].map(growingParts)).toEqual([['entries'], ['values'], []]);
});

test('a server with no monitoring has findings too, but none for what a jump of the watermark just made due', async () => {
  const { client, clock } = await InProcessServer.start();
  const ttl = { ttlMs: 1000, cleanup: { disableBackground: true } };
  await client.call('Open', { store: 's', states: [{ name: 'v', value: {}, ttl, timeDomain: EVENT }] });
  const kindsAfter = async (durationMs: number) => {
    clock.advance(durationMs);
    return (await client.call('DescribeStore', { store: 's' })).findings.map(({ kind }) => kind);
  };
  const timers = Array.from({ length: 1000 }, (_, n) => timer(EVENT, 1e6 + n));
  await client.execute('s', ...timers, ...puts('v', 1, { eventTimeMs: 1 }));
  expect(await kindsAfter(5000)).toEqual([]);
  expect(await kindsAfter(60_000)).toEqual(['NO_WATERMARK']);
  await client.execute('s', { advanceWatermark: { timeMs: 1e9 } });
  expect(await kindsAfter(5000)).toEqual([]);
  expect(await kindsAfter(10_000)).toEqual(['CLEANUP_BEHIND']);
  expect(await kindsAfter(50_000)).toEqual(['EVENT_CLOCK_HELD', 'TIMERS_OVERDUE', 'CLEANUP_BEHIND']);
});

test('a quiet source has not stalled, though cleanup runs while its position is committed', async () => {
  const scene = await Scene.start();
  const { client, clock } = scene.server;
  await client.execute('logins', { advanceWatermark: { timeMs: clock.nowMs() } });
  const entries = Array.from({ length: 8 }, (_, n) => puts('sessions', 1, {}, n)[0]);
  await client.execute(
    'logins',
    ...entries.map((entry, n) => ({ ...entry, put: { ...entry.put, ttlMs: 15_000 * (n + 1) } })),
  );
  for (const [offset] of entries.entries()) {
    await client.execute('logins', { setPosition: { source: 'log', offset } });
    await scene.wait(15_000);
  }
  const { findings, detail } = await scene.status('selected=logins/sessions');
  expect([findings, detail.facts[1]]).toEqual([[], ['Cleaned up', '8 by background']]);
});
