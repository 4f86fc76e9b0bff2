// What the scenarios cannot show of windows: the client's own refusals, and what it holds and sends in a worker.
import {
  arraySource,
  bytes,
  createWorker,
  decayState,
  defineJob,
  json,
  listState,
  reducingState,
  rolling,
  SKIP,
  string,
  testJob,
  valueState,
  windowed,
} from '@ebbstore/client';
import { describe, expect, test } from 'vitest';
import { collect, failsWith, useServer } from './fixture.js';

const it = useServer();
const sum = reducingState('sum');
const SECONDS = { tumbling: '1s' };
const INPUT = { decode: ({ value }) => value, key: ({ key = 'k' }) => key, time: ({ timeMs }) => timeMs };

const reportRejection = ({ reason, record }, { emit }) => emit(`${reason} ${record.offset}`);
const pagesInHand = (harness) => harness.run.records.inHand.pages.size;

test.each([
  [() => windowed(valueState(string()), SECONDS), 'Only listState(), reducingState() and statsState()'],
  [() => windowed(windowed(sum, SECONDS), SECONDS), 'Only listState()'],
  [() => windowed(sum, {}), 'tumbling, hopping or session'],
  [() => windowed(sum, { tumbling: '1s', session: '1s' }), "An option is 'session'"],
  [() => windowed(sum, { tumbling: '1s', lateness: '1s' }), "An option is 'lateness'"],
  [() => windowed(sum, { hopping: '1m' }), 'every is undefined'],
  [() => windowed(sum, { session: 0 }), 'session is 0'],
  [
    () => windowed(reducingState('sum', { time: 'event' }), { ...SECONDS, time: 'processing' }),
    'in event time',
  ],
  [() => rolling(sum, { last: '1m', every: '1s', allowedLateness: 1 }), "An option is 'allowedLateness'"],
  [() => valueState(string(), { ttl: '1m', expiresWhole: true }), "An option is 'expiresWhole'"],
])('a wrong declaration is refused: %#', (declare, message) => expect(declare).toThrow(message));

test('the server refuses a window on a state with a TTL, or on a sum that decays', async () => {
  for (const state of [reducingState('sum', { ttl: '1m' }), decayState('1m')])
    await failsWith(it.client.open(it.name(), { state: windowed(state, SECONDS) }), 'INVALID_DESCRIPTOR');
});

test('windows are in event time and rolling aggregates in processing time, unless either part says otherwise', async () => {
  const steps = { last: '1m', every: '1s' };
  const { states } = await it.client.open(it.name(), {
    a: windowed(sum, SECONDS),
    b: windowed(reducingState('sum', { time: 'processing' }), SECONDS),
    c: rolling(sum, steps),
    d: rolling(reducingState('sum', { time: 'event' }), steps),
  });
  const added = await Promise.all(
    Object.values(states).map((state) => state.add('k', 1).catch(({ reason }) => reason)),
  );
  expect(added).toEqual(['EVENT_TIME_REQUIRED', 'stored', 1, 'EVENT_TIME_REQUIRED']);
});

test('a window whose value cannot be decoded does not block a poll, and shows in a description', async () => {
  const raw = await it.client.open(it.name(), { list: windowed(listState(bytes()), SECONDS) });
  await raw.list.append('bad', Buffer.from([0xff]), { eventTimeMs: 1 });
  await raw.list.appendAll('good', [Buffer.from('a'), Buffer.from('b')], { eventTimeMs: 1002 });
  await raw.advanceWatermark(2000);
  const text = { encode: string().encode, decode: string().decode };
  const store = await it.client.open(raw.name, { list: windowed(listState(text), SECONDS) });
  const [bad, good] = (await store.pollEvents()).events.sort((a, b) => a.startMs - b.startMs);
  expect(() => bad.value).toThrow('could not decode');
  expect(good).toMatchObject({ type: 'window', startMs: 1000, endMs: 2000, late: false, value: ['a', 'b'] });
  expect(good.entries.map(({ timestampMs }) => timestampMs)).toEqual([1002, 1002]);
  const [{ events }] = await collect(it.client.admin.describeKey(store.name, 'good'));
  expect(events).toMatchObject([{ cause: { case: 'window', value: { bounds: { startMs: 1000n } } } }]);
});

test('a state that has got another window fails its operations and polls', async () => {
  const store = await it.client.open(it.name(), { count: windowed(sum, SECONDS) });
  await it.client.admin.dropState(store.name, 'count');
  await it.client.open(store.name, { count: windowed(sum, { tumbling: '2s' }) });
  await failsWith(store.count.add('k', 1, { eventTimeMs: 0 }), 'DESCRIPTOR_MISMATCH');
  await failsWith(store.pollEvents(), 'DESCRIPTOR_MISMATCH');
});

test('an add that no window takes is reported if nobody awaits it', async () => {
  const store = await it.client.open(it.name(), { count: windowed(sum, SECONDS) });
  await store.advanceWatermark(5000);
  void store.count.add('k', 1, { eventTimeMs: 0 });
  await failsWith(store.flush(), 'LATE_WRITE');
});

