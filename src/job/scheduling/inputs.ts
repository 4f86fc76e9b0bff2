import { invalidOperation, quote } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';
import type { Position } from '../../state/operations/operation.js';
import { hasWatermark, type Job, type JobInput } from '../plan/job.js';
import type { Client, Records } from '../plan/messages.js';
import type { Task } from '../plan/task.js';
import { InputQueue } from './input-queue.js';

/** How many records of an input may wait, so that the client decodes while the server works. */
const LEAST_READ_AHEAD = 64;
const MAX_READ_AHEAD = 16_384;
const READ_AHEAD_BYTES = 8 * MIB;
/** A source counts as live once every probe for this long has found nothing on its way. */
const LIVE_AFTER_MS = 1000;

class Source extends InputQueue {
  /** Counted in probes that the client answered, so time in which it could not read the source does not count. */
  silentMs = 0;
  /** Like `silentMs`, but records that come between two probes do not end it. */
  dryMs = 0;
  /** It was waited for when the last probe left, and has sent nothing since. */
  isProbed = false;
  isIdle = false;
  /** It has run dry without ending, so it is not a finite log. */
  isLive = false;

  get isAwaited(): boolean {
    return this.length === 0 && !this.isEnded && this.credit > 0;
  }
}

/** Merges a job's inputs in an order that a replay repeats, and notices those that are silent. */
export class Inputs {
  private readonly sources: readonly Source[];
  /** A rule comes before the records of its own time. */
  private readonly inMergeOrder: readonly Source[];
  private readonly readAhead: number;
  private recordCount = 0;
  private turnedIdle: JobInput[] = [];

  constructor(
    private readonly job: Job,
    positions: readonly Position[],
    futureMs: number,
  ) {
    const positionOf = new Map(positions.map((position) => [position.source, position]));
    const maxAheadMs = Math.min(job.maxAheadMs, futureMs);
    this.sources = job.inputs.map((input) => new Source(input, positionOf.get(input.name), maxAheadMs));
    this.inMergeOrder = this.sources.toSorted(
      (a, b) => Number(b.input.isBroadcast) - Number(a.input.isBroadcast),
    );
    this.readAhead = Math.min(Math.max(2 * job.concurrency, LEAST_READ_AHEAD), MAX_READ_AHEAD);
  }

  get areEnded(): boolean {
    return this.sources.every(({ isEnded, length }) => isEnded && length === 0);
  }

  get hasTurnedIdle(): boolean {
    return this.turnedIdle.length > 0;
  }

  add(records: Records, nowMs: number): void {
    const source = this.sources[records.input];
    if (!source) throw invalidOperation(`The job has no input number ${records.input}.`);
    const count = records.offsets.length;
    if (count > 0 && (this.job.isManual ? source.length > MAX_READ_AHEAD : source.credit <= 0))
      throw invalidOperation(`Input ${quote(source.input.name)} sent records that were not pulled.`);
    source.add(records, this.recordCount, nowMs);
    this.recordCount += count;
    source.isLive ||= records.isCaughtUp;
    if (count === 0) return;
    if (source.isProbed) source.dryMs = 0;
    if (source.isIdle) this.turnedIdle = this.turnedIdle.filter((input) => input !== source.input);
    source.silentMs = 0;
    source.isIdle = source.isProbed = false;
  }

  /**
   * Returns the earliest of the inputs' next records. A record without a time is the earliest. It waits to see them
   * all, so that the order depends on the records, and not on which source was quicker.
   */
  peek(): Task | undefined {
    let earliest: Task | undefined;
    for (const source of this.inMergeOrder) {
      const head = source.peek();
      if (!head && !(source.isEnded || source.isCaughtUp || source.isIdle || this.job.isManual))
        return undefined;
      if (head && (!earliest || (head.timeMs ?? -Infinity) < (earliest.timeMs ?? -Infinity))) earliest = head;
    }
    return earliest;
  }

  take(): Task | undefined {
    const task = this.peek();
    if (task) this.sourceOf(task).shift();
    return task;
  }

  /** Notes that the open transaction covers the record. */
  pass(task: Task): void {
    this.sourceOf(task).pass(task.offset);
  }

  /** Returns the positions that have moved since the last call. */
  takePositions(): Position[] {
    return this.sources.flatMap((source) => {
      const { passed, logId, logEpoch } = source;
      source.passed = undefined;
      return passed === undefined
        ? []
        : [{ source: source.input.name, offset: BigInt(passed) + 1n, logId, logEpoch }];
    });
  }

  pull(client: Client): void {
    if (this.job.isManual) return;
    for (const source of this.sources) {
      const readAhead = Math.min(this.readAhead, Math.ceil(READ_AHEAD_BYTES / source.payloadBytes));
      const wanted = readAhead - source.length - source.credit;
      if (source.isEnded || wanted < readAhead / 2) continue;
      source.credit += wanted;
      client.pull(source.input.index, wanted);
    }
  }

  /** Returns whether a probe is needed, and if so expects its answer. */
  startProbe(): boolean {
    if (this.job.isManual) return false;
    const hasEnded = this.sources.some(
      ({ isEnded, isIdle, input }) => isEnded && !isIdle && hasWatermark(input),
    );
    for (const source of this.sources) {
      const matters = (source.input.idleAfterMs < Infinity && !source.isIdle) || (hasEnded && !source.isLive);
      source.isProbed = matters && source.isAwaited;
      if (!source.isProbed) source.dryMs = 0;
    }
    return this.sources.some(({ isProbed }) => isProbed);
  }

  /** `intervalMs` is the time between probes. */
  endProbe(intervalMs: number): void {
    for (const source of this.sources.filter(({ isProbed }) => isProbed)) {
      source.isProbed = false;
      source.silentMs += intervalMs;
      source.dryMs += intervalMs;
      source.isLive ||= source.dryMs >= LIVE_AFTER_MS;
      // The first probe may have left just as the silence began.
      if (source.silentMs - intervalMs >= source.input.idleAfterMs && !source.isEnded) this.setIdle(source);
    }
  }

  /**
   * An input that has ended holds the watermark back while the others may be finite too, since a later run can continue
   * them all. Beside a live input it would hold it for good.
   */
  releaseEnded(): void {
    const timed = this.sources.filter(({ input }) => hasWatermark(input));
    if (!timed.some(({ isLive, isIdle, isEnded }) => (isLive || isIdle) && !isEnded)) return;
    for (const source of timed) if (source.isEnded && source.length === 0) this.setIdle(source);
  }

  /** Returns the inputs that have turned idle since the last call. */
  takeIdle(): JobInput[] {
    return this.turnedIdle.splice(0);
  }

  private setIdle(source: Source): void {
    if (!source.isIdle) this.turnedIdle.push(source.input);
    source.isIdle = true;
  }

  private sourceOf({ input }: Task): Source {
    return this.sources[(input as JobInput).index] as Source;
  }
}
