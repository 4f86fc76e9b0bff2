// What operations answer, as callers see it.
import { EbbError } from '../errors.js';
import type { Reader } from './reader.js';

/** `exists`: a conditional put found an entry. `late`: it would already have expired, or no window takes it. */
export type Outcome = 'stored' | 'exists' | 'late';

export interface Entry<T> {
  readonly value: T;
  readonly timestampMs: number;
  /** Undefined for an entry that never expires. */
  readonly expiresAtMs: number | undefined;
  /** For an aggregate with windows: the time that the value covers. */
  readonly window?: WindowBounds;
  /** The event clock, for a get of event-time state that named no time. */
  readonly asOfMs?: number;
}

export interface WindowBounds {
  readonly startMs: number;
  /** Not included. */
  readonly endMs: number;
}

export interface MapEntry<K, T> extends Entry<T> {
  readonly mapKey: K;
}

export interface Page<E> {
  readonly entries: E[];
  /** Undefined at the end. A page can be short, or empty, and still have a next one. */
  readonly nextPageToken: Buffer | undefined;
  /** The event clock, for a range of event-time state that named no time. */
  readonly asOfMs?: number;
}

export interface Stats {
  readonly count: number;
  readonly sum: number;
  readonly min: number;
  readonly max: number;
  readonly mean: number;
  /** Of the population. */
  readonly variance: number;
}

/** Reads the field at which the reader stands. */
export type ReadField<T> = (reader: Reader) => T;

export const ENTRY_FIELD = 1;
export const AS_OF_FIELD = 8;
const OUTCOME_FIELD = 4;
const LAST_CONTENT_FIELD = 4;
const OUTCOME_EXISTS = 1;

export function readOutcome(result: Reader, field: number): Outcome {
  if (field !== OUTCOME_FIELD) return 'stored';
  return result.integer() === OUTCOME_EXISTS ? 'exists' : 'late';
}

export function readTouched(_result: Reader, field: number): boolean {
  return field !== OUTCOME_FIELD;
}

/** Gives a Result's body the time that follows it, if one does. */
export function withAsOf<B>(body: B, result: Reader): B {
  if (result.find(AS_OF_FIELD)) (body as { asOfMs?: number }).asOfMs = result.integer();
  return body;
}

export function readBounds(at: Reader): WindowBounds {
  const reader = at.message();
  const bounds = { startMs: 0, endMs: 0 };
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1) bounds.startMs = reader.integer();
    else if (field === 2) bounds.endMs = reader.integer();
  }
  return bounds;
}

/** Reads an entry's content and nothing else of it. */
export function readContent<T>(result: Reader, field: number, read: ReadField<T>): T | undefined {
  if (field !== ENTRY_FIELD) return undefined;
  const entry = result.message();
  while (entry.next() > LAST_CONTENT_FIELD);
  return read(entry);
}

export function readEntry<T, K>(at: Reader, read: ReadField<T>, readMapKey?: ReadField<K>): Entry<T> {
  const reader = at.message();
  const entry: { -readonly [F in keyof Entry<T>]: Entry<T>[F] } & { mapKey?: K } = {
    value: undefined as T,
    timestampMs: 0,
    expiresAtMs: undefined,
  };
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field <= LAST_CONTENT_FIELD) entry.value = read(reader);
    else if (field === 5 && readMapKey) entry.mapKey = readMapKey(reader);
    else if (field === 6) entry.timestampMs = reader.integer();
    else if (field === 7) entry.expiresAtMs = reader.integer();
    else if (field === 8) entry.window = readBounds(reader);
  }
  return entry;
}

/** Reads a Page or a ScanResponse. */
export function readPage<E>(page: Reader, tokenField: number, read: ReadField<E>): Page<E> {
  const entries: E[] = [];
  let nextPageToken: Buffer | undefined;
  for (let field = page.next(); field !== 0; field = page.next()) {
    if (field === ENTRY_FIELD) entries.push(read(page));
    else if (field === tokenField && page.stop > page.start) nextPageToken = page.copy();
  }
  return { entries, nextPageToken };
}

export function readStats(at: Reader): Stats {
  const reader = at.message();
  const values = [0, 0, 0, 0, 0, 0, 0];
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field < values.length) values[field] = field === 1 ? reader.integer() : reader.double();
  }
  const [, count = 0, sum = 0, min = 0, max = 0, mean = 0, variance = 0] = values;
  return { count, sum, min, max, mean, variance };
}

export function readSafeInteger(reader: Reader): number {
  const exact = reader.sint64();
  const value = Number(exact);
  if (Number.isSafeInteger(value)) return value;
  throw new EbbError(
    'OUT_OF_RANGE',
    'UNSAFE_INTEGER',
    `The operation ran, and gave ${exact}, which a number cannot hold exactly. Declare the state with type: 'bigint'.`,
    { metadata: { value: String(exact) } },
  );
}
