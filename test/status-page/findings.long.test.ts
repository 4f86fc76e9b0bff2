import { expect, test } from 'vitest';
import { puts } from '../telemetry/workload.js';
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
    'Growing with no TTL': ['logins/devices 408 more entries in 1m 25s.'],
    'The watermark has stalled': [
      'orders/ 1m 25s of writes with no advance. The input "payments" has never reported.',
    ],
    'A timer holds the event clock': ['trucks/ held for 1m 25s by a timer of the key truck-17'],
    'Cleanup is behind': [
      'logins/codes entries that expired 1m 20s ago are still there. Background cleanup is off.',
    ],
  });
  expect(status.states.rows.slice(0, 4).map(({ state, growth, why }) => [state, growth, why])).toEqual([
    ['devices', '+288', 'Growing with no TTL'],
    ['unpaid', '+144', 'The watermark has stalled'],
    ['route', '+72', 'A timer holds the event clock'],
    ['codes', '+36', 'Cleanup is behind'],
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
