// The consumer that is in the group. It reads nothing, so no restore and no slow handler can keep it from polling.
import { setTimeout as sleep } from 'node:timers/promises';
import Kafka, {
  type ConsumerGlobalConfig,
  type LibrdKafkaError,
  type TopicPartition,
} from '@confluentinc/kafka-javascript';
import { Consumer } from './consumer.js';
import { failedTo, hasCode, ignore, isPassing, KafkaError, type Warn } from './errors.js';

const { ERR__ASSIGN_PARTITIONS, ERR__FATAL, ERR_UNRELEASED_INSTANCE_ID } = Kafka.CODES.ERRORS;
const OFFSET_END = -1;
const POLL_PAUSE_MS = 25;
/** How long the log's line about a fatal error is waited for. */
const CAUSE_TIMEOUT_MS = 5000;
const UNRELEASED = /instance ID is still used/i;

export interface MembershipListener {
  onAssigned(partitions: number[]): void;
  /** The partitions move only once it has resolved. `isLost`: they may have another owner already. */
  onRevoked(partitions: number[], isLost: boolean): Promise<void>;
  onFailure(error: unknown): void;
  readonly warn: Warn;
}

export class Membership {
  readonly consumer: Consumer;
  /** Another session has this member's instance id. The library gives up on that, so only a new consumer can join. */
  isRefused = false;
  /** The binding drops the cause of a fatal error, which only the log has. */
  private readonly fatalCause: Promise<string>;
  private isLeaving = false;
  /** Kept, because a consumer that is closing no longer tells. */
  private isCooperative = true;
  private polling: Promise<void> | undefined;
  private rebalancing: Promise<void> = Promise.resolve();

  constructor(
    private readonly config: ConsumerGlobalConfig,
    private readonly listener: MembershipListener,
  ) {
    const isClassic = config['group.protocol'] !== 'consumer';
    this.consumer = new Consumer(
      {
        // Only the stores that change hands are then let go.
        ...(isClassic && { 'partition.assignment.strategy': 'cooperative-sticky' }),
        ...config,
        rebalance_cb: ({ code }: LibrdKafkaError, partitions: TopicPartition[]): void => {
          const handle = (): Promise<void> => this.rebalance(code === ERR__ASSIGN_PARTITIONS, partitions);
          this.rebalancing = this.rebalancing.then(handle).catch(listener.onFailure);
        },
      },
      listener.warn,
    );
    this.fatalCause = new Promise((resolve) => {
      this.consumer.native.on('event.log', ({ fac, message }) => fac === 'FATAL' && resolve(message));
    });
  }

  join(topic: string): void {
    this.consumer.native.subscribe([topic]);
    this.polling = this.keepPolling(topic).catch((thrown: unknown) => this.end(thrown));
  }

  /** A static member keeps its partitions until its session times out. */
  async leave(): Promise<void> {
    this.isLeaving = true;
    await Promise.all([this.polling, this.rebalancing]);
    await this.consumer.close();
  }

  private async rebalance(isAssigned: boolean, partitions: TopicPartition[]): Promise<void> {
    const { native } = this.consumer;
    if (this.isLeaving) return this.dismiss(isAssigned ? [] : partitions);
    this.isCooperative = native.rebalanceProtocol() === 'COOPERATIVE';
    const numbers = partitions.map(({ partition }) => partition);
    if (!isAssigned) {
      await this.listener.onRevoked(numbers, native.assignmentLost());
      return this.unassign(partitions);
    }
    const unread = partitions.map(({ topic, partition }) => ({ topic, partition, offset: OFFSET_END }));
    if (this.isCooperative) native.incrementalAssign(unread);
    else native.assign(unread);
    native.pause(unread);
    this.listener.onAssigned(numbers);
  }

  /** A consumer that is closing waits for an answer to each rebalance, and takes no partitions. */
  private dismiss(partitions: TopicPartition[]): void {
    try {
      this.unassign(partitions);
    } catch {
      // It has closed already.
    }
  }

  private unassign(partitions: TopicPartition[]): void {
    if (this.isCooperative) this.consumer.native.incrementalUnassign(partitions);
    else this.consumer.native.unassign();
  }

  private async end(thrown: unknown): Promise<void> {
    if (!hasCode(thrown, [ERR__FATAL])) return this.listener.onFailure(thrown);
    const message = await Promise.race([
      this.fatalCause,
      sleep(CAUSE_TIMEOUT_MS, 'Fatal error', { ref: false }),
    ]);
    if (!UNRELEASED.test(message))
      return this.listener.onFailure(
        failedTo('stay in the group', { code: ERR__FATAL, message } as LibrdKafkaError),
      );
    this.isRefused = true;
    this.listener.warn(
      new KafkaError(
        'KAFKA_FAILED',
        `The group.instance.id "${this.config['group.instance.id']}" is still in use (UNRELEASED_INSTANCE_ID). This member waits ` +
          'for that session to end. If it does not, another member is running with the same instance id.',
        { code: ERR_UNRELEASED_INSTANCE_ID, message } as LibrdKafkaError,
      ),
    );
  }

  private async keepPolling(topic: string): Promise<void> {
    while (!this.isLeaving) {
      await this.consumer
        .poll(64, `topic "${topic}" as a member of the group`)
        .then(ignore, (thrown: unknown) => {
          if (!isPassing(thrown)) throw thrown;
          this.listener.warn(thrown);
        });
      await sleep(POLL_PAUSE_MS);
    }
  }
}
