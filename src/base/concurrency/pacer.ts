// `concurrency/` coordinates asynchronous work on the server's one thread. Semaphore, Condition and Deferred are the
// usual primitives. The Pacer in this file shares the thread and the disk between clients and background jobs:
// requests report to it, and each job calls `giveWay` between two slices of work, which pauses the job while clients
// are active.
import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../clock.js';

/** After this long without a request, jobs have the thread to themselves. */
const QUIET_MS = 20;
/** The pause between slices. It is about twice a slice's length, which leaves requests two thirds of the thread. */
const REST_MS = 3;
/** A client's fsync that has been pending for this long is late, which suggests that the machine is overloaded. */
const LATE_MS = 2;
/** The length of a slice, for jobs that measure their slices in time. */
const TIMED_SLICE_MS = 4;

export function nextLoopTurn(): Promise<void> {
  return setImmediate();
}

/** Slows background jobs down while clients are active. Each server has one. */
export class Pacer {
  private lastRequestMs = -Infinity;
  /** The fsyncs that responses are waiting for, each with the time at which the wait began, oldest first. */
  private readonly awaitedSyncs = new Map<Promise<unknown>, number>();

  constructor(private readonly clock: Clock) {}

  get areRequestsComing(): boolean {
    return this.awaitedSyncs.size > 0 || this.clock.monotonicMs() - this.lastRequestMs < QUIET_MS;
  }

  /**
   * Records client activity. The request counts as active until `synced` settles. Otherwise a slow fsync would look
   * like idle time, and jobs would speed up just when a response is late.
   */
  noteRequest(synced?: Promise<unknown>): void {
    this.lastRequestMs = this.clock.monotonicMs();
    if (!synced || this.awaitedSyncs.has(synced)) return;
    this.awaitedSyncs.set(synced, this.lastRequestMs);
    const noteAnswer = (): void => {
      this.awaitedSyncs.delete(synced);
      this.noteRequest();
    };
    synced.then(noteAnswer, noteAnswer);
  }

  /**
   * Pauses a job between two slices. A request needs several turns of the event loop, and would wait for a slice in
   * each of them if jobs did not rest. If the oldest pending fsync is late, the job also waits for that fsync. It
   * waits for no later one, so it never starves.
   */
  async giveWay(): Promise<void> {
    if (!this.areRequestsComing) return nextLoopTurn();
    await this.rest();
    const [oldest] = this.awaitedSyncs;
    if (!oldest || this.clock.monotonicMs() - oldest[1] < LATE_MS) return;
    await Promise.allSettled([oldest[0]]);
    await this.rest();
  }

  startTimedJob(): TimedJob {
    return new TimedJob(this, this.clock);
  }

  private rest(): Promise<void> {
    return new Promise((resolve) => this.clock.after(REST_MS, resolve));
  }
}

/** A job whose steps cannot be counted in entries, such as collecting metrics, and so is sliced by time. */
export class TimedJob {
  private finishedMs = 0;
  private sliceStartMs: number;

  constructor(
    private readonly pacer: Pacer,
    private readonly clock: Clock,
  ) {
    this.sliceStartMs = clock.monotonicMs();
  }

  /** How long the job has worked, not counting its pauses. */
  get busyMs(): number {
    return this.finishedMs + this.clock.monotonicMs() - this.sliceStartMs;
  }

  /** Pauses if the current slice is used up, and otherwise returns at once. Call it often. */
  async giveWay(): Promise<void> {
    if (this.clock.monotonicMs() - this.sliceStartMs < TIMED_SLICE_MS) return;
    this.finishedMs = this.busyMs;
    await this.pacer.giveWay();
    this.sliceStartMs = this.clock.monotonicMs();
  }
}
