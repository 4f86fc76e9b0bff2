// What the model and the real store are asked and answer, in plain data that prints well.

import type { Stats } from '../../src/state/operations/operation.js';
import type { Descriptor, TimeDomain } from '../../src/state/schema/descriptor.js';

export type { Descriptor, TimeDomain };

export interface Op {
  type: string;
  state?: string;
  key?: string;
  namespace?: string;
  mapKey?: string;
  eventTimeMs?: number;
  ttlMs?: number;
  peek?: boolean;
  value?: string;
  values?: string[];
  term?: bigint | number;
  ifAbsent?: boolean;
  ifNewer?: boolean;
  from?: string;
  to?: string;
  fromTimeMs?: number;
  toTimeMs?: number;
  reverse?: boolean;
  limit?: number;
  countOnly?: boolean;
  pageToken?: string;
  timeDomain?: TimeDomain;
  timeMs?: number;
  tokens?: string[];
  input?: string;
  progress?: number | 'idle';
  source?: string;
  offset?: bigint;
  expectedOffset?: bigint;
}

export interface Entry {
  content: string | bigint | number | Stats;
  mapKey: string | undefined;
  timestampMs: number;
  expiresAtMs: number | undefined;
  window?: { startMs: number; endMs: number };
}

export interface Event {
  token?: string;
  key: string;
  namespace: string;
  timer?: { timeDomain: TimeDomain; timeMs: number };
  expiry?: { state: string; entry: Entry };
  window?: { state: string; startMs: number; endMs: number; entries: Entry[]; isLate: boolean };
}

export interface Answer {
  type: string;
  entry?: Entry;
  entries?: Entry[];
  count?: number;
  nextPageToken?: string;
  events?: Event[];
  more?: boolean;
  watermarkMs?: number;
  eventClockMs?: number;
  eventsDue?: boolean;
  asOfMs?: number;
  reason?: string;
}

export const DONE: Answer = { type: 'done' };
export const LATE: Answer = { type: 'late' };

/** An operation that the model refuses. */
export class Refusal extends Error {
  constructor(readonly reason: string) {
    super(reason);
  }
}

/** Equality, but for the rounding of doubles, which the model sums in another way. */
export function isAlike(a, b): boolean {
  if (typeof a === 'number' && typeof b === 'number') {
    const areWhole = Number.isInteger(a) && Number.isInteger(b);
    return a === b || (!areWhole && Math.abs(a - b) < 1e-9 * Math.max(1, Math.abs(a)));
  }
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return a === b;
  return [...Object.keys(a), ...Object.keys(b)].every((field) => isAlike(a[field], b[field]));
}
