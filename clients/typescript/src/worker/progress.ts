// Event time as the worker keeps it. It is a function of the records taken so far, and commits with them.
import { json } from '../state/codecs.js';
import { operatorListState } from '../state/definitions.js';
import type { Input, Plan } from './job.js';

export interface SavedProgress {
  readonly highestMs: [input: string, timeMs: number][];
  readonly isFiring: boolean;
  readonly hasProcessingTimers: boolean;
}

export const PROGRESS_STATE = 'ebbstore.worker';

/** A union list, so that each store of a rescale gets what all the old ones knew. */
export const progressState = operatorListState('union', json<SavedProgress>());

interface InputTime {
  highestMs: number;
  watermarkMs: number;
  isIdle: boolean;
  /** The store has not heard of this watermark or idleness. */
  isUnsent: boolean;
}

export class Progress {
  /** The store's. -Infinity before the first. */
  watermarkMs: number;
  /** The events of the last step have not all been handled. */
  isFiring: boolean;
  hasProcessingTimers: boolean;
  private readonly times = new Map<Input, InputTime>();

  constructor(
    private readonly plan: Plan,
    saved: readonly SavedProgress[],
    storedWatermarkMs: number | undefined,
  ) {
    this.watermarkMs = storedWatermarkMs ?? -Infinity;
    this.isFiring = saved.some(({ isFiring }) => isFiring);
    this.hasProcessingTimers = saved.some(({ hasProcessingTimers }) => hasProcessingTimers);
    for (const input of plan.inputs.filter(({ hasWatermark }) => hasWatermark)) {
      const known = saved.map((each) => new Map(each.highestMs).get(input.name) ?? -Infinity);
      const highestMs = known.length > 0 ? Math.min(...known) : -Infinity;
      this.times.set(input, {
        highestMs,
        watermarkMs: this.stepAt(input, highestMs),
        isIdle: false,
        isUnsent: false,
      });
    }
  }

  /** Why a record of that time is late, if it is. */
  lateness(input: Input, timeMs: number): string | undefined {
    const behindMs = (this.times.get(input)?.highestMs ?? -Infinity) - timeMs;
    if (behindMs > input.disorderMs) return `It is ${behindMs} ms behind the input's highest time.`;
    if (timeMs <= this.watermarkMs)
      return `Its time, ${timeMs}, is not after the watermark, ${this.watermarkMs}.`;
    return undefined;
  }

  /** Says whether the input's watermark took a step. */
  observe(input: Input, timeMs: number): boolean {
    const time = this.times.get(input) as InputTime;
    if (timeMs <= time.highestMs && !time.isIdle) return false;
    time.highestMs = Math.max(time.highestMs, timeMs);
    const watermarkMs = this.stepAt(input, time.highestMs);
    if (watermarkMs <= time.watermarkMs && !time.isIdle) return false;
    this.advance(input, watermarkMs);
    return true;
  }

  advance(input: Input, to: number | 'idle'): void {
    const time = this.times.get(input);
    if (!time) return;
    time.isIdle = to === 'idle';
    if (to !== 'idle') time.watermarkMs = Math.max(time.watermarkMs, to);
    time.isUnsent = true;
    const times = [...this.times.values()];
    const activeMs = times.filter(({ isIdle }) => !isIdle).map((each) => each.watermarkMs);
    // As the store does: the lowest of the active inputs or, if all are idle, the highest.
    const allowedMs =
      activeMs.length > 0 ? Math.min(...activeMs) : Math.max(...times.map((each) => each.watermarkMs));
    this.watermarkMs = Math.max(this.watermarkMs, allowedMs);
  }

  get highestMs(): number {
    return Math.max(...[...this.times.values()].map((time) => time.highestMs));
  }

  /** Idleness comes last, so that the store never sees more inputs idle than there are, and knows the time of each. */
  takeUnsent(): [input: string, to: number | 'idle'][] {
    const unsent = [...this.times].filter(([, time]) => time.isUnsent);
    for (const [, time] of unsent) time.isUnsent = false;
    return [
      ...unsent
        .filter(([, time]) => time.watermarkMs > -Infinity)
        .map(([{ name }, time]): [string, number] => [name, time.watermarkMs]),
      ...unsent.filter(([, time]) => time.isIdle).map(([{ name }]): [string, 'idle'] => [name, 'idle']),
    ];
  }

  toSaved(): SavedProgress {
    const seen = [...this.times].filter(([, time]) => time.highestMs > -Infinity);
    const { isFiring, hasProcessingTimers } = this;
    return {
      highestMs: seen.map(([{ name }, time]) => [name, time.highestMs]),
      isFiring,
      hasProcessingTimers,
    };
  }

  /** 1 ms short of the earliest time that is not late, on a fixed grid. */
  private stepAt({ disorderMs }: Input, highestMs: number): number {
    if (highestMs === -Infinity) return highestMs;
    const stepMs = this.plan.watermarkStepMs;
    return Math.max(Math.floor((highestMs - disorderMs) / stepMs) * stepMs - 1, -Number.MAX_SAFE_INTEGER);
  }
}
