import type { Cancel, Clock } from '../base/clock.js';
import { EbbError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import type { CallsInFlight } from './calls.js';
import { CallFailed } from './handler-operations.js';
import type { Job } from './plan/job.js';
import type { Client } from './plan/messages.js';
import { comparePlaces, type Place, Rank } from './plan/task.js';
import type { Recovery } from './scheduling/recovery.js';
import type { Scheduler } from './scheduling/scheduler.js';

const LONGEST_TICK_MS = 100;
const SHORTEST_TICK_MS = 5;
/** A commit that has waited for this many further events, or this long for calls that keep ending, has overrun. */
const OVERRUN_EVENTS = 10_000;
const OVERRUN_MS = 10_000;
/** With slow handlers, a few calls in a row take that long by themselves. */
const OVERRUN_ROUNDS = 16;

/** Notices when a run does not get on. It counts time in its own ticks, so a stall of the server blames nobody. */
export class Watchdog {
  private readonly tickMs: number;
  private cancelTick: Cancel | undefined;
  private isProbing = false;
  private stuck = { callId: 0, forMs: 0 };
  private deliveringMs = 0;
  /** Set while a commit waits. */
  private wait: { front: Place; events: number; forMs: number; rounds: number } | undefined;

  constructor(
    private readonly job: Job,
    private readonly clock: Clock,
    private readonly calls: CallsInFlight,
    private readonly scheduler: Scheduler,
    private readonly recovery: Recovery,
  ) {
    const shortestMs = Math.min(job.handlerTimeoutMs, ...job.inputs.map(({ idleAfterMs }) => idleAfterMs));
    this.tickMs = Math.max(SHORTEST_TICK_MS, Math.min(LONGEST_TICK_MS, job.commitEveryMs, shortestMs / 4));
  }

  start(onTick: () => Promise<void>): void {
    const cancel = this.clock.after(this.tickMs, async () => {
      await onTick();
      if (this.cancelTick === cancel) this.start(onTick);
    });
    this.cancelTick = cancel;
  }

  stop(): void {
    this.cancelTick?.();
    this.cancelTick = undefined;
  }

  get mayProbe(): boolean {
    return !this.isProbing;
  }

  probe(client: Client): void {
    this.isProbing = true;
    client.probe();
  }

  /** Returns how much silence the probe stands for. */
  endProbe(): number {
    const wasProbing = this.isProbing;
    this.isProbing = false;
    return wasProbing ? this.tickMs : 0;
  }

  /** Call it at each tick. It throws if a handler or a sink has taken too long. */
  check(isDelivering: boolean): void {
    const { tickMs, job, wait } = this;
    this.deliveringMs = isDelivering ? this.deliveringMs + tickMs : 0;
    if (this.deliveringMs > Math.max(LIMITS.transactionMs, job.handlerTimeoutMs)) {
      const message = `The sink or a commit hook took over ${this.deliveringMs - tickMs} ms, so the transaction was rolled back.`;
      throw new EbbError('TRANSACTION_TIMEOUT', message);
    }
    const { oldest } = this.calls;
    const isSame = oldest?.callId === this.stuck.callId;
    this.stuck = { callId: oldest?.callId ?? 0, forMs: isSame ? this.stuck.forMs + tickMs : 0 };
    if (wait) wait.forMs += tickMs;
    if (wait && !isSame) wait.rounds++;
    if (!oldest || this.stuck.forMs < job.handlerTimeoutMs) return;
    const message = `The handler has not returned after ${job.handlerTimeoutMs} ms. If it needs longer, raise the worker's handler timeout.`;
    throw new CallFailed(oldest, new EbbError('HANDLER_TIMEOUT', message));
  }

  /**
   * Call it whenever calls are under way. A commit must wait for all up to the horizon, and that can be without bound:
   * a timer that sets the next one may have years to catch up. Then this throws REPLAY, and the replay commits on the way.
   */
  checkOverrun(): void {
    const { scheduler, recovery, wait } = this;
    if (!scheduler.isClosing || !wait) {
      const front = scheduler.isClosing ? scheduler.front() : undefined;
      this.wait = front && { front, events: scheduler.events, forMs: 0, rounds: 0 };
      return;
    }
    const isLong = wait.forMs > OVERRUN_MS && wait.rounds > OVERRUN_ROUNDS;
    if (scheduler.events - wait.events <= OVERRUN_EVENTS && !isLong) return;
    const { horizon } = scheduler;
    const front = scheduler.front() ?? horizon;
    if (comparePlaces(front, horizon) === 0) return;
    if (front.rank !== Rank.record) {
      const fromMs = Number.isFinite(wait.front.atMs) ? wait.front.atMs : front.atMs;
      recovery.stretch = { limitMs: fromMs - 1, strideMs: (front.atMs - fromMs) / 4, endMs: horizon.atMs };
    }
    throw recovery.replay(front, 'alone', 'One key has too much to catch up for one commit.');
  }

  /** Call it when a transaction ends. */
  reset(): void {
    this.wait = undefined;
    this.deliveringMs = 0;
  }
}
