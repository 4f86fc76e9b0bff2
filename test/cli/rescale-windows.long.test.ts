import { arraySource, connect, createWorker, defineJob, json as jsonCodec } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { partitionOf } from '../../src/state/partitioners.js';
import { bytes } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { commandsFor } from './support.js';
import { takeWindows } from './windows.js';

const timeDomain = 'TIME_DOMAIN_EVENT';
const sum = { reducing: { reducer: 'REDUCER_SUM' } };
const windowed = (name: string, kind: object, type: string, sizeMs: number, slideMs = 0) => ({
  ...{ name, timeDomain, ...kind },
  window: { type: `WINDOW_TYPE_${type}`, sizeMs, slideMs },
});
const GAP_MS = 120;
const STATES = [
  windowed('tumbling', sum, 'TUMBLING', 700),
  windowed('hopping', sum, 'HOPPING', 1200, 100),
  windowed('session', { list: {} }, 'SESSION', GAP_MS),
  windowed('rolling', sum, 'ROLLING', 2000, 100),
  { name: 'counters', map: sum },
  { name: 'whole', list: {}, ttl: { ttlMs: 5000 }, expiresWhole: true, timeDomain },
];
const KEYS = Array.from({ length: 12 }, (_, index) => `key-${index}`);

/** Three seconds of records with distinct times, up to 250 ms out of order. */
const RECORDS = Array.from({ length: 300 }, (_, n) => ({
  key: KEYS[(n * n + (n >> 2)) % KEYS.length],
  timeMs: 10 * n + (n % 10) + (n % 3 === 0 ? 0 : 250 * (n % 2)),
  term: n + 1,
}));

function writesOf({ key, timeMs, term }) {
  const address = { key: bytes(key), eventTimeMs: timeMs };
  const append = { values: [bytes(`${term}`)] };
  return [
    ...['tumbling', 'hopping', 'rolling'].map((state) => ({ state, ...address, add: { int64Value: term } })),
    { state: 'counters', ...address, add: { int64Value: term, mapKey: bytes('all') } },
    ...['session', 'whole'].map((state) => ({ state, ...address, append })),
  ];
}

const recordsOf = (key: string, fromMs = -Infinity, toMs = Infinity) =>
  RECORDS.filter((it) => it.key === key && it.timeMs >= fromMs && it.timeMs < toMs).sort(
    (a, b) => a.timeMs - b.timeMs,
  );
const totalOf = (records) => `${records.reduce((total, { term }) => total + term, 0)}`;

/** The key's windows, computed from all its records at once. */
function windowsOf(key: string): string[] {
  const lines = [];
  for (const { name, window } of STATES.slice(0, 2)) {
    const { sizeMs, slideMs } = window;
    for (let startMs = -sizeMs; startMs < 4000; startMs += slideMs || sizeMs) {
      const records = recordsOf(key, startMs, startMs + sizeMs);
      if (records.length > 0) lines.push(`${name} ${key} ${startMs} ${startMs + sizeMs} ${totalOf(records)}`);
    }
  }
  const sessions = [];
  for (const record of recordsOf(key)) {
    if (record.timeMs < sessions.at(-1)?.at(-1).timeMs + GAP_MS) sessions.at(-1).push(record);
    else sessions.push([record]);
  }
  for (const records of sessions)
    lines.push(
      `session ${key} ${records[0].timeMs} ${records.at(-1).timeMs + GAP_MS} ${records.map(({ term }) => term)}`,
    );
  return lines;
}

/** Gives a third of the records to 2 stores, the next third to 3 and the last to 1, with a rescale between. */
async function inPhases(server, work): Promise<void> {
  const counts = [2, 3, 1];
  for (const [phase, count] of counts.entries()) {
    const change = ['--from', `${counts[phase - 1]}`, '--to', `${count}`, '--partitioner', 'murmur2'];
    if (phase > 0) await commandsFor(server).json('rescale', 'job', ...change, '--no-positions');
    const records = RECORDS.slice(100 * phase, 100 * (phase + 1));
    for (let index = 0; index < count; index++) {
      const own = records.filter(({ key }) => partitionOf(bytes(key), 'murmur2', count) === index);
      await work(`job-${index}`, own, phase);
    }
  }
}

test('2 stores become 3 and then 1 in mid-window, and every window fires once with all its records', async () => {
  const server = await InProcessServer.start({ repository: testDirectory() });
  const { client } = server;
  const { json } = commandsFor(server);
  for (const store of ['job-0', 'job-1']) await client.call('Open', { store, states: STATES });

  const fired = [];
  await inPhases(server, async (store, records, phase) => {
    // The stores' watermarks differ. One has its windows only due, one has them taken, and one has them queued.
    const timeMs = 1000 * (phase + 1) - (store === 'job-1' ? 1 : 300);
    await client.execute(store, ...records.flatMap(writesOf), { advanceWatermark: { timeMs } });
    if (store === 'job-1') fired.push(...(await takeWindows(client, store)));
    if (store === 'job-2') await client.call('Sweep', { store });
  });

  const reads = (key: string) => [
    { state: 'rolling', key: bytes(key), eventTimeMs: 3299, get: {} },
    { state: 'counters', key: bytes(key), get: { mapKey: bytes('all') } },
    { state: 'whole', key: bytes(key), eventTimeMs: recordsOf(key).at(-1).timeMs + 4999, range: {} },
  ];
  for (const key of KEYS) {
    const [rolling, counter, { page }] = await client.execute('job-0', ...reads(key));
    expect([rolling.entry.int64Value, counter.entry.int64Value, page.entries.length]).toEqual([
      totalOf(recordsOf(key, 1300)),
      totalOf(recordsOf(key)),
      recordsOf(key).length,
    ]);
  }
  await client.execute('job-0', { advanceWatermark: { timeMs: 10_000 } });
  fired.push(...(await takeWindows(client, 'job-0')));
  expect(fired.sort()).toEqual(KEYS.flatMap(windowsOf).sort());
  expect(await json('verify')).toEqual([{ store: 'job-0', problems: [] }]);
});

test("an ordered input's waiting records go with their keys, and are handled once and in time order", async () => {
  const server = await InProcessServer.start({ repository: testDirectory() });
  const client = connect(server.address);
  onTestFinished(() => client.close());
  const job = defineJob({})
    .input('records', {
      decode: ({ value }) => value,
      key: ({ key }) => key,
      time: ({ timeMs }) => timeMs,
      disorder: '1500ms',
      ordered: jsonCodec(),
      onRecord: (record, { emit }) => emit(record),
    })
    .onRejected(({ reason }, { emit }) => emit({ reason }));
  const handled = [];
  const sink = { write: (outputs) => void handled.push(...outputs.map(({ value }) => value)) };

  await inPhases(server, async (store, records, phase) => {
    const worker = createWorker(client, job, { store, sources: { records: arraySource(records) }, sink });
    await (phase < 2 ? worker.run() : worker.drain({ all: true }));
  });
  expect(handled).toHaveLength(RECORDS.length);
  for (const key of KEYS) expect(handled.filter((record) => record.key === key)).toEqual(recordsOf(key));
});
