import { arraySource, connect, createWorker, defineJob, json } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { bytes } from '../server/fixture.js';
import { START_MS } from '../support/in-process.js';
import { EVENT } from '../telemetry/workload.js';
import { Scene } from './scene.js';

const sum = { reducing: { reducer: 'REDUCER_SUM' }, timeDomain: EVENT };
const STATES = [
  {
    name: 'daily',
    ...sum,
    window: { type: 'WINDOW_TYPE_HOPPING', sizeMs: 7 * 86_400_000, slideMs: 86_400_000 },
  },
  { name: 'recent', ...sum, window: { type: 'WINDOW_TYPE_ROLLING', sizeMs: 3_600_000, slideMs: 60_000 } },
  { name: 'visit', ...sum, window: { type: 'WINDOW_TYPE_SESSION', sizeMs: 1000 } },
];

/** Adds a new key to each state every 5 s for 90 s, and gives the page of that store. */
async function afterWrites(movesWatermark: boolean) {
  const scene = await Scene.start();
  const { client, clock } = scene.server;
  await client.call('Open', { store: 'w', states: STATES });
  while (clock.nowMs() < START_MS + 90_000) {
    const timeMs = clock.nowMs();
    const add = { key: bytes(`${timeMs}`), eventTimeMs: timeMs, add: { int64Value: 1 } };
    await client.execute('w', ...STATES.map(({ name }) => ({ state: name, ...add })));
    if (movesWatermark) await client.execute('w', { advanceWatermark: { timeMs } });
    await scene.wait(5000);
  }
  const { findings, states, stores } = await scene.status('filter=w/');
  const rows = states.rows.map(({ state, ttl, why }) => `${state}: ${ttl}: ${why}`).sort();
  return { titles: findings.map(({ title }) => title), rows, eventsDue: stores.rows[0].eventsDue };
}

test('windows that fill up are no trouble, and closed ones count as events due', async () => {
  expect(await afterWrites(true)).toEqual({
    titles: [],
    rows: [
      'daily: hopping 7d every 1d (event time): Its windows are still open',
      'recent: rolling 1h every 1m (event time): Its windows are still open',
      'visit: session gap 1s (event time): ',
    ],
    eventsDue: '17',
  });
});

test('windows that a stalled watermark keeps open say so', async () => {
  const { titles, rows } = await afterWrites(false);
  expect(titles).toEqual(['The watermark has stalled']);
  expect(rows.map((row) => row.split(': ')[2])).toEqual(Array(3).fill(titles[0]));
});

test("an ordered input's waiting records need no TTL", async () => {
  const scene = await Scene.start();
  const client = connect(scene.server.address);
  onTestFinished(() => client.close());
  const job = defineJob({})
    .input('clicks', {
      decode: ({ value }) => value,
      key: () => 'k',
      time: (timeMs) => timeMs,
      disorder: '1h',
      ordered: json(),
      onRecord() {},
    })
    .onRejected(() => {});
  for (const log = []; log.length < 18; await scene.wait(5000)) {
    log.push(scene.server.clock.nowMs());
    await createWorker(client, job, { store: 'w', sources: { clicks: arraySource(log) } }).run();
  }
  const { findings, states } = await scene.status('filter=waiting');
  expect(findings).toEqual([]);
  expect(states.rows).toMatchObject([
    { state: 'ebbstore.waiting', entries: '18', why: 'Records wait for the watermark' },
  ]);
});
