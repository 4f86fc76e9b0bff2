/** A byte string with one character per byte (latin1), so it compares in byte order and can key a Map. */
export type Key = string;

export type Pair = readonly [key: Key, value: Buffer];

/** A key's new value, or null for its removal. */
export type Write = readonly [key: Key, value: Buffer | null];

/**
 * The length of a table prefix: a key's first bytes. Write buffers sort the keys of each table prefix
 * separately, so a range must stay within one.
 */
export const TABLE_PREFIX_BYTES = 6;

/** Keys below this value are reserved for the storage engine's own records. */
export const FIRST_KEY: Key = '\x01';

export interface KeyRange {
  /** The inclusive lower bound. */
  readonly from: Key;
  /** The exclusive upper bound. It must not lie past the end of the table prefix of `from`. */
  readonly to: Key;
  readonly reverse?: boolean;
  /** The caller is done with each value before it asks for the next, so none needs to be copied. */
  readonly isZeroCopy?: boolean;
}

/**
 * An ordered map. A returned value never changes, except in a zero-copy read, and callers must not change it.
 * A range is read lazily, and must be finished or closed before the next write or `await`.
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

/** A Reader that also takes writes. Its reads see its earlier writes at once. */
export interface Writer extends Reader {
  put(key: Key, value: Buffer): void;
  delete(key: Key): void;
}

/** Uncommitted writes, laid over the committed data. No other reader sees them. */
export interface PendingWrites extends Writer {
  /** The approximate memory that the writes take. */
  readonly sizeBytes: number;
  /** Counts every put and delete, repeated ones too. */
  readonly writeCount: number;
  /** Returns the key's pending value, null for a pending removal, or undefined if it was not written. */
  written(key: Key): Buffer | null | undefined;
  /** Yields each written key once. */
  keys(): Iterable<Key>;
}

/** Loads keys in ascending order into a new store, far faster than a Writer does. */
export interface SortedRun {
  /**
   * Adds the key held in the first `keyBytes` of `key`, and reserves room for its value. Returns the offset
   * in `target` at which to write the value, or -1 if the key is out of order or the record is too large.
   */
  add(key: Buffer, keyBytes: number, valueBytes: number): number;
  /** The buffer that receives the value of the key added last. */
  readonly target: Buffer;
}

/** Packs a table prefix's six bytes into a number, arranged so that it is usually a small integer. */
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

/** Returns the lowest key above all that start with the prefix, or '' if there is none. */
export function prefixEnd(prefix: Key): Key {
  let last = prefix.length - 1;
  while (last >= 0 && prefix.charCodeAt(last) === 0xff) last--;
  return last < 0 ? '' : prefix.slice(0, last) + String.fromCharCode(prefix.charCodeAt(last) + 1);
}

export function withPrefix(prefix: Key): KeyRange {
  return { from: prefix, to: prefixEnd(prefix) };
}

/** Returns the part of a forward range that starts at `resumeAt`. */
export function resumed({ from, to }: KeyRange, resumeAt: Key): KeyRange {
  return { from: resumeAt > from ? resumeAt : from, to };
}

/** Reads the start of a range into an array, so that the caller is free to write while it uses the pairs. */
export function firstPairs(reader: Reader, range: KeyRange, maxPairs: number, maxBytes = Infinity): Pair[] {
  const pairs: Pair[] = [];
  let sizeBytes = 0;
  for (const pair of reader.range(range)) {
    sizeBytes += pair[1].length;
    if (pairs.push(pair) >= maxPairs || sizeBytes >= maxBytes) break;
  }
  return pairs;
}
