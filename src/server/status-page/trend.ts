/** Growth is judged over at most this long, and is called steady only after the shorter time. */
const RECENT_MS = 5 * 60_000;
const STEADY_MS = 60_000;
const STEADY_STEPS = 4;

/** The recent course of one state, or of all together. */
export class Trend {
  readonly timesMs: number[] = [];
  readonly entries: number[] = [];
  /** Removed since the sample before. */
  readonly cleanedUp: number[] = [];
  /** Since when expired entries have been waiting at every sample. */
  laggingSinceMs: number | undefined;

  add(timeMs: number, entries: number, cleanedUp: number, maxSamples: number): void {
    // After a step back of the wall clock, the earlier samples have no place on its axis.
    const kept = timeMs > (this.timesMs.at(-1) ?? -Infinity) ? maxSamples - 1 : 0;
    for (const [series, value] of [
      [this.timesMs, timeMs],
      [this.entries, entries],
      [this.cleanedUp, cleanedUp],
    ] as const) {
      series.splice(0, series.length - kept);
      series.push(value);
    }
  }

  /** What happened in the last few minutes. */
  recently(): Recent {
    const lastMs = this.timesMs.at(-1) ?? 0;
    const first = this.timesMs.findIndex((timeMs) => timeMs >= lastMs - RECENT_MS);
    const spanMs = lastMs - (this.timesMs[first] ?? 0);
    const entries = this.entries.slice(first);
    const mark = (step: number): number =>
      entries[Math.round((step * (entries.length - 1)) / STEADY_STEPS)] ?? 0;
    const rises = Array.from({ length: STEADY_STEPS }, (_, step) => mark(step + 1) > mark(step));
    return {
      spanMs,
      grown: mark(STEADY_STEPS) - mark(0),
      cleanedUp: this.cleanedUp.slice(first + 1).reduce((sum, count) => sum + count, 0),
      isSteadilyGrowing: spanMs >= STEADY_MS && !rises.includes(false),
    };
  }
}

export interface Recent {
  readonly spanMs: number;
  /** In entries. Negative if it shrank. */
  readonly grown: number;
  readonly cleanedUp: number;
  /** It grew in each part of the time, and not in one burst. */
  readonly isSteadilyGrowing: boolean;
}
