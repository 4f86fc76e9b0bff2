// Confluent's consumer, with promises and this package's errors.
import { once } from 'node:events';
import Kafka, {
  type ConsumerGlobalConfig,
  type KafkaConsumer,
  type LibrdKafkaError,
  type Message,
  type TopicPartition,
  type TopicPartitionOffsetAndMetadata,
  type WatermarkOffsets,
} from '@confluentinc/kafka-javascript';
import { CALL_TIMEOUT_MS, called } from './called.js';
import { failedTo, type Warn } from './errors.js';

const NO_ANSWER = { code: Kafka.CODES.ERRORS.ERR__TIMED_OUT, message: 'The broker did not answer in time' };

export type GroupOffset = TopicPartitionOffsetAndMetadata;

/** With the methods that are in the library's manual, but not in its types. */
interface Native extends KafkaConsumer {
  rebalanceProtocol(): 'COOPERATIVE' | 'EAGER' | 'NONE';
  assignmentLost(): boolean;
  incrementalAssign(partitions: TopicPartition[]): void;
  incrementalUnassign(partitions: TopicPartition[]): void;
}

/** The settings of a consumer that joins no group. The library asks even that for a `group.id`. */
export function outsideGroup({
  'group.instance.id': _member,
  ...shared
}: ConsumerGlobalConfig): ConsumerGlobalConfig {
  return { 'group.id': 'ebbstore', ...shared };
}

export class Consumer {
  readonly native: Native;
  private isCommitUnanswered = false;

  constructor(config: ConsumerGlobalConfig, warn: Warn) {
    // Only a store's commit may move an offset, and a position that is gone must not be made up.
    this.native = new Kafka.KafkaConsumer(
      { ...config, 'enable.auto.commit': false, 'enable.auto.offset.store': false, offset_commit_cb: true },
      { 'auto.offset.reset': 'error' },
    ) as Native;
    // A poll that waits would hold one of Node's four pool threads.
    this.native.setDefaultConsumeTimeout(0);
    this.native.on('event.error', (error) => warn(failedTo('talk to Kafka', error)));
    this.native.on('offset.commit', () => {
      this.isCommitUnanswered = false;
    });
  }

  async connect(topic: string): Promise<void> {
    await called('reach Kafka', (done) => this.native.connect({ topic, timeout: CALL_TIMEOUT_MS }, done));
  }

  /** Gives what has been fetched, without waiting. */
  poll(count: number, what: string): Promise<Message[]> {
    return called(`read ${what}`, (done) => this.native.consume(count, done));
  }

  bounds({ topic, partition }: TopicPartition): Promise<WatermarkOffsets> {
    return called(`find the offsets of partition ${partition} of topic "${topic}"`, (done) =>
      this.native.queryWatermarkOffsets(topic, partition, CALL_TIMEOUT_MS, done),
    );
  }

  /**
   * Resolves once the broker has taken the offsets. Its answer comes only while the consumer is polled.
   * The library's `commitCb` reports success before the broker answers, and its `commitSync` blocks the event loop.
   */
  async commit(offsets: GroupOffset[]): Promise<void> {
    const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
    try {
      // An answer does not name its commit, so only one may be under way, even if its caller has given up.
      while (this.isCommitUnanswered) await once(this.native, 'offset.commit', { signal });
      this.native.commit(offsets);
      this.isCommitUnanswered = true;
      const [refusal] = await once(this.native, 'offset.commit', { signal });
      if (refusal) throw refusal;
    } catch (cause) {
      throw failedTo('commit offsets to Kafka', (signal.aborted ? NO_ANSWER : cause) as LibrdKafkaError);
    }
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
