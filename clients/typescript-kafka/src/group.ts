import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, EbbError, type Job, type States, toMilliseconds } from '@ebbstore/client';
import { Assignment, type Run } from './assignment.js';
import { Directory } from './directory.js';
import { ignore, isPassing, isRebalancing, patiently } from './errors.js';
import { Membership } from './membership.js';
import { Offsets } from './offsets.js';
import type { GroupOptions } from './options.js';
import { Topics } from './topics.js';
import { warningsOnStderr } from './warnings.js';

const TICK_MS = 250;
const TICKS_PER_REPORT = 4;
/** The next owner commits the same offsets, so a hand-over does not wait long for Kafka to take them. */
const LAST_OFFSETS_MS = 2000;

export function createGroupWorker<S extends States, O, Raws>(
  client: Client,
  job: Job<S, O, Raws>,
  options: GroupOptions<NoInfer<O>, NoInfer<Raws>>,
): GroupWorker {
  return new GroupWorker(client, job as unknown as Run['job'], options as Run['options']);
}

/** One member of a consumer group. It runs a worker for each partition that it is given. */
export class GroupWorker {
  private readonly shared: Run;
  private membership: Membership;
  private readonly assignments = new Map<number, Assignment>();
  private readonly closing = new Set<Promise<void>>();
  private readonly stopping = new AbortController();
  private hasJoined = false;
  private failure: { error: unknown } | undefined;
  private running: Promise<void> | undefined;

  constructor(client: Client, job: Run['job'], given: Run['options']) {
    const options = { ...given, kafka: { 'group.id': given.name, ...given.kafka } };
    const warn = options.onWarning ?? warningsOnStderr();
    const inputs = job.plan.inputs.map(({ name: input, isBroadcast }) => {
      const topic = (options.topics as Record<string, string>)[input];
      if (topic) return { input, topic, isBroadcast };
      throw new EbbError('INVALID_ARGUMENT', 'INVALID_OPERATION', `The input "${input}" has no topic.`);
    });
    const topics = new Topics(options.name, inputs);
    const onFailure = (error: unknown): void => {
      this.failure ??= { error };
      this.stopping.abort();
    };
    this.shared = {
      client,
      job,
      options,
      topics,
      directory: new Directory(options.kafka),
      offsets: new Offsets(() => this.membership.consumer, topics),
      mark: typeof options.bounded === 'object' ? 'ebbstore: drained' : 'ebbstore: finished',
      releaseTimeoutMs: toMilliseconds(options.releaseTimeout ?? '45s', 'releaseTimeout', 1),
      warn,
      onFailure,
    };
    this.membership = this.newMembership();
  }

  /** Works until it is stopped, a bounded run is complete, or one partition fails. It runs once. */
  run(): Promise<void> {
    this.running ??= this.work();
    return this.running;
  }

  /** Commits and checkpoints every partition, and leaves the group. Settles as `run` does. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  private async work(): Promise<void> {
    const { onFailure } = this.shared;
    // The time for letting go starts at once, and not after a call to a broker that is away.
    this.stopping.signal.addEventListener('abort', () => {
      for (const assignment of this.assignments.values()) assignment.release().catch(ignore);
    });
    await this.takePart().catch(onFailure);
    this.stopping.abort();
    await this.letGo([...this.assignments.keys()], false, onFailure);
    await this.membership.leave();
    await Promise.all(this.closing);
    await this.shared.directory.close();
    if (this.failure) throw this.failure.error;
  }

  private async takePart(): Promise<void> {
    const { options, topics, directory, offsets, mark, warn } = this.shared;
    const { consumer } = this.membership;
    const { signal } = this.stopping;
    await consumer.connect(topics.lead);
    await topics.check(directory);
    if (options.bounded) await topics.findEnds(consumer);
    if (!signal.aborted) this.membership.join(topics.lead);
    for (let tick = 1; !signal.aborted; tick++) {
      if (this.membership.isRefused && tick % TICKS_PER_REPORT === 0) await this.joinAgain();
      const isDone = options.bounded && this.hasJoined && this.areAllFinished();
      try {
        if (isDone || tick % TICKS_PER_REPORT === 0) await this.sendOffsets();
        if (tick % TICKS_PER_REPORT === 0) await topics.check(directory);
        // Leaving earlier would strand the partitions of a member that fails.
        if (isDone && (await offsets.areAllMarked(mark)) && this.areAllFinished()) return;
      } catch (thrown) {
        if (!isPassing(thrown)) throw thrown;
        warn(thrown);
      }
      await sleep(TICK_MS, undefined, { signal }).catch(ignore);
    }
  }

  private newMembership(): Membership {
    const { options, onFailure, warn } = this.shared;
    return new Membership(options.kafka, {
      onAssigned: (partitions) => this.take(partitions),
      onRevoked: (partitions, isLost) => this.letGo(partitions, isLost, warn),
      onFailure,
      warn,
    });
  }

  private async joinAgain(): Promise<void> {
    const { topics, warn } = this.shared;
    const { signal } = this.stopping;
    this.hasJoined = false;
    await this.letGo([...this.assignments.keys()], true, warn);
    await this.membership.leave();
    this.membership = this.newMembership();
    try {
      await patiently(() => this.membership.consumer.connect(topics.lead), signal, warn);
      this.membership.join(topics.lead);
    } catch (thrown) {
      if (!signal.aborted) throw thrown;
    }
  }

  private areAllFinished(): boolean {
    return [...this.assignments.values()].every(({ isFinished }) => isFinished);
  }

  private sendOffsets(): Promise<void> {
    const { offsets, warn } = this.shared;
    return offsets.send().catch((thrown: Error) => {
      if (!isRebalancing(thrown)) warn(thrown);
    });
  }

  private take(partitions: readonly number[]): void {
    this.hasJoined = true;
    if (this.stopping.signal.aborted) return;
    // One that is new to the topic must get no store. The next check of the topics stops the run.
    for (const partition of partitions.filter((each) => each < this.shared.topics.count)) {
      this.assignments.set(partition, new Assignment(this.shared, partition));
    }
  }

  private async letGo(
    partitions: readonly number[],
    isLost: boolean,
    onError: (error: Error) => void,
  ): Promise<void> {
    await Promise.all(
      partitions.map(async (partition) => {
        const assignment = this.assignments.get(partition);
        if (!assignment) return;
        await (isLost ? assignment.abandon() : assignment.release().catch(onError));
        const closed = assignment.closed().then(() => void this.closing.delete(closed));
        this.closing.add(closed);
      }),
    );
    if (!isLost) await Promise.race([this.sendOffsets(), sleep(LAST_OFFSETS_MS, undefined, { ref: false })]);
    for (const partition of partitions) {
      this.assignments.delete(partition);
      this.shared.offsets.forget(partition);
    }
  }
}
