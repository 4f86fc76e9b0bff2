import * as ebb from '@ebbstore/client';
import { expect, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';

const { arraySource, createWorker, defineJob, json, reducingState, string, testJob, valueState } = ebb;
const it = useServer();
const patiently = { timeout: 30_000 };
const rows = { decode: ({ value }) => value, key: ({ key }) => key };
const timedRows = { ...rows, time: ({ time }) => time };
const reportRejected = ({ reason, record }, { emit }) => emit(`${reason} ${record.offset}`);

const counter = defineJob({ count: reducingState('sum') })
  .input('in', { ...rows, onRecord: async (_, { state, emit }) => emit(await state.count.add(1)) })
  .onRejected(reportRejected);

function workerFor(job, sources, options = {}) {
  const outputs = [];
  const store = options.store ?? it.name();
  const sink = { write: (batch) => void outputs.push(...batch) };
  const worker = createWorker(it.client, job, { store, sources, sink, ...options });
  return { worker, store, outputs, values: () => outputs.map(({ value }) => value) };
}

/** A source that never ends, with gaps in its offsets. It ignores the position, as a consumer that seeks late does. */
function liveSource(values) {
  return {
    positions: [],
    committed(position) {
      this.positions.push(position);
    },
    async *read() {
      for (let sent = 0; ; ) {
        const batch = values
          .slice(sent)
          .map((value, index) => ({ offset: BigInt(10 * (sent + index)), value }));
        sent += batch.length;
        yield batch;
      }
    },
  };
}

test('a timer that an earlier handler deleted is skipped, and one that it set takes its place in time', async () => {
  const job = defineJob({})
    .input('in', {
      ...timedRows,
      onRecord: (_, { setTimer }) => [10, 20, 30].map((timeMs) => setTimer(timeMs)),
    })
    .onTimer(({ timeMs }, { emit, setTimer, deleteTimer }) => {
      emit(timeMs);
      if (timeMs !== 10) return;
      deleteTimer(20);
      setTimer(15);
      setTimer(5);
    })
    .onRejected(reportRejected);
  const harness = await testJob(it.client, job);
  await harness.send('in', { key: 'k', time: 0 });
  expect(await harness.advanceWatermark(9)).toEqual([]);
  expect(await harness.advanceWatermark(30)).toEqual([10, 5, 15, 30]);
  expect(await harness.send('in', { key: 'k', time: 30 })).toEqual(['late 1']);
  await harness.close();
});

test.for([
  ['set again after a commit', [[10], [10]], [10]],
  ['set again and deleted', [[10], [10, -10]], []],
  ['set around another', [[10, 20, 10, 30]], [10, 20, 30]],
  ['set around another and deleted', [[10, 20, 10, -10]], [20]],
  ['deleted and set again', [[10], [-10, 10, -10, 10]], [10]],
])('a timer that is %s is counted and fired as one', async ([, steps, fired]) => {
  const job = defineJob({})
    .input('in', {
      ...timedRows,
      onRecord({ timesMs }, { setTimer, deleteTimer }) {
        for (const timeMs of timesMs) timeMs > 0 ? setTimer(timeMs) : deleteTimer(-timeMs);
      },
    })
    .onTimer(({ timeMs }, { emit }) => emit(timeMs))
    .onRejected(reportRejected);
  const harness = await testJob(it.client, job);
  for (const timesMs of steps) await harness.send('in', { key: 'k', time: 0, timesMs });
  expect(await it.client.admin.verify(harness.store)).toEqual([]);
  expect(await harness.advanceWatermark(30)).toEqual(fired);
  await harness.close();
});

test('a report of many operations, or of large ones, gets each result and ends its call once', async () => {
  const job = defineJob({ count: reducingState('sum'), text: valueState(string()) })
    .input('in', {
      ...rows,
      async onRecord(_, { state, emit }) {
        emit(await Promise.all(Array.from({ length: 300 }, () => state.count.add(1))));
        for (const letter of 'abc') state.text.put(letter.repeat(40_000));
      },
    })
    .onRejected(reportRejected);
  const harness = await testJob(it.client, job);
  expect(await harness.send('in', { key: 'k' })).toEqual([
    Array.from({ length: 300 }, (_, index) => index + 1),
  ]);
  expect(await harness.states.text.get('k')).toBe('c'.repeat(40_000));
  await harness.close();
});

test('processing-time timers and expiries follow the manual clock', async () => {
  const job = defineJob({ last: valueState(json(), { ttl: '1h', notifyOnExpiry: true }) })
    .input('in', {
      ...rows,
      onRecord({ value }, { state, setTimer }) {
        state.last.put(value.valueOf());
        setTimer(1000, { time: 'processing' });
      },
    })
    .onTimer((timer, { emit }) => emit(timer.time))
    .onExpiry(({ entry }, { emit, key }) => emit([key, entry.value]))
    .onRejected(reportRejected);
  const harness = await testJob(it.client, job);
  await harness.send('in', { key: 'k', value: 1 });
  await expect(harness.send('in', { key: 'k' })).rejects.toThrow(/offset 1 .*valueOf/);
  expect(await harness.advanceClock(3_599_999)).toEqual(['processing']);
  expect(await harness.states.last.get('k')).toBe(1);
  expect(await harness.advanceClock(1)).toEqual([['k', 1]]);
});

test('bad records go to onRejected, move no watermark, and change no state', async () => {
  const states = { text: valueState(string()), count: reducingState('sum') };
  const job = defineJob(states)
    .input('in', {
      ...timedRows,
      async onRecord({ size = 1 }, { state, emit }) {
        emit(await state.count.add(1));
        state.text.put('x'.repeat(size));
      },
    })
    .onRejected(reportRejected);
  const good = { key: 'k', time: 10 };
  const changes = [
    {},
    { time: 9 },
    { key: null },
    { time: 0.5 },
    { key: 'é'.repeat(801) },
    { time: Date.now() * 1000 },
    { size: 4 << 20 },
    {},
  ];
  const { worker, values } = workerFor(job, {
    in: arraySource([...changes.map((each) => ({ ...good, ...each })), null]),
  });
  await worker.run();
  expect(values()).toEqual([
    1,
    'late 1',
    'unreadable 2',
    'unreadable 3',
    'oversized 4',
    'future 5',
    'oversized 6',
    2,
    'unreadable 8',
  ]);
});

test('records that overflow a transaction only together are all handled', async () => {
  const job = defineJob({ text: valueState(string()) })
    .input('in', {
      ...rows,
      async onRecord(_, { state, emit }) {
        emit(await state.text.get().then(() => state.text.put('x'.repeat(3_000_000))));
      },
    })
    .onRejected(reportRejected);
  const { worker, values } = workerFor(job, { in: arraySource([...'abcdefghijkl'].map((key) => ({ key }))) });
  await worker.run();
  expect(values()).toEqual(Array(12).fill('stored'));
});

test('a handler or a sink that throws commits nothing', async () => {
  const source = arraySource([{ key: 'a' }, { key: 'b' }]);
  const job = counter.input('more', {
    ...rows,
    onRecord: ({ key }) => key === 'b' && Promise.reject(new Error('No.')),
  });
  const { worker, store, outputs } = workerFor(job, { in: source, more: source }, { commitEvery: '1h' });
  const message = 'Handling the record at offset 1 of input "more" failed: No.';
  await expect(worker.run()).rejects.toMatchObject({
    name: 'HandlerError',
    message,
    input: 'more',
    offset: 1,
  });
  expect(outputs).toEqual([]);
  const sink = { write: () => Promise.reject(new Error('Full.')) };
  await expect(workerFor(counter, { in: source }, { store, sink }).worker.run()).rejects.toThrow('Full.');
  const { positions, states } = await it.client.admin.describeStore(store);
  expect([positions, states.filter(({ entries }) => entries > 0n)]).toEqual([[], []]);
});

test('stop commits, abandon rolls back, and a fenced worker stops', async () => {
  const values = [{ key: 'k' }, { key: 'k' }];
  const source = liveSource(values);
  let taken = 0;
  const job = defineJob({ count: reducingState('sum') })
    .input('in', {
      ...rows,
      onRecord: (_, { state, emit }) =>
        state.count
          .add(1)
          .then(emit)
          .then(() => taken++),
    })
    .onRejected(reportRejected);
  const { worker, store, outputs } = workerFor(job, { in: source }, { commitEvery: '1h' });
  for (const [end, total] of [
    ['abandon', 2],
    ['stop', 4],
  ]) {
    const running = worker.run();
    await expect.poll(() => taken, patiently).toBe(total);
    await Promise.all([worker[end](), running]);
  }
  expect(outputs).toEqual(
    [0, 1].map((index) => ({ id: `${store}/record:in:${10 * index}#0`, key: 'k', value: index + 1 })),
  );
  expect([source.positions, (await it.client.admin.describeStore(store)).owned]).toEqual([[11n], false]);

  values.push({ key: 'k' });
  const next = workerFor(job, { in: source }, { store });
  const fenced = expect(next.worker.run()).rejects.toMatchObject({ reason: 'FENCED' });
  await expect.poll(() => source.positions, patiently).toEqual([11n, 21n]);
  expect(next.values()).toEqual([3]);
  await (await it.client.own(store, {})).release();
  await fenced;
});

test('a silent input holds the watermark only until it is idle', async () => {
  const input = { ...timedRows, onRecord: ({ time }, { setTimer }) => setTimer(time + 1) };
  const job = defineJob({})
    .input('busy', input)
    .input('quiet', { ...input, idleAfter: '30ms' })
    .onTimer(({ timeMs }, { emit }) => emit(timeMs))
    .onRejected(reportRejected);
  const quiet = [];
  const busy = [0, 5000].map((time) => ({ key: 'k', time }));
  const { worker, values } = workerFor(
    job,
    { busy: liveSource(busy), quiet: liveSource(quiet) },
    { commitEvery: 10 },
  );
  void worker.run();
  await expect.poll(values, patiently).toEqual([1]);
  quiet.push({ key: 'k', time: 100 });
  await expect.poll(values, patiently).toEqual([1, 'late 0']);
  await worker.stop();
});

test('once all inputs are idle the watermark is the highest, whichever went idle first', async () => {
  const input = { ...timedRows, onRecord: ({ time }, { setTimer }) => setTimer(time + 1) };
  const job = defineJob({})
    .input('ahead', { ...input, idleAfter: '30ms' })
    .input('behind', { ...input, disorder: '10s', idleAfter: '300ms' })
    .onTimer(({ timeMs }, { emit }) => emit(timeMs))
    .onRejected(reportRejected);
  const sources = {
    ahead: liveSource([100, 5000].map((time) => ({ key: 'k', time }))),
    behind: liveSource([{ key: 'k', time: 6000 }]),
  };
  const { worker, values } = workerFor(job, sources, { commitEvery: 10 });
  void worker.run();
  await expect.poll(values, patiently).toEqual([101]);
  await worker.stop();
});

test('a broadcast input reaches every store, in time order with its records', async () => {
  const states = { limits: ebb.broadcastState(string(), json()) };
  const job = defineJob(states)
    .input('in', {
      ...timedRows,
      onRecord: async ({ key }, { state, emit }) =>
        key ? emit(await state.limits.get('max')) : state.limits.clear(),
    })
    .broadcast('rules', {
      ...timedRows,
      onRecord: ({ max }, { state }) => (max ? state.limits.put('max', max) : state.limits.remove('max')),
    })
    .onRejected(reportRejected);
  const rules = arraySource([{ time: 1, max: 5 }, { time: 3, max: 9 }, { time: 4 }], 1);
  const records = [0, 1, 2, 3, 4].map((time) => ({ key: `k${time}`, time }));
  for (const batchSize of [1, 5]) {
    const { worker, store, values } = workerFor(job, { in: arraySource(records, batchSize), rules });
    await worker.run();
    expect(values()).toEqual([undefined, 5, 5, 9, undefined]);
    expect(Object.fromEntries(await (await it.client.open(store, {})).positions())).toEqual({
      in: 5n,
      rules: 3n,
    });
  }
  const writer = workerFor(job, { in: arraySource([{ key: '', time: 0 }]), rules });
  await expect(writer.worker.run()).rejects.toThrow(/Only the handler of a broadcast input/);
});

test('stop rejects if its commit fails, and the next worker replays', async () => {
  let isTaken = false;
  const job = counter.input('more', { ...rows, onRecord: () => (isTaken = true) });
  const source = arraySource([{ key: 'k' }]);
  let restarted: Promise<void> | undefined;
  const sink = { write: () => (restarted = it.server.restart('SIGKILL')) };
  const { worker, store } = workerFor(
    job,
    { in: source, more: liveSource([{ key: 'k' }]) },
    { sink, commitEvery: '1h' },
  );
  worker.run().catch(() => {});
  await expect.poll(() => isTaken, patiently).toBe(true);
  await expect(worker.stop()).rejects.toMatchObject({ name: 'EbbError' });
  await restarted;
  const next = workerFor(job, { in: source, more: source }, { store });
  await next.worker.run();
  expect(next.values()).toEqual([1]);
});

test('stop ends with an error that names a handler which never returns', async () => {
  let stopped: Promise<void> | undefined;
  const job = counter.input('more', {
    ...rows,
    onRecord() {
      // Any later, and the run might have ended already.
      stopped = worker.stop();
      stopped.catch(() => {});
      return new Promise(() => {});
    },
  });
  const sources = { in: liveSource([]), more: liveSource([{ key: 'k' }]) };
  const { worker } = workerFor(job, sources, { handlerTimeout: 200 });
  await worker.run().catch(() => {});
  await expect(stopped).rejects.toMatchObject({
    input: 'more',
    offset: 0,
    cause: { reason: 'HANDLER_TIMEOUT' },
  });
});

test('a test can hold the watermark back, and sees side outputs', async () => {
  const job = defineJob({})
    .input('in', { ...timedRows, onRecord: ({ time }, { setTimer }) => setTimer(time) })
    .onTimer(({ timeMs }, { emitTo }) => emitTo('fired', timeMs))
    .onRejected(reportRejected);
  const harness = await testJob(it.client, job, { holdWatermark: true });
  for (const time of [9000, 5, 3000]) expect(await harness.send('in', { key: 'k', time })).toEqual([]);
  expect(harness.sideOutputs.fired).toBeUndefined();
  await harness.advanceWatermark(3000);
  expect(harness.sideOutputs.fired).toEqual([5, 3000]);
  expect(await harness.send('in', { key: 'k', time: 6 })).toEqual(['late 3']);
  await harness.close();
});

test('numbers that a state cannot hold are rejected, also after a replay within a test', async () => {
  const states = {
    sum: reducingState('sum', { type: 'bigint' }),
    mean: ebb.statsState(),
    json: valueState(json()),
  };
  const job = defineJob(states)
    .input('in', {
      ...rows,
      onRecord: ({ name, number }, { state }) => void state[name][name === 'json' ? 'put' : 'add'](number),
    })
    .onRejected(reportRejected);
  const harness = await testJob(it.client, job);
  const send = (name, number) => harness.send('in', { key: 'k', name, number });
  expect(await send('sum', 2n ** 63n - 1n)).toEqual([]);
  expect(await send('sum', 1n)).toEqual(['unstorable 1']);
  expect(await send('mean', JSON.parse('1e999'))).toEqual(['unstorable 2']);
  expect(await send('json', JSON.parse('1e999'))).toEqual(['unstorable 3']);
  expect(await harness.states.sum.get('k')).toBe(2n ** 63n - 1n);
});

test('an output is copied to any depth, but an instance with private fields stays itself', async () => {
  class Basket {
    items = [{ cents: 5 }];
    get total() {
      return this.items.length;
    }
  }
  class Account {
    #cents = 7;
    get cents() {
      return this.#cents;
    }
  }
  const account = new (class extends Account {
    name = 'a';
  })();
  const url = new URL('file:///');
  const make = () => ({
    list: [{ at: new Date(1) }],
    map: new Map([[1, new Set([[2]])]]),
    bytes: Buffer.of(3),
    basket: new Basket(),
    url,
    account,
  });
  const job = defineJob({})
    .input('in', {
      ...rows,
      onRecord(_, { emit }) {
        const output = make();
        emit(Object.assign(output, { self: output }));
        output.list[0].at.setTime(0);
        for (const inner of output.map.get(1)) inner.pop();
        output.bytes.fill(0);
        output.basket.items.pop().cents = 0;
      },
    })
    .onRejected(reportRejected);
  const [{ self, ...output }] = await (await testJob(it.client, job)).send('in', { key: 'k' });
  expect(output).toEqual(make());
  expect([self.self === self, output.url === url]).toEqual([true, true]);
  expect([output.basket.total, output.account.cents]).toEqual([1, 7]);
});

test('offsets use all 64 bits, must rise, and move on with a source that is caught up', async () => {
  const sourceOf = (...batches) => ({
    async *read() {
      yield* batches;
    },
  });
  const at = (offset) => [{ offset, value: { key: 'k' } }];
  const { worker, store, outputs } = workerFor(counter, {
    in: sourceOf(at(-5), { position: 9 }, at(2n ** 62n), { position: 2n ** 62n + 7n }),
  });
  await worker.run();
  expect(outputs.map(({ id }) => id)).toEqual(
    [-5, 2n ** 62n].map((offset) => `${store}/record:in:${offset}#0`),
  );
  expect((await it.client.admin.describeStore(store)).positions).toMatchObject([{ offset: 2n ** 62n + 7n }]);
  await expect(workerFor(counter, { in: sourceOf(at(2), at(2)) }).worker.run()).rejects.toThrow(
    /offset 2 after 2/,
  );
});

test('an expiry of shared state comes between the same two records as in the sequential run', async () => {
  const options = { time: 'event', ttl: 50, notifyOnExpiry: true };
  const job = defineJob({ rules: ebb.broadcastState(string(), string(), options) }, { watermarkStep: 1 })
    .input('in', {
      ...timedRows,
      disorder: 30,
      onRecord: async (_, { state, emit }) => emit(await state.rules.get('r')),
    })
    .broadcast('rules', { ...timedRows, onRecord: (_, { state }) => state.rules.put('r', 'on') })
    .onExpiry((_, { emit }) => emit('expired'))
    .onRejected(reportRejected);
  const records = [70, 45, 90, 61].map((time, index) => ({ key: `k${index}`, time }));
  const { worker, values } = workerFor(job, { in: arraySource(records), rules: arraySource([{ time: 0 }]) });
  await worker.run();
  expect(values()).toEqual([undefined, 'on', 'expired', undefined, undefined]);
});