test('a read of event-time state without a time says what it was answered as of', async () => {
  const store = await it.client.open(it.name(), {
    value: valueState(string(), { time: 'event' }),
    list: listState(string(), { time: 'event' }),
  });
  await store.advanceWatermark(7);
  await store.value.put('k', 'a', { eventTimeMs: 9 });
  expect(await store.value.getEntry('k')).toMatchObject({ value: 'a', asOfMs: 7 });
  expect(await store.value.getEntry('absent')).toBeUndefined();
  expect(await store.list.page('k')).toMatchObject({ entries: [], asOfMs: 7 });
});

describe('a worker', () => {
  const counting = (onRecord) =>
    defineJob({ count: windowed(sum, { ...SECONDS, allowedLateness: '2s' }) }, { watermarkStep: 1 })
      .input('in', { ...INPUT, onRecord })
      .onRejected(reportRejection);
  const reportWindow = ({ startMs, value, late }, { emit }) => emit(`${startMs} ${value} ${late}`);

  test('needs a handler for its windows', async () => {
    const job = counting(() => {});
    await expect(testJob(it.client, job)).rejects.toThrow('"count" has windows, so the job needs onWindow');
  });

  test('asks for the answer to an add only if the record is late', async () => {
    const results = [];
    const job = counting((_record, { state }) => results.push(state.count.add(1))).onWindow(reportWindow);
    const harness = await testJob(it.client, job);
    for (const timeMs of [0, 1500]) await harness.send('in', { timeMs });
    expect(await harness.send('in', { timeMs: 10 })).toEqual(['0 2 true']);
    // An operation that is asked about gets a promise of its own.
    expect(results.map((result) => result === results[0])).toEqual([true, true, false]);
    expect(await Promise.all(results)).toEqual(['stored', 'stored', 'stored']);
    expect(pagesInHand(harness)).toBe(0);
  });

  test('keeps a record until it is known whether a window took it, and no longer', async () => {
    const job = counting(({ ownMs }, { state }) => void state.count.add(1, { eventTimeMs: ownMs }));
    const harness = await testJob(
      it.client,
      job.onWindow(() => {}),
    );
    expect(await harness.send('in', { timeMs: 9000, ownMs: 9500 })).toEqual([]);
    expect(await harness.send('in', { timeMs: 9000, ownMs: 0 })).toEqual(['late 1']);
    expect(await harness.send('in', { timeMs: 8000, ownMs: 0 })).toEqual(['late 2']);
    expect(await harness.send('in', { timeMs: 0 })).toEqual(['late 3']);
    expect(pagesInHand(harness)).toBe(0);
  });
});

describe('an ordered input', () => {
  const ordered = (codec, onRecord, onRejected = reportRejection) =>
    defineJob({ value: valueState(json()) })
      .input('in', {
        ...INPUT,
        decode: ({ value }) => value ?? SKIP,
        disorder: '1m',
        ordered: codec,
        onRecord,
      })
      .onRejected(onRejected);

  async function outputsOf(job, source) {
    const outputs = [];
    const sink = { write: (some) => void outputs.push(...some.map(({ value }) => value)) };
    await createWorker(it.client, job, { store: it.name(), sources: { in: source }, sink }).drain();
    return outputs;
  }

  test('holds no record in the client while it waits', async () => {
    const harness = await testJob(
      it.client,
      ordered(json(), ({ timeMs }, { emit }) => emit(timeMs)),
    );
    for (const timeMs of [50, 10]) expect(await harness.send('in', { timeMs })).toEqual([]);
    expect(pagesInHand(harness)).toBe(0);
    expect(await harness.advanceWatermark(50)).toEqual([10, 50]);
  });

  test('splits a batch that is too large for one request, and rejects what it cannot send', async () => {
    const large = Array.from({ length: 7 }, (_, index) => ({
      timeMs: 100 - index,
      text: 'x'.repeat(2_500_000),
    }));
    const odd = [{ timeMs: 1, text: 'é'.repeat(1_500_000) }, { timeMs: 2, text: Infinity }, null];
    const job = ordered(json(), ({ timeMs, text }, { emit }) => emit(`${timeMs} ${text.length}`));
    expect(await outputsOf(job, arraySource([...large, ...odd, { timeMs: 3, text: '' }]))).toEqual([
      'oversized 7',
      'unreadable 8',
      '3 0',
      ...large.map(({ timeMs }) => `${timeMs} 2500000`).reverse(),
    ]);
  });

  test('gives a record that is rejected after its wait with its exact offset and its decoded value', async () => {
    const record = { offset: 2n ** 60n + 1n, value: { timeMs: 5 } };
    const job = ordered(
      json(),
      (_record, { state }) => state.value.put(Infinity),
      ({ reason, record }, { emit }) => emit([reason, record]),
    );
    const source = {
      async *read({ position = 0n }) {
        if (position <= record.offset) yield [record];
      },
    };
    expect(await outputsOf(job, source)).toEqual([['unstorable', record]]);
  });

  test('fails the run if its codec cannot read a record that has waited', async () => {
    const codec = { encode: () => 'not JSON', decode: (encoded) => JSON.parse(encoded) };
    const job = ordered(codec, () => {});
    await expect(outputsOf(job, arraySource([{ timeMs: 1 }]))).rejects.toThrow(
      /offset 0 .* could not decode/,
    );
  });
});
