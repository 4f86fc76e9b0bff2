// Questions about topics, over the connections of a consumer or a producer, which must not close while one is open.
import Kafka, {
  type IAdminClient,
  type KafkaConsumer,
  type ListOffsetsResult,
  type NewTopic,
  type Producer,
  type TopicDescription,
  type TopicPartition,
} from '@confluentinc/kafka-javascript';
import { CALL_TIMEOUT_MS, called } from './called.js';
import { failedTo } from './errors.js';

const { ERR_UNKNOWN_TOPIC_OR_PART } = Kafka.CODES.ERRORS;

export interface TopicFacts {
  /** In Kafka's own text form. Empty if the broker gives none. */
  readonly id: string;
  readonly partitions: number;
}

export class Admin {
  private readonly native: IAdminClient;

  constructor(connected: KafkaConsumer | Producer) {
    this.native = Kafka.AdminClient.createFrom(connected);
  }

  /** Undefined if there is no such topic. Unlike a request for metadata, it never creates one. */
  async describe(topic: string): Promise<TopicFacts | undefined> {
    const job = `describe topic "${topic}"`;
    const [description] = await called<TopicDescription[]>(job, (done) =>
      this.native.describeTopics([topic], { timeout: CALL_TIMEOUT_MS }, done),
    );
    if (!description || description.error?.code === ERR_UNKNOWN_TOPIC_OR_PART) return undefined;
    if (description.error) throw failedTo(job, description.error);
    // The library's types call this field `base64str`.
    const id = Buffer.from((description.topicId as unknown as { base64: string }).base64, 'base64');
    return {
      id: id.some(Boolean) ? id.toString('base64url') : '',
      partitions: description.partitions.length,
    };
  }

  async create(topic: NewTopic): Promise<void> {
    await called(`create topic "${topic.topic}"`, (done) =>
      this.native.createTopic(topic, CALL_TIMEOUT_MS, done),
    );
  }

  /** Counts the records of open transactions too. */
  async highWatermark({ topic, partition }: TopicPartition): Promise<number> {
    const job = `find the end of topic "${topic}"`;
    const options = { timeout: CALL_TIMEOUT_MS, isolationLevel: Kafka.IsolationLevel.READ_UNCOMMITTED };
    const [end] = await called<ListOffsetsResult[]>(job, (done) =>
      this.native.listOffsets([{ topic, partition, offset: Kafka.OffsetSpec.LATEST }], options, done),
    );
    const { offset, error } = end as ListOffsetsResult;
    if (error) throw failedTo(job, error);
    return offset;
  }
}
