// How records come into a worker, and how results leave it.

/** Which log a source reads. It is stored with the position. */
export interface SourceLog {
  /** Tells the log from any other of the same name, in up to 256 bytes. With another, the run fails with POSITION_LOST. */
  readonly id: string;
  /** Such as Kafka's leader epoch, by which the source can tell later whether the log was cut short. */
  readonly epoch?: number;
}

export interface SourceRecord<Raw = unknown> {
  /** Rises from each record to the next. Gaps are fine. */
  readonly offset: number | bigint;
  /** May be null, as a tombstone's is, if `Raw` allows it. What that means is for the input's `decode` to say. */
  readonly value: Raw;
  readonly key?: Uint8Array | string | null;
  readonly timeMs?: number;
  readonly log?: SourceLog;
}

export interface SourceStart {
  /** The lowest offset that is wanted; earlier records are passed over. Undefined: nothing was read yet. */
  readonly position: bigint | undefined;
  /** The log that the position belongs to, as far as the source has said. */
  readonly log?: SourceLog;
  /** Aborts when this reading is over. */
  readonly signal: AbortSignal;
}

/** Says what an empty batch does, and that no record is left below `position`. The store's position moves there. */
export interface CaughtUp {
  readonly position: number | bigint;
  readonly log?: SourceLog;
}

export type SourceBatch<Raw = unknown> = readonly SourceRecord<Raw>[] | CaughtUp;

/** One ordered log that can be read again, such as a file or a Kafka partition. */
export interface Source<Raw = unknown> {
  /**
   * Called after each claim, so again after each lost connection. Yields batches of any size, and ends if the log
   * does. An empty batch says "nothing more for now", and lets the worker's other inputs go ahead.
   */
  read(start: SourceStart): AsyncIterable<SourceBatch<Raw>>;
  /** Called after each commit that moved this source's position. */
  committed?(position: bigint): void | Promise<void>;
}

export interface Output<T> {
  /** The same when a replay gives this output again, and different for any other. */
  readonly id: string;
  /** The key that was being handled. Undefined for broadcast and rejected records. */
  readonly key: string | Uint8Array | undefined;
  readonly value: T;
  /** The event time of the record, the timer, the expiry or the window that was being handled. */
  readonly timeMs: number | undefined;
}

export interface Sink<T> {
  /** Called before each commit that has output. Resolve only once the outputs are safe. */
  write(outputs: readonly Output<T>[]): void | Promise<void>;
}

/** A finished source whose offsets are the values' indexes. */
export function arraySource<Raw>(values: readonly Raw[], batchSize = 1024): Source<Raw> {
  return {
    async *read({ position = 0n }) {
      for (let first = Number(position); first < values.length; first += batchSize) {
        yield values
          .slice(first, first + batchSize)
          .map((value, index) => ({ offset: first + index, value }));
      }
    },
  };
}
