import type { ConsumerGlobalConfig } from '@confluentinc/kafka-javascript';
import type { DrainOptions, Duration, WorkerOptions } from '@ebbstore/client';

export interface PartitionEvent {
  /** `released`: committed and checkpointed. `lost`: rolled back. `finished`: read to its end, in a bounded run. */
  readonly type: 'claimed' | 'released' | 'lost' | 'finished';
  readonly partition: number;
}

type WorkerSettings<O> = Omit<
  WorkerOptions<O, unknown>,
  'store' | 'sources' | 'partitions' | 'onClaim' | 'onCommit' | 'onRetry'
>;

export interface GroupOptions<O, Raws> extends WorkerSettings<O> {
  /** Partition N has the store NAME-N. It is also the consumer group, unless `kafka` has a `group.id`. */
  readonly name: string;
  /** librdkafka's settings, such as `bootstrap.servers` and `group.instance.id`. */
  readonly kafka: ConsumerGlobalConfig;
  /** A topic for each of the job's inputs, which must decode `Buffer | null`. */
  readonly topics: { readonly [N in keyof Raws]: Buffer | null extends Raws[N] ? string : never };
  /** Stop once the group has read all that the topics held at the start. With `drain`, pending events fire too. */
  readonly bounded?: boolean | { readonly drain: true | DrainOptions };
  /** How long a partition may take to commit and checkpoint before it is rolled back instead. Default: 45 s. */
  readonly releaseTimeout?: Duration;
  onPartition?(event: PartitionEvent): void;
  /** Hears of what is waited out or got past. Default: a line on stderr, once a minute for each message. */
  onWarning?(error: Error): void;
}
