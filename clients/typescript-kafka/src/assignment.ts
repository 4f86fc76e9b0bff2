// One partition, from when the group gives it to this member until it is let go.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  createWorker,
  hasReason,
  type Job,
  type Positions,
  type States,
  type Worker,
} from '@ebbstore/client';
import type { Directory } from './directory.js';
import { ignore, KafkaError, type Warn } from './errors.js';
import type { Offsets } from './offsets.js';
import type { GroupOptions, PartitionEvent } from './options.js';
import { PartitionSource } from './source.js';
import type { Topics } from './topics.js';

const FENCED_PAUSE_MS = 500;

/** What the partitions of one run share. */
export interface Run {
  readonly client: Client;
  readonly job: Job<States, unknown, unknown>;
  readonly options: GroupOptions<unknown, unknown>;
  readonly topics: Topics;
  readonly directory: Directory;
  readonly offsets: Offsets;
  readonly mark: string;
  readonly releaseTimeoutMs: number;
  readonly warn: Warn;
  onFailure(error: unknown): void;
}

export class Assignment {
  isFinished = false;
  private readonly ending = new AbortController();
  private readonly sources: Record<string, PartitionSource>;
  private readonly working: Promise<void>;
  private worker: Worker | undefined;
  private positions: Positions = new Map();
  private ended: Promise<void> | undefined;
  private isLost = false;

  constructor(
    private readonly run: Run,
    private readonly partition: number,
  ) {
    const sources = run.topics.inputs.map(({ input, topic, isBroadcast }) => {
      const own = isBroadcast ? 0 : partition;
      const bounded = run.topics.ends.get(topic)?.[own];
      const { kafka } = run.options;
      return [
        input,
        new PartitionSource({ kafka, topic, partition: own, bounded, onWarning: run.warn }, run.directory),
      ];
    });
    this.sources = Object.fromEntries(sources);
    this.working = this.work();
    this.working.catch((thrown: unknown) => this.ending.signal.aborted || run.onFailure(thrown));
  }

  /** Commits, checkpoints and lets go. Rejects if the next owner may have to replay. */
  release(): Promise<void> {
    this.ended ??= this.end();
    return this.ended;
  }

  /** Rolls back and lets go. */
  async abandon(): Promise<void> {
    this.isLost = true;
    void this.worker?.abandon();
    await this.release().catch(ignore);
  }

  /** Resolves once it has no connection to Kafka left. */
  async closed(): Promise<void> {
    await Promise.all(Object.values(this.sources).map((source) => source.closed()));
  }

  private async end(): Promise<void> {
    this.ending.abort();
    this.worker?.stop().catch(ignore);
    let isOverdue = false;
    const timer = setTimeout(() => {
      isOverdue = true;
      void this.abandon();
    }, this.run.releaseTimeoutMs);
    try {
      await this.working;
      if (isOverdue)
        throw new Error(`Partition ${this.partition} was not let go in time, and is rolled back.`);
    } catch (thrown) {
      this.isLost = true;
      throw thrown;
    } finally {
      clearTimeout(timer);
      if (!this.isFinished) this.tell(this.isLost ? 'lost' : 'released');
    }
  }

  private async work(): Promise<void> {
    const { warn } = this.run;
    const { signal } = this.ending;
    while (!signal.aborted) {
      try {
        return await this.serve();
      } catch (thrown) {
        for (const reason of ['POSITION_LOST', 'PARTITIONS_CHANGED'] as const)
          if (hasReason(thrown, reason)) throw new KafkaError(reason, thrown.message);
        if (signal.aborted || !hasReason(thrown, 'FENCED')) throw thrown;
        warn(thrown);
        await this.untilRightful();
      }
    }
  }

  private async serve(): Promise<void> {
    const { client, job, options, topics, offsets, mark, warn } = this.run;
    const { partition } = this;
    const note = (positions: Positions): void => {
      this.positions = positions;
      if (!this.isLost) offsets.note(partition, positions);
    };
    this.worker = createWorker(client, job, {
      ...options,
      store: `${options.name}-${partition}`,
      partitions: { name: options.name, count: topics.count },
      sources: this.sources,
      onClaim: (claim) => {
        note(claim.positions);
        this.tell('claimed');
      },
      onCommit: note,
      onRetry: warn,
    });
    const drain = typeof options.bounded === 'object' && options.bounded.drain;
    await (drain ? this.worker.drain(drain === true ? {} : drain) : this.worker.run());
    if (this.ending.signal.aborted) return;
    this.isFinished = true;
    offsets.note(partition, this.positions, mark);
    this.tell('finished');
  }

  /**
   * Either this member was thrown out, and will hear so, or one that was has claimed the store after it. Only in the
   * second case may it claim again, and then it must: nobody else will.
   */
  private async untilRightful(): Promise<void> {
    const { signal } = this.ending;
    for (let isProven = false; !isProven; ) {
      await sleep(FENCED_PAUSE_MS, undefined, { signal }).catch(ignore);
      if (signal.aborted) return;
      isProven = await this.run.offsets.proveMembership(this.partition).then(
        () => true,
        () => false,
      );
    }
  }

  private tell(type: PartitionEvent['type']): void {
    this.run.options.onPartition?.({ type, partition: this.partition });
  }
}
