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
const ATTEMPT_MS = 10_000;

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
const onlookers = new Map();
afterAll(async () => {
  for (const native of admins.values()) native.disconnect();
  await Promise.all([...onlookers.values()].map(async (native) => call(await native, 'disconnect')));
});

function adminAt(at, method: string, ...args: unknown[]) {
  if (!admins.has(at)) admins.set(at, library.AdminClient.create(at));
  return call(admins.get(at), method, ...args);
}

export const admin = (method: string, ...args: unknown[]) => adminAt(kafka, method, ...args);

/** A consumer that joins no group. It asks for offsets, since the admin client's answers go stale when a topic grows or a broker restarts. */
function onlooker(at, groupId = 'onlooker') {
  const name = `${at['bootstrap.servers']} ${groupId}`;
  const open = async () => {
    const settings = {
      'group.id': groupId,
      'enable.auto.commit': false,
      'isolation.level': 'read_uncommitted',
    };
    const native = new library.KafkaConsumer({ ...at, ...settings });
    native.on('event.error', () => {});
    await call(native, 'connect', PATIENT);
    return native;
  };
  if (!onlookers.has(name)) onlookers.set(name, open());
  return onlookers.get(name);
}

async function partitionsOf(native, topic: string) {
  const { topics } = await call(native, 'getMetadata', { topic, timeout: ATTEMPT_MS });
  return topics.find(({ name }) => name === topic).partitions.map(({ id }) => ({ topic, partition: id }));
}

/** Each partition's high watermark, which counts open transactions too. It waits until all have a leader. */
export async function endsOf(topic: string, partitions: number, at = kafka): Promise<number[]> {
  const native = await onlooker(at);
  return eventually(async () => {
    expect(await partitionsOf(native, topic)).toHaveLength(partitions);
    const ends = [];
    for (let partition = 0; partition < partitions; partition++)
      ends.push((await call(native, 'queryWatermarkOffsets', topic, partition, ATTEMPT_MS)).highOffset);
    return ends;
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
  await call(native, 'connect', { topic, ...PATIENT });
  native.setPollInterval(10);
  const sendOne = ([key, value, timeMs]: Sent) =>
    new Promise((resolve, reject) => {
      native.produce(topic, null, bytesOf(value), bytesOf(key), timeMs, { resolve, reject });
    });
  return {
    native,
    send: (records: readonly Sent[]) => Promise.all(records.map(sendOne)),
    close() {
      // A poll takes no lock, so one that meets the disconnection would crash the process.
      native.setPollInterval(0);
      return call(native, 'disconnect');
    },
  };
}

/** With a new producer each time, which knows the topic's present partitions. */
export async function produce(topic: string, records: readonly Sent[], at = kafka): Promise<void> {
  const producer = await openProducer(topic, at);
  await producer.send(records).finally(producer.close);
}

/** Takes offsets that no `read_committed` consumer sees: one for each record, and one for the transaction's marker. */
export async function produceAborted(topic: string, records: readonly Sent[], at = kafka): Promise<void> {
  const { native, send, close } = await openProducer(topic, { ...at, 'transactional.id': topic });
  try {
    await call(native, 'initTransactions', PATIENCE_MS);
    await call(native, 'beginTransaction');
    await send(records);
    await call(native, 'abortTransaction', PATIENCE_MS);
  } finally {
    await close();
  }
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
  await call(native, 'connect', { topic, ...PATIENT });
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
  const native = await onlooker(at, groupId);
  const found = await eventually(async () =>
    call(native, 'committed', await partitionsOf(native, topic), ATTEMPT_MS),
  );
  return found.reduce((sum, { offset = 0 }) => sum + Math.max(0, offset), 0);
}

export async function membersOf(groupId: string) {
  return (await admin('describeGroups', [groupId], PATIENT)).groups[0].members;
}
