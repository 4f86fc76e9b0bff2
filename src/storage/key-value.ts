/** Bytes held as a string of one character each, which compares in byte order and can key a Map. */
export type Key = string;

export type Pair = readonly [key: Key, value: Buffer];

/** A key's new value, or null for its removal. */
export type Write = readonly [key: Key, value: Buffer | null];

/** Keys that share their first bytes form a table prefix: the unit that is sorted, and that a range stays in. */
export const TABLE_PREFIX_BYTES = 6;

/** Keys below this one belong to storage itself. */
export const FIRST_KEY: Key = '\x01';

export interface KeyRange {
  /** Included. */
  readonly from: Key;
  /** Excluded. At most the end of the table prefix of `from`. */
  readonly to: Key;
  readonly reverse?: boolean;
  /** The caller is done with each value before it asks for the next, so none needs to be copied. */
  readonly isZeroCopy?: boolean;
}

/**
 * An ordered map. A value that was handed out never changes, and callers must not change it.
 * A range is read lazily, and must be finished or left before the next write or `await`.
 */
export interface Reader {
  get(key: Key): Buffer | undefined;
  range(range: KeyRange): Iterable<Pair>;
}

export interface ZeroCopyReader extends Reader {
  /** Like `get`, but the value is valid only until the next read. */
  getZeroCopy(key: Key): Buffer | undefined;
}

export const NOTHING: Reader = { get: () => undefined, range: () => [] };

/** Reads see earlier writes at once. */
export interface Writer extends Reader {
  put(key: Key, value: Buffer): void;
  delete(key: Key): void;
}

/** Writes that wait for a commit, laid over the committed data. Nobody else sees them. */
export interface PendingWrites extends Writer {
  /** About the memory that they take. */
  readonly sizeBytes: number;
  /** Counts every put and delete, repeated ones too. */
  readonly writeCount: number;
  /** The key's pending value, null for a pending removal, and undefined if it was not written. */
  written(key: Key): Buffer | null | undefined;
  /** Each key that was written, once. */
  keys(): Iterable<Key>;
}

/** Takes keys in ascending order into a new store, far faster than a Writer does. */
export interface SortedRun {
  /**
   * Adds the key at the start of the buffer, and reserves room for its value. Gives the offset in `target` at which
   * to write the value, or -1 if the key is out of order or the record is too large.
   */
  add(key: Buffer, keyBytes: number, valueBytes: number): number;
  readonly target: Buffer;
}

/** A table prefix's six bytes as a number, arranged so that it is usually a small integer. */
export function tablePrefixNumber(table: number, id: number, part: number): number {
  return (id * 256 + table) * 256 + part;
}

export function tablePrefixOf(key: Key): number {
  const id =
    ((key.charCodeAt(1) << 24) | (key.charCodeAt(2) << 16) | (key.charCodeAt(3) << 8) | key.charCodeAt(4)) >>>
    0;
  return tablePrefixNumber(key.charCodeAt(0), id, key.charCodeAt(5));
}

export function keyAfter(key: Key): Key {
  return `${key}\x00`;
}

/** The lowest key above all that start with the prefix, or '' if there is none. */
export function prefixEnd(prefix: Key): Key {
  let last = prefix.length - 1;
  while (last >= 0 && prefix.charCodeAt(last) === 0xff) last--;
  return last < 0 ? '' : prefix.slice(0, last) + String.fromCharCode(prefix.charCodeAt(last) + 1);
}

export function withPrefix(prefix: Key): KeyRange {
  return { from: prefix, to: prefixEnd(prefix) };
}

/** What is left of the range from that key on. */
export function resumed({ from, to }: KeyRange, resumeAt: Key): KeyRange {
  return { from: resumeAt > from ? resumeAt : from, to };
}

/** The start of a range, read in full so that the caller is free to write. */
export function firstPairs(reader: Reader, range: KeyRange, maxPairs: number, maxBytes = Infinity): Pair[] {
  const pairs: Pair[] = [];
  let sizeBytes = 0;
  for (const pair of reader.range(range)) {
    sizeBytes += pair[1].length;
    if (pairs.push(pair) >= maxPairs || sizeBytes >= maxBytes) break;
  }
  return pairs;
}
