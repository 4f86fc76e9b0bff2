// Operations and their results, as `proto/ebbstore/v1/operation.proto` explains them. The rest of this folder
// applies them. entries.ts, lists.ts, ranges.ts and clear.ts work on one Cell. scan.ts and key-contents.ts
// cross cells by way of walk.ts. result-size.ts bounds the size of a response.

import type { EbbError } from '../../base/errors.js';
import type { Slice } from '../../base/slices/slice.js';
import type { HashedKey } from '../../storage/key-value.js';
import type { Encoding, TimeDomain } from '../schema/descriptor.js';
import type { Bounds } from '../schema/windowing.js';

export interface Operation {
  readonly state: string;
  readonly key: Slice;
  readonly namespace: Slice;
  readonly eventTimeMs?: number;
  readonly ttlMs?: number;
  readonly peek: boolean;
  /** The kind and codecs that the caller declared for the state when it opened the store. */
  readonly declared?: Encoding;
  readonly action: Action;
  /** The key of its cell, once `cellKeyFor` has built that for the state with this id. */
  cellKey?: HashedKey;
  cellKeyStateId?: number;
  /** The key of its timer, once `timerKeyFor` has built that. */
  timerKey?: HashedKey;
}

export type Action = StateAction | StoreAction;

export type StateAction =
  | { readonly type: 'get'; readonly mapKey?: Slice }
  | Put
  | { readonly type: 'add'; readonly term: bigint | number; readonly mapKey?: Slice }
  | { readonly type: 'touch'; readonly mapKey?: Slice }
  | { readonly type: 'append'; readonly values: readonly Slice[] }
  | { readonly type: 'replace'; readonly values: readonly Slice[] }
  | Range
  | { readonly type: 'remove'; readonly mapKey: Slice }
  | { readonly type: 'clear' }
  | { readonly type: 'expect'; readonly mapKey?: Slice; readonly value?: Slice };

export type StoreAction =
  | { readonly type: 'setTimer'; readonly timer: Timer }
  | { readonly type: 'deleteTimer'; readonly timer: Timer }
  | { readonly type: 'pollEvents'; readonly limit: number }
  | { readonly type: 'ackEvents'; readonly tokens: readonly Slice[] }
  | { readonly type: 'advanceWatermark'; readonly input: string; readonly progress: number | 'idle' }
  | { readonly type: 'setClock'; readonly timeMs: number }
  | SetPosition
  | { readonly type: 'eraseKey' }
  | { readonly type: 'commit' }
  | { readonly type: 'rollback' }
  /**
   * Replaces a write that the caller's token does not allow, so that it fails at its position in the request.
   */
  | { readonly type: 'denied' }
  /** Replaces an operation that could not be decoded, so that it fails at its position in the request. */
  | { readonly type: 'malformed'; readonly error: EbbError };

export interface Put {
  readonly type: 'put';
  readonly value: Slice;
  readonly mapKey?: Slice;
  readonly ifAbsent: boolean;
  readonly ifNewer: boolean;
}

export interface Range {
  readonly type: 'range';
  readonly fromMapKey?: Slice;
  readonly toMapKey?: Slice;
  readonly fromTimeMs?: number;
  readonly toTimeMs?: number;
  readonly reverse: boolean;
  readonly limit: number;
  readonly pageToken: Buffer;
  readonly countOnly: boolean;
}

export interface SetPosition extends Position {
  readonly type: 'setPosition';
  readonly expectedOffset?: bigint;
}

export interface Timer {
  readonly timeDomain: TimeDomain;
  readonly timeMs: number;
}

export type Result = ResultBody & {
  /** The time that a read was answered as of, where the caller cannot know it. */
  readonly asOfMs?: number;
};

type ResultBody =
  | { readonly type: 'done' | 'exists' | 'late' | 'absent' }
  | { readonly type: 'entry'; readonly entry: Entry }
  | ({ readonly type: 'page' } & Page)
  | { readonly type: 'events'; readonly events: readonly Event[]; readonly more: boolean }
  | ({ readonly type: 'clocks' } & Clocks)
  | { readonly type: 'erased'; readonly entries: number; readonly timers: number; readonly more: boolean }
  | { readonly type: 'failure'; readonly error: EbbError };

/** An operation that has more to do than fits one slice of work. */
export interface Unfinished {
  readonly type: 'unfinished';
  /** Until its last slice it writes only what cleanup would write, so those slices may be committed alone. */
  readonly isCleanup: boolean;
  /** Does the next slice. The store must not have changed otherwise meanwhile. */
  resume(): Outcome;
}

export type Outcome = Result | Unfinished;

export const DONE: Result = { type: 'done' };
export const EXISTS: Result = { type: 'exists' };
export const LATE: Result = { type: 'late' };
export const ABSENT: Result = { type: 'absent' };

export type Content = Slice | bigint | number | Stats;

export interface Entry {
  readonly content: Content;
  readonly mapKey: Slice | undefined;
  readonly timestampMs: number;
  readonly expiresAtMs: number | undefined;
  /** The time that an aggregate with windows covers. */
  readonly window?: Bounds;
}

export interface Stats {
  readonly count: number;
  readonly sum: number;
  readonly min: number;
  readonly max: number;
  readonly mean: number;
  readonly variance: number;
}

export interface Page {
  readonly entries: readonly Entry[];
  readonly count: number;
  readonly nextPageToken: Buffer;
}

export interface Clocks {
  readonly watermarkMs: number | undefined;
  readonly eventClockMs: number | undefined;
  readonly eventsDue: boolean;
}

/** The key and namespace that an entry or a timer belongs to. */
export interface Address {
  readonly key: Uint8Array;
  readonly namespace: Uint8Array;
}

export interface Event extends Address {
  readonly token: Buffer;
  readonly timer?: Timer;
  readonly expiry?: { readonly state: string; readonly entry: Entry };
  readonly window?: ClosedWindow;
}

export interface ClosedWindow extends Bounds {
  readonly state: string;
  /** An aggregate's one entry, or a list's elements. */
  readonly entries: readonly Entry[];
  /** A late write has fired it. */
  readonly isLate: boolean;
}

export interface KeyedEntry extends Address {
  readonly entry: Entry;
}

export interface Position {
  readonly source: string;
  readonly offset: bigint;
  /** Tells the source's log from another of the same name. */
  readonly logId?: string;
  /** The log's epoch at the last record that was read. */
  readonly logEpoch?: number;
}
