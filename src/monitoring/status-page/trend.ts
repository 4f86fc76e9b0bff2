const MINUTE_MS = 60_000;
/** Growth is steady if it has lasted a minute, and entries rose in each quarter of the samples of this period. */
const STEADY_MS = 5 * MINUTE_MS;
const STEADY_PARTS = 4;

export interface Change {
  readonly spanMs: number;
  /** The change in the number of entries. Negative if the state shrank. */
  readonly grown: number;
  readonly cleanedUp: number;
}

/** The recent samples of one state, or of all states together. */
export class Trend {
  readonly timesMs: number[] = [];
  readonly entries: number[] = [];
  /** For each sample, the entries cleaned up since the previous one. */
  readonly cleanedUp: number[] = [];
  /** Since when expired entries have been waiting at every sample. */
  laggingSinceMs: number | undefined;

  add(timeMs: number, entries: number, cleanedUp: number, maxSamples: number): void {
    // If the wall clock has stepped back, drop the earlier samples, since the times must ascend.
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

  /** Returns the change over the last few minutes, if entries grew all through them and not in one burst. */
  steadyGrowth(): Change | undefined {
    const first = this.sampleBefore(STEADY_MS);
    const steps = this.entries.length - 1 - first;
    const mark = (part: number): number =>
      this.entries[first + Math.round((part * steps) / STEADY_PARTS)] as number;
    for (let part = 0; part < STEADY_PARTS; part++) if (mark(part + 1) <= mark(part)) return undefined;
    const change = this.changeSince(first);
    return change.spanMs >= MINUTE_MS ? change : undefined;
  }

  /** Returns the index of the newest sample that is at least `ageMs` older than the last, or 0 if none is. */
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
