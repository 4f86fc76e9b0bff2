// Confluent's consumer, with promises and this package's errors.
import Kafka, {
  type ConsumerGlobalConfig,
  type KafkaConsumer,
  type LibrdKafkaError,
  type Message,
  type Metadata,
  type TopicPartition,
  type TopicPartitionOffsetAndMetadata,
  type WatermarkOffsets,
} from '@confluentinc/kafka-javascript';
import { failedTo, KafkaError, type Warn } from './errors.js';

const CALL_TIMEOUT_MS = 5000;

type Callback<T> = (error: LibrdKafkaError | null, result: T) => void;

export type GroupOffset = TopicPartitionOffsetAndMetadata;

/** With the methods that are in the library's manual, but not in its types. */
interface Native extends KafkaConsumer {
  commitCb(offsets: GroupOffset[], done: Callback<void>): void;
  rebalanceProtocol(): 'COOPERATIVE' | 'EAGER' | 'NONE';
  assignmentLost(): boolean;
  incrementalAssign(partitions: TopicPartition[]): void;
  incrementalUnassign(partitions: TopicPartition[]): void;
}

export function called<T>(job: string, start: (done: Callback<T>) => void): Promise<T> {
  return new Promise((resolve, reject) =>
    start((error, result) => (error ? reject(failedTo(job, error)) : resolve(result))),
  );
}

export class Consumer {
  readonly native: Native;

  constructor(config: ConsumerGlobalConfig, warn: Warn) {
    // Only a store's commit may move an offset, and a position that is gone must not be made up.
    this.native = new Kafka.KafkaConsumer(
      { ...config, 'enable.auto.commit': false, 'enable.auto.offset.store': false },
      { 'auto.offset.reset': 'error' },
    ) as Native;
    // A poll that waits would hold one of Node's four pool threads.
    this.native.setDefaultConsumeTimeout(0);
    this.native.on('event.error', (error) => warn(failedTo('talk to Kafka', error)));
  }

  async connect(topic: string): Promise<void> {
    await called('reach Kafka', (done) => this.native.connect({ topic, timeout: CALL_TIMEOUT_MS }, done));
  }

  /** Gives what has been fetched, without waiting. */
  poll(count: number, what: string): Promise<Message[]> {
    return called(`read ${what}`, (done) => this.native.consume(count, done));
  }

  async partitionCount(topic: string): Promise<number> {
    const { topics } = await called<Metadata>(`describe topic "${topic}"`, (done) =>
      this.native.getMetadata({ topic, timeout: CALL_TIMEOUT_MS }, done),
    );
    const count = topics.find(({ name }) => name === topic)?.partitions.length;
    if (count) return count;
    throw new KafkaError('TOPIC_UNSUITABLE', `Kafka has no topic "${topic}" that this client may read.`);
  }

  bounds({ topic, partition }: TopicPartition): Promise<WatermarkOffsets> {
    return called(`find the offsets of partition ${partition} of topic "${topic}"`, (done) =>
      this.native.queryWatermarkOffsets(topic, partition, CALL_TIMEOUT_MS, done),
    );
  }

  commit(offsets: GroupOffset[]): Promise<void> {
    return called('commit offsets to Kafka', (done) => this.native.commitCb(offsets, done));
  }

  committed(partitions: TopicPartition[]): Promise<GroupOffset[]> {
    return called("read the group's offsets", (done) =>
      this.native.committed(partitions, CALL_TIMEOUT_MS, done),
    );
  }

  close(): Promise<void> {
    return new Promise((resolve) => this.native.disconnect(() => resolve()));
  }
}
