const MINUTE_MS = 60_000;

export interface Rates {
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

  /** Returns the rates over about the last minute. */
  perMinute(): Rates {
    const throughMs = (this.timesMs.at(-1) as number) - MINUTE_MS;
    const first = Math.max(
      0,
      this.timesMs.findLastIndex((timeMs) => timeMs <= throughMs),
    );
    const rise = (series: number[]): number => (series.at(-1) as number) - (series[first] as number);
    const minutes = rise(this.timesMs) / MINUTE_MS || 1;
    const cleanedUp = this.cleanedUp.slice(first + 1).reduce((sum, count) => sum + count, 0);
    return { grown: rise(this.entries) / minutes, cleanedUp: cleanedUp / minutes };
  }
}
