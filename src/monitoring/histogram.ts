/** A histogram's values in seconds, as OpenTelemetry carries them. The last count is of values above all boundaries. */
export interface Distribution {
  readonly buckets: { readonly boundaries: number[]; readonly counts: number[] };
  readonly sum: number;
  readonly count: number;
}

/** A histogram of durations. The SDK's own histogram would serialize its attributes at every recording. */
export class Histogram {
  private readonly counts: number[];
  private sumMs = 0;

  constructor(private readonly boundariesMs: readonly number[]) {
    this.counts = new Array<number>(boundariesMs.length + 1).fill(0);
  }

  record(durationMs: number): void {
    const { boundariesMs, counts } = this;
    let bucket = 0;
    while (bucket < boundariesMs.length && durationMs > (boundariesMs[bucket] as number)) bucket++;
    counts[bucket] = (counts[bucket] as number) + 1;
    this.sumMs += durationMs;
  }

  read(): Distribution {
    return {
      buckets: { boundaries: this.boundariesMs.map((ms) => ms / 1000), counts: [...this.counts] },
      sum: this.sumMs / 1000,
      count: this.counts.reduce((sum, count) => sum + count),
    };
  }
}
