// What the TypeScript sink does that no member program can show.
import { SinkUnavailableError } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { kafkaSink } from '../../clients/typescript-kafka/dist/index.js';
import { call, createTopic, endsOf, eventually, kafka, openProducer, readTopic } from './cluster.js';

function exactlyOnce(topic: string, options = {}) {
  const sink = kafkaSink({ kafka, topic, exactlyOnce: true, progressTopic: `${topic}-progress`, ...options });
  onTestFinished(() => sink.close());
  return {
    async open(store: string) {
      const publisher = await sink.open(`${topic}-${store}`, new AbortController().signal);
      onTestFinished(() => publisher.close());
      return publisher;
    },
    message: (value: string) => ({
      id: value[0],
      destination: topic,
      key: null,
      value: Buffer.from(value),
      headers: [],
    }),
  };
}

const valuesIn = async (topic: string) =>
  (await readTopic(topic, 1)).map(({ value }) => String(value).trim());

test("a marker is found behind another store's open transaction, and the publisher before it is fenced", async () => {
  await createTopic('sink-behind', 1);
  const { open, message } = exactlyOnce('sink-behind', { transactionalIdPrefix: 'own' });
  const first = await open('s');
  const other = await openProducer('sink-behind-progress', { ...kafka, 'transactional.id': 'sink-other' });
  onTestFinished(other.close);
  await call(other.native, 'initTransactions', 100_000);
  await call(other.native, 'beginTransaction');
  await other.send([['own.sink-behind-s', 'never committed']]);
  await first.publish([message('a')], 'one');
  await eventually(async () => expect(await endsOf('sink-behind-progress', 1)).toEqual([3]));

  const opening = open('s');
  // A sink with another progress topic shows that there was time enough to open.
  await exactlyOnce('sink-behind', { progressTopic: 'sink-free' }).open('t');
  await call(other.native, 'abortTransaction', 100_000);
  expect((await opening).marker).toBe('one');
  await expect(first.publish([message('b')], 'two')).rejects.toThrow(SinkUnavailableError);
  expect(await valuesIn('sink-behind')).toEqual(['a']);
  expect(String((await readTopic('sink-behind-progress', 1))[0].key)).toBe('own.sink-behind-s');
});

test('a refusal that cannot pass ends the run', async () => {
  await createTopic('sink-keyed', 1, { config: { 'cleanup.policy': 'compact' } });
  const { open, message } = exactlyOnce('sink-keyed');
  await expect((await open('s')).publish([message('no key')], 'one')).rejects.toMatchObject({
    reason: 'KAFKA_FAILED',
  });
});

test('messages that are too large only together all arrive, in order', async () => {
  const values = [...'abcdefghijklmnopqrstuvwxyz'];
  const padded = values.map((value) => value.padEnd(400));
  const config = { 'max.message.bytes': '5000' };
  await Promise.all(['sink-batch', 'sink-batch-once'].map((topic) => createTopic(topic, 1, { config })));
  const patient = { ...kafka, 'linger.ms': 200 };

  const sink = kafkaSink({ kafka: patient, topic: 'sink-batch', encode: (value) => ({ value }) });
  onTestFinished(() => sink.close());
  await sink.write(padded.map((value) => ({ id: value[0], value })));
  expect((await valuesIn('sink-batch')).slice(-values.length)).toEqual(values);

  const { open, message } = exactlyOnce('sink-batch-once', { kafka: patient });
  await (await open('s')).publish(padded.map(message), 'one');
  expect(await valuesIn('sink-batch-once')).toEqual(values);
});

test('empty values, tombstones, times and headers are kept, also through a queue of one', async () => {
  await createTopic('sink-form', 1);
  const settings = { ...kafka, 'queue.buffering.max.messages': 1, acks: 1 };
  const sink = kafkaSink({ kafka: settings, topic: 'sink-form', encode: (message) => message });
  onTestFinished(() => sink.close());
  await sink.write([
    { id: '1', key: '', value: { value: '', timeMs: 5, headers: [{ a: 'b' }] } },
    { id: '2', value: { value: null } },
  ]);
  const empty = Buffer.alloc(0);
  expect(await readTopic('sink-form', 1)).toMatchObject([
    {
      key: empty,
      value: empty,
      timestamp: 5,
      headers: [{ a: Buffer.from('b') }, { 'ebbstore-id': Buffer.from('1') }],
    },
    { key: null, value: null },
  ]);
});
