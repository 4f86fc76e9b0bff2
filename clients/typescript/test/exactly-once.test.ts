import { arraySource, createWorker, defineJob, SinkUnavailableError } from '@ebbstore/client';
import { expect, test } from 'vitest';
import { failsWith, useServer } from './fixture.js';
import { gate, MemorySink, upTo } from './memory-sink.js';

const fixture = useServer();
const echo = defineJob({})
  .input('in', {
    decode: ({ value }) => value,
    key: () => 'k',
    onRecord: (value, { emit }) => emit(value),
  })
  .onRejected(() => {});

function workerOf(values, sink, options = {}) {
  const sources = { in: arraySource(values) };
  return createWorker(fixture.client, echo, { store: fixture.name(), sources, sink, ...options });
}

test('a message comes out of the outbox as it was encoded, and the publisher is closed', async () => {
  const [empty, bytes] = [Buffer.alloc(0), Buffer.from([0, 255])];
  const headers = [
    { name: 'a', value: bytes },
    { name: 'a', value: null },
    { name: '', value: empty },
  ];
  const encoded = [{ value: null }, { destination: 'é', key: '', value: bytes, timeMs: -5, headers }];
  const sink = Object.assign(new MemorySink(), { encode: ({ value }) => encoded[value] });
  await workerOf([0, 1], sink, { store: 'form' }).run();
  expect(sink.messages).toEqual([
    { id: 'form/record:in:0#0', destination: '', key: null, value: null, timeMs: undefined, headers: [] },
    { id: 'form/record:in:1#0', destination: 'é', key: empty, value: bytes, timeMs: -5, headers },
  ]);
  expect([sink.opened, sink.closed]).toEqual([1, 1]);
});

test.each(['beforeOpen', 'beforePublish', 'afterPublish'])(
  'a passing failure %s repeats and loses nothing, and any other ends the run',
  async (hook) => {
    const [sink, retries] = [new MemorySink(), []];
    sink[hook] = () => retries.length === 0 && Promise.reject(new SinkUnavailableError('away'));
    const onRetry = ({ message }) => retries.push(message);
    await workerOf(upTo(50), sink, { commitRecords: 5, onRetry }).run();
    expect(sink.values).toEqual(upTo(50));
    expect(retries).toEqual(['away']);

    sink[hook] = () => Promise.reject(new Error('broken'));
    await expect(workerOf([1], sink).run()).rejects.toThrow('broken');
    await expect.poll(() => sink.closed).toBe(sink.opened);
  },
);

test('the job commits on while a publication is under way', async () => {
  const [sink, { open, opened }] = [new MemorySink(), gate()];
  sink.beforePublish = () => opened;
  const onCommit = (positions) => void (positions.get('in') === 50n && open());
  await workerOf(upTo(50), sink, { commitRecords: 1, onCommit }).run();
  expect(sink.values).toEqual(upTo(50));
});

test('a worker stops while its sink does not open, and closes the publisher if one still comes', async () => {
  const [sink, asked, answered] = [new MemorySink(), gate(), gate()];
  sink.beforeOpen = () => Promise.all([asked.open(), answered.opened]);
  const worker = workerOf([1], sink);
  const running = worker.run();
  await asked.opened;
  await Promise.all([worker.stop(), running]);
  answered.open();
  await expect.poll(() => sink.closed).toBe(1);
  expect(sink.messages).toEqual([]);
});

test('an output that the outbox cannot hold fails the run, or goes to the hook alone', async () => {
  const values = ['a'.repeat(900_000), 'b'.repeat(2_999_000), 'c'.repeat(3_000_000), 'd'];
  const [sink, refused] = [new MemorySink(), []];
  await failsWith(workerOf(values, sink, { store: 'big' }).run(), 'TOO_LARGE', {
    message: expect.stringMatching(/big\/record:in:2#0 takes 30000\d\d bytes.*onUndeliverable/),
  });
  sink.onUndeliverable = ({ id, value }, { reason }) => refused.push([id, value.length, reason]);
  await workerOf(values, sink, { store: 'big' }).run();
  expect(sink.values.map(([first]) => first)).toEqual(['a', 'b', 'd']);
  expect(refused).toEqual([['big/record:in:2#0', 3_000_002, 'TOO_LARGE']]);
});

test('only the main sink can be transactional, and a sink that writes is an ordinary one', async () => {
  const job = defineJob({})
    .input('in', {
      decode: () => 0,
      key: () => 'k',
      onRecord: (_, { emitTo }) => emitTo('side', 1),
    })
    .onRejected(() => {});
  const options = { store: 'side', sources: { in: arraySource([0]) }, sideSinks: { side: new MemorySink() } };
  await expect(createWorker(fixture.client, job, options).run()).rejects.toThrow('only the main sink');

  const written = [];
  const sink = Object.assign(new MemorySink(), { write: (outputs) => written.push(...outputs) });
  await workerOf([1], sink).run();
  expect([written.length, sink.opened]).toEqual([1, 0]);
});

test('a source gets back the log of its position, and another log is refused', async () => {
  const starts = [];
  const run = (...batches) => {
    async function* read({ position, log }) {
      starts.push({ position, log });
      yield* batches;
    }
    return workerOf([], { write() {} }, { store: 'log', sources: { in: { read } } }).run();
  };
  const record = (offset, id, epoch) => ({ offset, value: 0, log: { id, epoch } });
  await run([record(0, 'a', 0), record(1, 'a', 3)]);
  for (const batch of [[record(0, 'b')], [record(2, 'b')], { position: 2, log: { id: 'b' } }])
    await failsWith(run(batch), 'POSITION_LOST');
  await failsWith(run([record(2, 'a', -1)]), 'INVALID_OPERATION');
  expect(starts.slice(0, 2)).toEqual([{}, { position: 2n, log: { id: 'a', epoch: 3 } }]);
});

test('a worker that names another count of partitions is refused', async () => {
  const run = (count) => workerOf([], undefined, { store: 'p-0', partitions: { name: 'p', count } }).run();
  await run(2);
  await failsWith(run(3), 'PARTITIONS_CHANGED');
});
