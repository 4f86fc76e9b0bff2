// The payloads of reducing and aggregating states: how they fold a term in, and what they read as.
//   reducing  int64 or double    stats  count sum min max mean m2    decay  sum, time of the newest term

import { EbbError, invalidOperation } from '../../base/errors.js';
import { Slice } from '../../base/slices/slice.js';
import type { Content } from '../operations/operation.js';
import type { Kind } from '../schema/descriptor.js';

export type NumericKind = Extract<Kind, { type: 'reducing' | 'stats' | 'decay' }>;

const PAYLOAD_BYTES = { reducing: 8, stats: 48, decay: 16 } as const;

/** Returns the kind of accumulator that each entry holds, or undefined if entries hold bytes. */
export function numericKindOf(kind: Kind): NumericKind | undefined {
  if (kind.type === 'map') return kind.reducing;
  return kind.type === 'value' || kind.type === 'list' ? undefined : kind;
}

export function accumulatorBytes(kind: Kind): number | undefined {
  const numeric = numericKindOf(kind);
  return numeric && PAYLOAD_BYTES[numeric.type];
}

export function fitsKind(stateKind: Kind, payload: Slice): boolean {
  const kind = numericKindOf(stateKind);
  if (!kind) return true;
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
      if (kind.numberType === 'int64') return foldInt64(kind.reducer, old, BigInt(term));
      return doubles(old ? reduceDoubles(kind.reducer, old.doubleAt(0), Number(term)) : Number(term));
    case 'stats':
      return foldStats(old, Number(term));
    case 'decay':
      return foldDecay(kind.halfLifeMs, old, Number(term), timeMs);
  }
}

export function merge(kind: Exclude<NumericKind, { type: 'decay' }>, a: Slice, b: Slice): Slice {
  if (kind.type === 'stats') return mergeStats(a, b);
  return fold(kind, a, kind.numberType === 'int64' ? b.int64At(0) : b.doubleAt(0), 0);
}

/** Throws unless this many such accumulators can be merged, since nobody could be told when a window closes. */
export function checkMergeable(kind: Kind, payload: Slice, count: number): void {
  if (kind.type === 'stats') {
    const { count: terms, min, max } = readMoments(payload);
    // Bounds every sum and square that a merge computes.
    if (!Number.isFinite((4 * Math.max(-min, max) * count) ** 2 * terms)) throw overflow('a double');
  } else if (kind.type === 'reducing' && kind.reducer === 'sum') {
    if (kind.numberType === 'double') doubles(2 * count * payload.doubleAt(0));
    else checkInt64(BigInt(count) * payload.int64At(0));
  }
}

export function checkTerm(kind: NumericKind, term: bigint | number): void {
  if (kind.type === 'reducing' && kind.numberType === 'int64' && typeof term !== 'bigint')
    throw invalidOperation('This state holds 64-bit integers. Send int64_value, not double_value.');
  if (typeof term === 'number' && !Number.isFinite(term))
    throw invalidOperation('NaN and infinity cannot be added. Send a finite number.');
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
    case 'map':
      return kind.reducing ? contentOf(kind.reducing, payload, timeMs) : payload;
    default:
      return payload;
  }
}

type Reducer = Extract<Kind, { type: 'reducing' }>['reducer'];

function foldInt64(reducer: Reducer, old: Slice | undefined, term: bigint): Slice {
  const result = old ? reduceIntegers(reducer, old.int64At(0), term) : term;
  checkInt64(result);
  const payload = Slice.allocate(8);
  payload.setInt64(0, result);
  return payload;
}

function checkInt64(value: bigint): void {
  if (BigInt.asIntN(64, value) !== value) throw overflow('a 64-bit integer');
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

/** The form of Welford's method that Chan and others gave for two groups. */
function mergeStats(first: Slice, second: Slice): Slice {
  const [a, b] = [readMoments(first), readMoments(second)];
  const count = a.count + b.count;
  const distance = b.mean - a.mean;
  const shift = distance * (b.count / count);
  const m2 = a.m2 + b.m2 + distance * shift * a.count;
  return doubles(count, a.sum + b.sum, Math.min(a.min, b.min), Math.max(a.max, b.max), a.mean + shift, m2);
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

export function doubles(...values: number[]): Slice {
  if (!values.every(Number.isFinite)) throw overflow('a double');
  const payload = Slice.allocate(8 * values.length);
  for (let index = 0; index < values.length; index++) payload.setDouble(8 * index, values[index] as number);
  return payload;
}

function overflow(type: string): EbbError {
  return new EbbError('NUMBER_OVERFLOW', `The result does not fit ${type}. Clear the entry or add less.`);
}
