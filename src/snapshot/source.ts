// `snapshot/` moves a store's content out and back in, in a form that is independent of how it is stored. Everything
// passes through a Source, which is a header and a stream of records. `capture/` makes one from a store, `format/`
// writes it to a file and reads it back, and `restore/` builds a store from it. `jsonl/` exports and imports JSON
// Lines, and `summary.ts` computes a source's statistics.
import type { Progress } from '../state/metadata.js';
import type { Position } from '../state/operations/operation.js';
import type { State, StoreOptions } from '../state/schema/descriptor.js';
import type { EntryRecord, LogicalRecord } from '../state/transfer/logical-records.js';
import { deadlineOf } from '../state/ttl/ttl.js';

/** Everything that a snapshot says about its store, apart from the records. */
export interface Header {
  readonly store: string;
  readonly options: StoreOptions;
  readonly states: readonly State[];
  /** The processing time at which the snapshot was taken. */
  readonly clockMs: number;
  readonly progress: Progress;
  readonly positions: readonly Position[];
  /** Above 0 if the store was ever claimed. */
  readonly epoch: number;
  /** Set only in a delta. A delta holds only changes, except for the states with these ids, which it holds whole. */
  readonly delta?: { readonly wholeStates: readonly number[] };
}

/** A store's content as a stream, wherever it comes from. Read the batches once, in order. */
export interface Source<R = LogicalRecord> {
  readonly header: Header;
  readonly batches: AsyncIterable<RecordBatch<R>>;
  /** The records already in file format, if the source can produce that more cheaply. Read either this or `batches`. */
  readonly encoded?: AsyncIterable<EncodedBatch>;
}

/** A snapshot's entries come in storage key order, which speeds up a restore. Those of a delta do not. */
export type RecordBatch<R> = readonly R[] & { readonly isOfDelta?: boolean };

export interface EncodedBatch {
  readonly bytes: Buffer;
  readonly count: number;
}

/** Returns the time in the state's time domain when the snapshot was taken. */
export function clockOf({ clockMs, progress }: Header, state: State): number {
  return state.timeDomain === 'event' ? (progress.eventClockMs ?? -Infinity) : clockMs;
}

/** Whether the entry had expired when its snapshot was taken. */
export function isExpired(header: Header, record: EntryRecord): boolean {
  return deadlineOf(record.state, record) <= clockOf(header, record.state);
}
