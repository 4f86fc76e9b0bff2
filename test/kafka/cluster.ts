// What tests do to Kafka as its other users: create topics, produce, and read. `at` names another broker than the shared one.
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { afterAll, expect, inject, vi } from 'vitest';

export const library = createRequire(new URL('../../clients/typescript-kafka/', import.meta.url))(
  '@confluentinc/kafka-javascript',
);

export const PATIENCE_MS = 150_000;
/** The library gives an admin call 5 s, which a busy machine can miss. */
export const PATIENT = { timeout: PATIENCE_MS };
const OFFSET_BEGINNING = -2;
const LATEST = { timestamp: -1 };

export const settingsFor = (address: string) => ({
  'bootstrap.servers': address,
  'reconnect.backoff.max.ms': 500,
  log_level: 0,
});

export const kafka = settingsFor(inject('broker'));

export const call = (native, method: string, ...args: unknown[]) =>
  promisify(native[method]).call(native, ...args);

export const eventually = <T>(check: () => T | Promise<T>): Promise<T> =>
  vi.waitFor(check, { timeout: PATIENCE_MS, interval: 100 });

const admins = new Map();
const opened = [];
afterAll(() => {
  for (const native of opened) native.disconnect();
});

async function adminAt(at, method: string, ...args: unknown[]) {
  if (!admins.has(at)) {
    admins.set(at, library.AdminClient.create(at));
    opened.push(admins.get(at));
  }
  try {
    return await call(admins.get(at), method, ...args);
  } catch (error) {
    // One that has outlived its broker may never reach a group's coordinator again.
    admins.delete(at);
    throw error;
  }
}

export const admin = (method: string, ...args: unknown[]) => adminAt(kafka, method, ...args);

/** Each partition's high watermark, which counts open transactions too. It waits until all have a leader. */
export function endsOf(topic: string, partitions: number, at = kafka): Promise<number[]> {
  const places = Array.from({ length: partitions }, (_, partition) => ({ topic, partition, offset: LATEST }));
  return eventually(async () => {
    // One that has seen the topic would keep its old partitions in mind.
    const fresh = library.AdminClient.create(at);
    const options = { timeout: 5000, isolationLevel: 0 };
    const found = await call(fresh, 'listOffsets', places, options).finally(() => fresh.disconnect());
    expect(found.filter(({ offset }) => offset >= 0)).toHaveLength(partitions);
    return found.sort((a, b) => a.partition - b.partition).map(({ offset }) => offset);
  });
}

export async function createTopic(topic: string, partitions: number, { config = {}, at = kafka } = {}) {
  const request = { topic, num_partitions: partitions, replication_factor: 1, config };
  await adminAt(at, 'createTopic', request, PATIENCE_MS);
  await endsOf(topic, partitions, at);
}

export async function growTopic(topic: string, partitions: number, at = kafka): Promise<void> {
  await adminAt(at, 'createPartitions', topic, partitions, PATIENCE_MS);
  await endsOf(topic, partitions, at);
}

export type Sent = [key: string | null, value: string | null, timeMs?: number];

/** The library takes a buffer that has no memory behind it for null. */
const bytesOf = (text: string | null) => (text === null ? null : Buffer.from(`${text} `).subarray(0, -1));

export async function openProducer(topic: string, at = kafka) {
  const native = new library.Producer(
    { ...at, 'enable.idempotence': true, 'max.in.flight': 1, dr_cb: true },
    { partitioner: 'murmur2_random' },
  );
  native.on('event.error', () => {});
  native.on('delivery-report', (error, { opaque }) => (error ? opaque.reject(error) : opaque.resolve()));
  await call(native, 'connect', { topic });
  native.setPollInterval(10);
  const sendOne = ([key, value, timeMs]: Sent) =>
    new Promise((resolve, reject) => {
      native.produce(topic, null, bytesOf(value), bytesOf(key), timeMs, { resolve, reject });
    });
  return {
    native,
    send: (records: readonly Sent[]) => Promise.all(records.map(sendOne)),
    close: () => call(native, 'disconnect'),
  };
}

/** With a new producer each time, which knows the topic's present partitions. */
export async function produce(topic: string, records: readonly Sent[], at = kafka): Promise<void> {
  const producer = await openProducer(topic, at);
  await producer.send(records).finally(producer.close);
}

/** Follows a topic as `read_committed`, and drops nothing. */
export async function openReader(topic: string, partitions: number, at = kafka) {
  const native = new library.KafkaConsumer({
    ...at,
    'group.id': 'reader',
    'isolation.level': 'read_committed',
    'enable.auto.commit': false,
    'enable.partition.eof': true,
    'fetch.wait.max.ms': 200,
  });
  const records = [];
  const reached = Array(partitions).fill(0);
  native.setDefaultConsumeTimeout(0);
  native.on('event.error', () => {});
  native.on('partition.eof', ({ partition, offset }) => {
    reached[partition] = offset;
  });
  await call(native, 'connect', { topic });
  native.assign(reached.map((_, partition) => ({ topic, partition, offset: OFFSET_BEGINNING })));
  const soFar = async () => {
    records.push(...(await call(native, 'consume', 20_000)));
    return records;
  };
  return {
    soFar,
    /** Also waits for open transactions to end. */
    async toEnd() {
      const ends = await endsOf(topic, partitions, at);
      await eventually(async () => {
        await soFar();
        expect(ends.filter((end, partition) => reached[partition] < end)).toEqual([]);
      });
      return records;
    },
    close: () => call(native, 'disconnect'),
  };
}

export async function readTopic(topic: string, partitions: number, at = kafka) {
  const reader = await openReader(topic, partitions, at);
  return reader.toEnd().finally(reader.close);
}

/** The sum of the group's offsets in that topic, as a lag dashboard reads them. */
export async function committedTotal(groupId: string, topic: string, at = kafka): Promise<number> {
  const [{ partitions }] = await eventually(() => adminAt(at, 'listConsumerGroupOffsets', [{ groupId }], {}));
  return partitions.filter((each) => each.topic === topic).reduce((sum, { offset }) => sum + offset, 0);
}

export async function membersOf(groupId: string) {
  return (await admin('describeGroups', [groupId], PATIENT)).groups[0].members;
}
