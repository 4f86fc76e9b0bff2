// How background jobs share the one thread, and the disk, with clients' requests.
import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../clock.js';

/** After this long without a request, jobs have the thread to themselves. */
const QUIET_MS = 20;
/** About twice a slice of a job, which leaves requests two thirds of the thread. */
const REST_MS = 3;
/** An answer that has waited this long for the disk shows that the machine is short of something. */
const LATE_MS = 2;
/** The length of a slice, for jobs that measure their slices in time. */
const TIMED_SLICE_MS = 4;

export function nextLoopTurn(): Promise<void> {
  return setImmediate();
}

/** A server has one. Requests report to it, and jobs ask it between their slices. */
export class Pacer {
  private lastRequestMs = -Infinity;
  /** The fsyncs that answers wait for, each with the time at which the wait began. The oldest is first. */
  private readonly awaitedSyncs = new Map<Promise<unknown>, number>();

  constructor(private readonly clock: Clock) {}

  get areRequestsComing(): boolean {
    return this.awaitedSyncs.size > 0 || this.clock.monotonicMs() - this.lastRequestMs < QUIET_MS;
  }

  /**
   * The request counts until `synced` settles. A slow fsync would otherwise pass for quiet, and jobs would speed up
   * just when an answer is late.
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
   * A job calls this between two slices. A request needs several turns of the event loop, and would wait for a slice
   * in each of them if jobs did not rest. A job also waits for the oldest late fsync, but for no other, so it never starves.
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

  /** For how long the job has kept the thread. */
  get busyMs(): number {
    return this.finishedMs + this.clock.monotonicMs() - this.sliceStartMs;
  }

  /** Call it often. It gives way only once the slice is used up. */
  async giveWay(): Promise<void> {
    if (this.clock.monotonicMs() - this.sliceStartMs < TIMED_SLICE_MS) return;
    this.finishedMs = this.busyMs;
    await this.pacer.giveWay();
    this.sliceStartMs = this.clock.monotonicMs();
  }
}
