import type { Floor, Input, Progress } from '../../state/metadata.js';
import { combinedWatermark } from '../../state/timers/watermarks.js';
import { floorOf } from '../../state/windows/window-clock.js';
import { hasWatermark, type Job, type JobInput } from '../plan/job.js';
import type { SavedProgress } from '../plan/saved-progress.js';
import type { Rejection, Task } from '../plan/task.js';

/** As seconds, these times run from 1985 to 2286. As milliseconds, they are a few months at the start of 1970. */
const LIKELY_SECONDS = { from: 5e8, to: 1e10 };

interface InputTime {
  readonly input: JobInput;
  highestMs: number;
  /** Its watermark. */
  timeMs: number;
  isIdle: boolean;
}

/** Watermarks and lateness. Apart from idleness, both are a function of the records taken so far. */
export class EventTime {
  /** -Infinity before the first. */
  watermarkMs: number;
  /** By the input's index. Inputs without a watermark have none. */
  private readonly byInput: (InputTime | undefined)[];
  private readonly times: InputTime[];
  /** The watermarks since the last commit, in order. */
  private steps: number[];
  private floors: readonly Floor[];

  constructor(
    private readonly job: Job,
    saved: readonly SavedProgress[],
    stored: Progress,
  ) {
    const lowest = (timeOf: (each: SavedProgress) => number | undefined): number =>
      saved.length > 0 ? Math.min(...saved.map((each) => timeOf(each) ?? -Infinity)) : -Infinity;
    this.watermarkMs = Math.max(stored.watermarkMs ?? -Infinity, stored.reachedMs ?? -Infinity);
    this.steps = [this.watermarkMs];
    this.floors = stored.floors ?? [];
    this.byInput = job.inputs.map((input) => {
      if (!hasWatermark(input)) return undefined;
      const highestMs = lowest((each) => each.highestMs.find(([name]) => name === input.name)?.[1]);
      return { input, highestMs, timeMs: this.stepAt(input, highestMs), isIdle: false };
    });
    this.times = this.byInput.filter((time) => time !== undefined);
  }

  get highestMs(): number {
    return Math.max(...this.times.map((time) => time.highestMs));
  }

  /** Rejects the record if it is late, and otherwise lets it move the watermark. */
  observe(task: Task): void {
    const time = this.byInput[(task.input as JobInput).index];
    const { timeMs } = task;
    if (!time || timeMs === undefined) return;
    task.rejection = this.rejectionOf(task, time, timeMs);
    if (task.rejection || (timeMs <= time.highestMs && !time.isIdle)) return;
    time.highestMs = Math.max(time.highestMs, timeMs);
    const watermarkMs = this.stepAt(time.input, time.highestMs);
    if (watermarkMs <= time.timeMs && !time.isIdle) return;
    time.timeMs = Math.max(time.timeMs, watermarkMs);
    time.isIdle = false;
    this.combine();
  }

  /** Moves every input's watermark to the time. */
  advanceTo(timeMs: number): void {
    for (const time of this.times) {
      time.timeMs = Math.max(time.timeMs, timeMs);
      time.isIdle = false;
    }
    this.combine();
  }

  /** Leaves the inputs out of the watermark until their next records. */
  setIdle(inputs: readonly JobInput[]): void {
    for (const { index } of inputs) {
      const time = this.byInput[index];
      if (time) time.isIdle = true;
    }
    this.combine();
  }

  /** Returns the watermark at which an event of this time fell due. */
  watermarkFor(timeMs: number): number {
    let [low, high] = [0, this.steps.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.steps[middle] as number) < timeMs) low = middle + 1;
      else high = middle;
    }
    return this.steps[low] as number;
  }

  /** Returns what a commit stores, when all events up to `settledMs` have been handled. */
  settle(settledMs: number, stored: Progress): [Progress, SavedProgress['highestMs']] {
    this.steps = [this.watermarkMs];
    this.floors = this.floors.filter(({ watermarksMs }) => watermarksMs.some((each) => each > settledMs));
    const isSettled = settledMs === this.watermarkMs;
    const inputs = this.times.flatMap(({ input: { name }, timeMs: watermarkMs, isIdle }): Input[] => {
      const storedMs = stored.inputs.find((each) => each.name === name)?.timeMs;
      const timeMs = later(storedMs, isSettled ? watermarkMs : Math.min(watermarkMs, settledMs));
      return timeMs === undefined && !isIdle ? [] : [{ name, timeMs, isIdle }];
    });
    const progress = {
      inputs,
      watermarkMs: later(stored.watermarkMs, settledMs),
      eventClockMs: later(stored.eventClockMs, settledMs),
      reachedMs: isSettled ? undefined : this.watermarkMs,
      floors: this.floors.length > 0 ? this.floors : undefined,
    };
    const highestMs = this.times.flatMap(({ input, highestMs }): SavedProgress['highestMs'] =>
      highestMs > -Infinity ? [[input.name, highestMs]] : [],
    );
    return [progress, highestMs];
  }

  private rejectionOf(task: Task, { input, highestMs }: InputTime, timeMs: number): Rejection | undefined {
    // A test's stream that starts near 0 may run through these times, so only an input's first time is suspect.
    if (highestMs === -Infinity && timeMs >= LIKELY_SECONDS.from && timeMs < LIKELY_SECONDS.to) {
      const message = `Its time, ${timeMs}, is early in 1970, and so looks like seconds. Give milliseconds.`;
      return { reason: 'unreadable', message };
    }
    const behindMs = highestMs - timeMs;
    if (behindMs > input.disorderMs && !this.job.holdsWatermark)
      return { reason: 'late', message: `It is ${behindMs} ms behind the input's highest time.` };
    const watermarkMs = Math.max(this.watermarkMs, floorOf(this.floors, task.keyBytes));
    if (timeMs > watermarkMs) return undefined;
    return { reason: 'late', message: `Its time, ${timeMs}, is not after the watermark, ${watermarkMs}.` };
  }

  private combine(): void {
    const watermarkMs = combinedWatermark(this.times);
    if (watermarkMs <= this.watermarkMs) return;
    this.watermarkMs = watermarkMs;
    this.steps.push(watermarkMs);
  }

  /** Returns the last time before the earliest that is not late, rounded down to the job's step. */
  private stepAt({ disorderMs }: JobInput, highestMs: number): number {
    if (highestMs === -Infinity || this.job.holdsWatermark) return -Infinity;
    const stepMs = this.job.watermarkStepMs;
    return Math.max(Math.floor((highestMs - disorderMs) / stepMs) * stepMs - 1, -Number.MAX_SAFE_INTEGER);
  }
}

function later(storedMs: number | undefined, timeMs: number): number | undefined {
  return timeMs > (storedMs ?? -Infinity) ? Math.max(timeMs, -Number.MAX_SAFE_INTEGER) : storedMs;
}
