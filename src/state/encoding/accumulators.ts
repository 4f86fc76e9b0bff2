// The payloads of reducing and aggregating states: how they fold a term in, and what they read as.
//   reducing  int64 or double    stats  count sum min max mean m2    decay  sum, time of the newest term

import { ByteWriter } from '../../base/bytes.js';
import { EbbError, invalidOperation } from '../../base/errors.js';
import { Slice } from '../../base/slices/slice.js';
import type { Content } from '../operations/operation.js';
import type { Kind } from '../schema/descriptor.js';

export type NumericKind = Extract<Kind, { type: 'reducing' | 'stats' | 'decay' }>;

const PAYLOAD_BYTES = { reducing: 8, stats: 48, decay: 16 } as const;

export function isNumeric(kind: Kind): kind is NumericKind {
  return kind.type in PAYLOAD_BYTES;
}

export function fitsKind(kind: Kind, payload: Slice): boolean {
  if (!isNumeric(kind)) return true;
  if (payload.length !== PAYLOAD_BYTES[kind.type]) return false;
  if (kind.type === 'reducing' && kind.numberType === 'int64') return true;
  for (let at = 0; at < payload.length; at += 8) if (!Number.isFinite(payload.doubleAt(at))) return false;
  return kind.type !== 'stats' || (Number.isSafeInteger(payload.doubleAt(0)) && payload.doubleAt(0) > 0);
}

export function fold(
  kind: NumericKind,
  old: Slice | undefined,
  term: bigint | number,
  timeMs: number,
): Slice {
  switch (kind.type) {
    case 'reducing':
      if (kind.numberType === 'int64') return foldInt64(kind.reducer, old, term);
      return doubles(old ? reduceDoubles(kind.reducer, old.doubleAt(0), Number(term)) : Number(term));
    case 'stats':
      return foldStats(old, Number(term));
    case 'decay':
      return foldDecay(kind.halfLifeMs, old, Number(term), timeMs);
  }
}

/** Moves a decayed sum's time back to `timeMs` if it is later. Other accumulators hold no time. */
export function notAfter(kind: NumericKind, payload: Slice, timeMs: number): Slice {
  const isAhead = kind.type === 'decay' && payload.doubleAt(8) > timeMs;
  return isAhead ? doubles(payload.doubleAt(0), timeMs) : payload;
}

/** Decodes a payload for a client. `timeMs` matters only to a decayed sum, which is decayed to that time. */
export function contentOf(kind: Kind, payload: Slice, timeMs: number): Content {
  switch (kind.type) {
    case 'reducing':
      return kind.numberType === 'int64' ? payload.int64At(0) : payload.doubleAt(0);
    case 'stats': {
      const { count, sum, min, max, mean, m2 } = readMoments(payload);
      return { count, sum, min, max, mean, variance: m2 / count };
    }
    case 'decay':
      return decayed(payload.doubleAt(0), timeMs - payload.doubleAt(8), kind.halfLifeMs);
    default:
      return payload;
  }
}

type Reducer = Extract<Kind, { type: 'reducing' }>['reducer'];

function foldInt64(reducer: Reducer, old: Slice | undefined, term: bigint | number): Slice {
  if (typeof term !== 'bigint') {
    throw invalidOperation('This state holds 64-bit integers. Send int64_value, not double_value.');
  }
  const result = old ? reduceIntegers(reducer, old.int64At(0), term) : term;
  if (BigInt.asIntN(64, result) !== result) throw overflow('a 64-bit integer');
  const payload = Slice.allocate(8);
  payload.setInt64(0, result);
  return payload;
}

function reduceIntegers(reducer: Reducer, a: bigint, b: bigint): bigint {
  if (reducer === 'sum') return a + b;
  return a < b === (reducer === 'min') ? a : b;
}

function reduceDoubles(reducer: Reducer, a: number, b: number): number {
  return reducer === 'sum' ? a + b : Math[reducer](a, b);
}

/** Welford's method, which keeps the variance exact where a sum of squares would cancel. */
function foldStats(old: Slice | undefined, term: number): Slice {
  if (!old) return doubles(1, term, term, term, term, 0);
  const { count, sum, min, max, mean, m2 } = readMoments(old);
  const newMean = mean + (term - mean) / (count + 1);
  const newM2 = m2 + (term - mean) * (term - newMean);
  return doubles(count + 1, sum + term, Math.min(min, term), Math.max(max, term), newMean, newM2);
}

function readMoments(payload: Slice): Record<'count' | 'sum' | 'min' | 'max' | 'mean' | 'm2', number> {
  const at = (index: number): number => payload.doubleAt(8 * index);
  return { count: at(0), sum: at(1), min: at(2), max: at(3), mean: at(4), m2: at(5) };
}

function foldDecay(halfLifeMs: number, old: Slice | undefined, term: number, timeMs: number): Slice {
  if (!old) return doubles(term, timeMs);
  const newestMs = old.doubleAt(8);
  const sum =
    decayed(old.doubleAt(0), timeMs - newestMs, halfLifeMs) + decayed(term, newestMs - timeMs, halfLifeMs);
  return doubles(sum, Math.max(newestMs, timeMs));
}

function decayed(value: number, ageMs: number, halfLifeMs: number): number {
  return ageMs > 0 ? value * 2 ** (-ageMs / halfLifeMs) : value;
}

function doubles(...values: number[]): Slice {
  const writer = new ByteWriter(8 * values.length);
  for (const value of values) {
    if (!Number.isFinite(value)) throw overflow('a double');
    writer.double(value);
  }
  return writer.written();
}

function overflow(type: string): EbbError {
  return new EbbError('NUMBER_OVERFLOW', `The result does not fit ${type}. Clear the entry or add less.`);
}
