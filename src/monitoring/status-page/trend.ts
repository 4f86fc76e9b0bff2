const MINUTE_MS = 60_000;
/** Growth is called steady if it has lasted a minute, and went on in each part of this time. */
const STEADY_MS = 5 * MINUTE_MS;
const STEADY_PARTS = 4;

export interface Change {
  readonly spanMs: number;
  /** In entries. Negative if it shrank. */
  readonly grown: number;
  readonly cleanedUp: number;
}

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

  lastMinute(): Change {
    return this.changeSince(this.sampleBefore(MINUTE_MS));
  }

  /** The last few minutes, if it grew all through them and not in one burst. */
  steadyGrowth(): Change | undefined {
    const first = this.sampleBefore(STEADY_MS);
    const steps = this.entries.length - 1 - first;
    const mark = (part: number): number =>
      this.entries[first + Math.round((part * steps) / STEADY_PARTS)] as number;
    for (let part = 0; part < STEADY_PARTS; part++) if (mark(part + 1) <= mark(part)) return undefined;
    const change = this.changeSince(first);
    return change.spanMs >= MINUTE_MS ? change : undefined;
  }

  /** The newest that is this much older than the last, or else the oldest. */
  private sampleBefore(ageMs: number): number {
    const throughMs = (this.timesMs.at(-1) as number) - ageMs;
    return Math.max(
      0,
      this.timesMs.findLastIndex((timeMs) => timeMs <= throughMs),
    );
  }

  private changeSince(first: number): Change {
    const rise = (series: number[]): number => (series.at(-1) as number) - (series[first] as number);
    const cleanedUp = this.cleanedUp.slice(first + 1).reduce((sum, count) => sum + count, 0);
    return { spanMs: rise(this.timesMs), grown: rise(this.entries), cleanedUp };
  }
}
