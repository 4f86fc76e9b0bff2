// What tests do to Kafka as its other users: create topics, produce, and read.
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { afterAll, expect, inject, vi } from 'vitest';
import { kafkaSink, kafkaSource } from '../../clients/typescript-kafka/dist/index.js';

export const library = createRequire(new URL('../../clients/typescript-kafka/', import.meta.url))(
  '@confluentinc/kafka-javascript',
);

export const kafka = { 'bootstrap.servers': inject('broker'), log_level: 0 };

const native = library.AdminClient.create(kafka);
afterAll(() => native.disconnect());

export const admin = (method: string, ...args: unknown[]) => promisify(native[method]).call(native, ...args);

export const eventually = <T>(check: () => T | Promise<T>): Promise<T> =>
  vi.waitFor(check, { timeout: 120_000, interval: 100 });

async function untilLed(topic: string, count: number): Promise<void> {
  await eventually(async () => {
    const [{ partitions }] = await admin('describeTopics', [topic], {});
    expect(partitions.filter(({ leader }) => leader)).toHaveLength(count);
  });
}

export async function createTopic(topic: string, partitions: number): Promise<void> {
  await admin('createTopic', { topic, num_partitions: partitions, replication_factor: 1 }, 100_000);
  await untilLed(topic, partitions);
}

export async function growTopic(topic: string, partitions: number): Promise<void> {
  await admin('createPartitions', topic, partitions, 100_000);
  await untilLed(topic, partitions);
}

type Pair = [key: string | null, value: string | null];

/** With a new producer each time, which knows the topic's present partitions. */
export async function produce(topic: string, records: readonly Pair[], to = kafka): Promise<void> {
  const producer = kafkaSink({ kafka: to, topic, encode: ([key, value]) => ({ key, value }) });
  await producer.write(records.map((value) => ({ id: '', key: undefined, value })));
  await producer.close();
}

export async function readTopic(topic: string, partitions: number, from = kafka) {
  const records = [];
  for (let partition = 0; partition < partitions; partition++) {
    const source = kafkaSource({ kafka: from, topic, partition, bounded: true });
    for await (const batch of source.read({ position: undefined, signal: new AbortController().signal })) {
      if (Array.isArray(batch)) records.push(...batch.map((record) => ({ ...record, partition })));
    }
  }
  return records;
}

/** The sum of the group's offsets in that topic, as a lag dashboard reads them. */
export async function committedTotal(groupId: string, topic: string): Promise<number> {
  const [{ partitions }] = await admin('listConsumerGroupOffsets', [{ groupId }], {});
  return partitions.filter((each) => each.topic === topic).reduce((sum, { offset }) => sum + offset, 0);
}

export async function membersOf(groupId: string) {
  return (await admin('describeGroups', [groupId], {})).groups[0].members;
}
