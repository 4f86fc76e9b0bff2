// Reads the sources, and merges them in an order that a replay repeats.
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore, invalid } from '../errors.js';
import { checkInt64 } from '../wire/step.js';
import type { Arrival, Decoder } from './arrival.js';
import type { Input } from './job.js';
import type { CaughtUp, Source, SourceBatch, SourceRecord, SourceStart } from './source.js';

/** So that a source that says "nothing" at once does not spin. */
const CAUGHT_UP_PAUSE_MS = 5;

export interface FeedListener {
  onChange(): void;
  /** The log has no record to take up to that offset. */
  onPassed(input: Input, offset: bigint): void;
  onError(error: unknown): void;
}

export class Feed {
  isEnded = false;
  private isCaughtUp = false;
  private isIdle = false;
  private isPulling = false;
  private quietSinceMs: number | undefined;
  private head: Arrival | undefined;
  private records: readonly SourceRecord[] = [];
  private index = 0;
  private lastOffset: number | bigint = -Infinity;
  /** Until a record at or past it has come. */
  private position: bigint | undefined;
  private readonly batches: AsyncIterator<SourceBatch>;

  constructor(
    readonly input: Input,
    source: Source,
    private readonly start: SourceStart,
    private readonly decoder: Decoder,
    private readonly listener: FeedListener,
  ) {
    this.position = start.position;
    this.batches = source.read(start)[Symbol.asyncIterator]();
    start.signal.addEventListener('abort', () => void this.batches.return?.().catch(ignore));
  }

  /** Whether the other inputs have to wait for this one's next record. */
  get isAwaited(): boolean {
    return !this.isEnded && !this.isCaughtUp && !this.isIdle;
  }

  peek(): Arrival | undefined {
    while (!this.head && this.index < this.records.length) {
      const record = this.records[this.index++] as SourceRecord;
      if (this.isWanted(record)) this.head = this.decoder.decode(this.input, record);
    }
    if (!this.head && !this.isPulling && !this.isEnded) this.pull().catch(this.listener.onError);
    return this.head;
  }

  take(): Arrival | undefined {
    const { head } = this;
    this.head = undefined;
    return head;
  }

  /** True once for each silence that outlasts the input's `idleAfter`. */
  turnsIdle(): boolean {
    if (this.isIdle || this.quietSinceMs === undefined) return false;
    this.isIdle = performance.now() - this.quietSinceMs >= this.input.idleAfterMs;
    return this.isIdle;
  }

  private isWanted({ offset }: SourceRecord): boolean {
    if (checkInt64("A record's offset", offset) <= this.lastOffset) {
      throw invalid(
        `Input "${this.input.name}" gave offset ${offset} after ${this.lastOffset}. Offsets must rise.`,
      );
    }
    this.lastOffset = offset;
    if (this.position !== undefined && offset < this.position) return false;
    this.position = undefined;
    return true;
  }

  private skipTo({ position }: CaughtUp): void {
    const offset = BigInt(checkInt64('A position', position)) - 1n;
    if (offset <= this.lastOffset || offset < (this.position ?? -Infinity)) return;
    this.lastOffset = offset;
    this.listener.onPassed(this.input, offset);
  }

  private async pull(): Promise<void> {
    this.isPulling = true;
    this.quietSinceMs ??= performance.now();
    if (this.isCaughtUp) await sleep(CAUGHT_UP_PAUSE_MS);
    if (this.start.signal.aborted) return;
    const next = await this.batches.next();
    this.isPulling = false;
    this.isEnded = next.done === true;
    const batch = next.done ? [] : next.value;
    this.records = 'position' in batch ? [] : batch;
    if ('position' in batch) this.skipTo(batch);
    this.index = 0;
    this.isCaughtUp = this.records.length === 0;
    if (!this.isCaughtUp) {
      this.isIdle = false;
      this.quietSinceMs = undefined;
    }
    this.listener.onChange();
  }
}

/**
 * The earliest of the feeds' next records; of equals, the first feed's. A record without a time is the earliest.
 * It waits to see them all, so that the order depends on the records, and not on which source was quicker.
 */
export function takeNext(feeds: readonly Feed[]): Arrival | undefined {
  let earliest: Feed | undefined;
  let earliestMs = Infinity;
  let mustWait = false;
  for (const feed of feeds) {
    const head = feed.peek();
    if (!head) mustWait ||= feed.isAwaited;
    else if ((head.timeMs ?? -Infinity) < earliestMs) {
      earliest = feed;
      earliestMs = head.timeMs ?? -Infinity;
    }
  }
  return mustWait ? undefined : earliest?.take();
}
