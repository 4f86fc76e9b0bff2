// Jobs with more to do than one commit, one page or the server's memory of events holds.
import { setTimeout as sleep } from 'node:timers/promises';
import { arraySource, createWorker, defineJob, string, valueState } from '@ebbstore/client';
import { expect, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';

const it = useServer();
const rows = { decode: ({ value }) => value, key: ({ key }) => key, time: ({ time }) => time };
const range = (length) => Array.from({ length }, (_, index) => index);

function workerFor(job, records, options = {}) {
  const seen = { outputs: [], commits: 0, store: options.store ?? it.name() };
  const worker = createWorker(
    it.client,
    job.onRejected(({ message }) => Promise.reject(new Error(message))),
    {
      store: seen.store,
      sources: { in: arraySource(records) },
      sink: { write: (outputs) => outputs.forEach((output) => void seen.outputs.push(output)) },
      onCommit: () => void seen.commits++,
      ...options,
    },
  );
  return Object.assign(seen, { worker });
}

test('a timer that starts far behind catches up beside other keys, and keeps its ids over a crash', async () => {
  const PERIODS = 25_000;
  let crashAtMs = 20_000;
  const job = defineJob({})
    .input('in', {
      ...rows,
      onRecord: ({ key }, { setTimer, emit }) => (key === 'behind' ? setTimer(0) : emit(key)),
    })
    .onTimer(({ timeMs }, { setTimer, emit }) => {
      if (timeMs === crashAtMs) throw new Error('A crash.');
      emit(timeMs);
      if (timeMs + 1 < PERIODS) setTimer(timeMs + 1);
    });
  const seen = workerFor(
    job,
    ['before', 'behind', 'after'].map((key) => ({ key, time: 1e6 })),
  );
  await expect(seen.worker.run()).rejects.toThrow('A crash.');
  expect(seen.outputs.length).toBeGreaterThan(1000);
  crashAtMs = -1;
  await seen.worker.run();
  expect(seen.outputs.map(({ id, value }) => `${id.split('/')[1]} ${value}`)).toEqual([
    'record:in:0#0 before',
    ...range(PERIODS).map((timeMs) => `record:in:1#${timeMs} ${timeMs}`),
    'record:in:2#0 after',
  ]);
});

test('repeating timers of many keys cross a gap in the log in time order, with commits on the way', async () => {
  const [KEYS, PERIODS] = [200, 1000];
  const job = defineJob({})
    .input('in', {
      ...rows,
      onRecord: ({ key, time }, { setTimer, emit }) => (key === 'end' ? emit('end') : setTimer(time + KEYS)),
    })
    .onTimer(({ timeMs }, { setTimer, emit }) => {
      emit(timeMs);
      setTimer(timeMs + KEYS);
    });
  const records = [...range(KEYS).map((time) => ({ key: time, time })), { key: 'end', time: KEYS * PERIODS }];
  const seen = workerFor(job, records);
  await seen.worker.run();
  expect(seen.outputs.map(({ value }) => value)).toEqual([...range(KEYS * PERIODS).slice(KEYS), 'end']);
  expect(seen.commits).toBeGreaterThan(5);
});

test('a key whose handler suddenly turns slow does not hold up commits for its whole queue', async () => {
  const job = defineJob({}).input('in', { ...rows, onRecord: ({ index }) => index >= 3000 && sleep(100) });
  const records = range(6000).flatMap((index) => ({
    key: index % 500 === 499 ? index : 'hot',
    time: 0,
    index,
  }));
  let position = 0n;
  const onCommit = (positions) => {
    position = positions.get('in');
  };
  const { worker } = workerFor(job, records, { onCommit, commitRecords: 1_000_000, commitEvery: '1s' });
  void worker.run();
  await expect.poll(() => position, { timeout: 120_000 }).toBeGreaterThan(3000n);
  await worker.stop();
  expect(position).toBeLessThan(3400n);
});

test('300,000 timers and expiries, many of them at one time, come once each and in order', async () => {
  const KEYS = 150_000;
  const job = defineJob({ mark: valueState(string(), { time: 'event', ttl: '1h', notifyOnExpiry: true }) })
    .input('in', {
      ...rows,
      onRecord({ time }, { state, setTimer }) {
        state.mark.put('');
        setTimer(time + 3_600_000);
      },
    })
    .onTimer((_, { emit }) => emit('timer'))
    .onExpiry((_, { emit }) => emit('expiry'));
  const records = range(KEYS).map((index) => ({ key: `${1e6 + index}`, time: Math.floor(index / 10_000) }));
  const expected = range(KEYS / 10_000).flatMap((time) =>
    ['timer', 'expiry'].flatMap((kind) =>
      records.filter((each) => each.time === time).map(({ key }) => `${kind} ${key}`),
    ),
  );
  // The first drains in the run that set them, and the second finds them in the store.
  for (const isResumed of [false, true]) {
    const seen = workerFor(job, records);
    if (isResumed) await seen.worker.run();
    await seen.worker.drain();
    const said = seen.outputs.map(({ key, value }) => `${value} ${key}`);
    expect([said.length, said.findIndex((line, index) => line !== expected[index])]).toEqual([2 * KEYS, -1]);
    expect(await it.client.admin.verify(seen.store)).toEqual([]);
  }
});

test('more processing-time timers than a round holds all fire before the run ends', async () => {
  const job = defineJob({})
    .input('in', { ...rows, onRecord: (_, { setTimer }) => setTimer(1, { time: 'processing' }) })
    .onTimer((_, { emit, key }) => emit(key));
  const seen = workerFor(
    job,
    range(10_000).map((key) => ({ key, time: 0 })),
    { commitEvery: '1h' },
  );
  await seen.worker.run();
  expect([seen.outputs.length, new Set(seen.outputs.map(({ value }) => value)).size]).toEqual([
    10_000, 10_000,
  ]);
});
