import type { Progress } from '../state/metadata.js';
import type { Position } from '../state/operations/operation.js';
import type { State, StoreOptions } from '../state/schema/descriptor.js';
import type { EntryRecord, LogicalRecord } from '../state/transfer/logical-records.js';
import { deadlineOf } from '../state/ttl/ttl.js';

/** All that a snapshot says of its store besides the records. */
export interface Header {
  readonly store: string;
  readonly options: StoreOptions;
  readonly states: readonly State[];
  /** Processing time when it was taken. */
  readonly clockMs: number;
  readonly progress: Progress;
  readonly positions: readonly Position[];
  /** Above 0 if the store was ever claimed. */
  readonly epoch: number;
  /** Set in a delta, which holds only changes, but for these states, which it holds whole. */
  readonly delta?: { readonly wholeStates: readonly number[] };
}

/** A store's content as a stream, wherever it comes from. Read the batches once, in order. */
export interface Source<R = LogicalRecord> {
  readonly header: Header;
  readonly batches: AsyncIterable<RecordBatch<R>>;
  /** The same records as a file has them, where that is cheaper. Read one or the other. */
  readonly encoded?: AsyncIterable<EncodedBatch>;
}

/** A snapshot's entries come in the order of their stored keys, which a restore gains by. A delta's do not. */
export type RecordBatch<R> = readonly R[] & { readonly isOfDelta?: boolean };

export interface EncodedBatch {
  readonly bytes: Buffer;
  readonly count: number;
}

export function clockOf({ clockMs, progress }: Header, state: State): number {
  return state.timeDomain === 'event' ? (progress.eventClockMs ?? -Infinity) : clockMs;
}

/** Whether the entry had expired when its snapshot was taken. */
export function isExpired(header: Header, record: EntryRecord): boolean {
  return deadlineOf(record.state, record) <= clockOf(header, record.state);
}
