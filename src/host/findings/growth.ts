const MINUTE_MS = 60_000;
/** The periods in which growth is looked for. The longer ones find growth that comes in batches. */
const PERIODS_MS = [5, 10, 20, 40, 80, 160, 320].map((minutes) => minutes * MINUTE_MS);
const LONGEST_MS = Math.max(...PERIODS_MS);
const PARTS = 4;
/** Neighbouring points are merged once they are closer than this share of their age, which leaves about 150. */
const RESOLUTION = 1 / 16;
/** Growth must be this many times the largest fall. A state that merely fluctuates does not get there. */
const GROWTH_PER_FALL = 10;
/** Less than this is what counters add when they get more digits. */
const MIN_VALUE_GROWTH = { bytes: 1024, bytesPerEntry: 8 };

export interface Amount {
  readonly entries: number;
  readonly sizeBytes: number;
}

interface Point extends Amount {
  readonly atMs: number;
}

/** What a state gained over a period. */
export interface Gain extends Amount {
  readonly spanMs: number;
}

/** The size of one state over the last hours. A point is added only when the size changes. */
export class Growth {
  private points: Point[];

  constructor(atMs: number, { entries, sizeBytes }: Amount) {
    this.points = [{ atMs, entries, sizeBytes }];
  }

  add(atMs: number, { entries, sizeBytes }: Amount): void {
    const kept: Point[] = [];
    for (const [index, point] of this.points.entries()) {
      const nextMs = this.points[index + 1]?.atMs ?? atMs;
      const ageMs = atMs - nextMs;
      const gapMs = nextMs - (kept.at(-1)?.atMs ?? -Infinity);
      if (ageMs <= LONGEST_MS && gapMs >= ageMs * RESOLUTION) kept.push(point);
    }
    this.points = [...kept, { atMs, entries, sizeBytes }];
  }

  /** Returns the gain if the number of entries keeps rising. */
  ofEntries(nowMs: number): Gain | undefined {
    const start = this.startOfRise('entries', nowMs);
    return start && this.gainSince(start, nowMs);
  }

  /** Returns the gain if the size keeps rising because the entries themselves get larger. */
  ofValues(nowMs: number): Gain | undefined {
    const bytesPerEntry = ({ entries, sizeBytes }: Amount): number => sizeBytes / Math.max(1, entries);
    const last = this.pointAt(nowMs);
    const start = this.startOfRise(
      'sizeBytes',
      nowMs,
      (first) =>
        last.sizeBytes - first.sizeBytes >= MIN_VALUE_GROWTH.bytes &&
        bytesPerEntry(last) - bytesPerEntry(first) >= MIN_VALUE_GROWTH.bytesPerEntry,
    );
    return start && this.gainSince(start, nowMs);
  }

  /** Returns the start of the shortest period through which the field kept rising. */
  private startOfRise(
    field: keyof Amount,
    nowMs: number,
    isEnough = (_start: Amount): boolean => true,
  ): Point | undefined {
    const knownMs = nowMs - (this.points[0] as Point).atMs;
    if (knownMs < MINUTE_MS) return undefined;
    for (const periodMs of PERIODS_MS) {
      const atMs = nowMs - Math.min(periodMs, knownMs);
      const start = { ...this.pointAt(atMs), atMs };
      if (isEnough(start) && this.keptRising(field, start, nowMs)) return start;
      if (periodMs >= knownMs) break;
    }
    return undefined;
  }

  /** Whether the field rose in each quarter of the period, neither in one burst nor levelling off. */
  private keptRising(field: keyof Amount, start: Point, nowMs: number): boolean {
    const mark = (part: number): number =>
      this.pointAt(nowMs - ((PARTS - part) * (nowMs - start.atMs)) / PARTS)[field];
    const grown = mark(PARTS) - start[field];
    if (grown <= 0) return false;
    // Each quarter must have at least a quarter of its even share.
    for (let part = 0; part < PARTS; part++)
      if (mark(part + 1) - mark(part) < grown / PARTS ** 2) return false;
    let peak = start[field];
    for (const point of this.points) {
      if (point.atMs <= start.atMs) continue;
      peak = Math.max(peak, point[field]);
      if (GROWTH_PER_FALL * (peak - point[field]) > grown) return false;
    }
    return true;
  }

  private gainSince(start: Point, nowMs: number): Gain {
    const { entries, sizeBytes } = this.pointAt(nowMs);
    return {
      spanMs: nowMs - start.atMs,
      entries: entries - start.entries,
      sizeBytes: sizeBytes - start.sizeBytes,
    };
  }

  private pointAt(atMs: number): Point {
    return this.points.findLast((point) => point.atMs <= atMs) ?? (this.points[0] as Point);
  }
}
