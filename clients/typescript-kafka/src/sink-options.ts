import type {
  MessageHeader,
  ProducerGlobalConfig,
  ProducerTopicConfig,
} from '@confluentinc/kafka-javascript';
import type { Warn } from './errors.js';

export type ProducerConfig = ProducerGlobalConfig & ProducerTopicConfig;

export interface KafkaMessage {
  /** Null makes a tombstone. */
  readonly value: Uint8Array | string | null;
  /** Default: the key that was being handled. */
  readonly key?: Uint8Array | string | null;
  /** Default: the sink's. */
  readonly topic?: string;
  /** Default: when it is written to Kafka. */
  readonly timeMs?: number;
  readonly headers?: readonly MessageHeader[];
}

export interface UndeliverableMessage {
  /** The output's id. */
  readonly id: string;
  readonly topic: string;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
}

export interface KafkaSinkOptions<O> {
  /** librdkafka's settings, such as `bootstrap.servers` and `message.timeout.ms`. */
  readonly kafka: ProducerConfig;
  readonly topic: string;
  /** Default: the value as JSON. */
  encode?(value: O): KafkaMessage;
  /** Default: `murmur2`, as in Kafka's Java client. */
  readonly partitioner?: 'murmur2' | 'crc32';
  /** A `read_committed` consumer then sees each output once. */
  readonly exactlyOnce?: boolean;
  /** With `exactlyOnce`: a store's `transactional.id` is PREFIX.STORE. Default: `ebbstore`. */
  readonly transactionalIdPrefix?: string;
  /** With `exactlyOnce`: the compacted topic that says how far each store has published. Default: `ebbstore-progress`. */
  readonly progressTopic?: string;
  /** Gets an output that is refused for its size, and the job goes on without it. Default: the run fails. */
  onUndeliverable?(message: UndeliverableMessage, error: Error): void | Promise<void>;
  /** Hears of the outages that are waited out. */
  readonly onWarning?: Warn;
}
