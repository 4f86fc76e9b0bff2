import { byteAt } from '../base/bytes.js';
import type { Bytes, Slice } from '../base/slices/slice.js';
import type { HashedKey } from './hashed-key.js';

export { HashedKey } from './hashed-key.js';

/** A byte string with one character per byte (latin1), so it compares in byte order and can key a Map. */
export type Key = string;

/** A key as text, or as hashed bytes. */
export type AnyKey = Key | HashedKey;

export type Pair = readonly [key: Key, value: Slice];

/** A key's new value, or null for its removal. The value may be a view that the next write changes. */
export type Write = readonly [key: AnyKey, value: Bytes | null];

/**
 * The length of a table prefix: a key's first bytes. Write buffers sort the keys of each table prefix
 * separately, so a range must stay within one.
 */
export const TABLE_PREFIX_BYTES = 6;

/** Keys below this value are reserved for the storage engine's own records. */
export const FIRST_KEY: Key = '\x01';

/** Above every key. */
export const PAST_ALL_KEYS: Key = '\xff'.repeat(8);

export interface KeyRange {
  /** The inclusive lower bound. */
  readonly from: Key;
  /** The exclusive upper bound. It must not lie past the end of the table prefix of `from`. */
  readonly to: Key;
  readonly reverse?: boolean;
}

/** An ordered map, as the layers of storage see one another. */
export interface Layer {
  /** Returns the value where it lies. It is valid only until the key's next write, or the next commit or `await`. */
  find(key: HashedKey): Slice | undefined;
  /** Its values are copies. A range is read lazily, and must be finished or closed before the next write or `await`. */
  range(range: KeyRange): Iterable<Pair>;
}

export interface Reader extends Layer {
  /** Returns a copy of the value. */
  get(key: AnyKey): Slice | undefined;
}

export const NOTHING: Reader = { find: () => undefined, get: () => undefined, range: () => [] };

/** A Reader that also takes writes. Its reads see its earlier writes at once. */
export interface Writer extends Reader {
  /**
   * `isNew` promises that the key has no value now. If it is then removed before the next flush or checkpoint, it
   * reaches neither the data file nor the repository.
   */
  put(key: AnyKey, value: Bytes, isNew?: boolean): void;
  /** Puts a value of this size, which the caller must fill in at once. */
  reserve(key: HashedKey, sizeBytes: number, isNew?: boolean): Slice;
  delete(key: AnyKey): void;
}

/** Uncommitted writes, laid over the committed data. No other reader sees them. */
export interface PendingWrites extends Writer {
  /** The approximate memory that the writes take. */
  readonly sizeBytes: number;
  /** Counts every put and delete, repeated ones too. */
  readonly writeCount: number;
  /** Whether the key has a pending value or removal. */
  hasWritten(key: AnyKey): boolean;
  /** Yields each written key once. */
  keys(): Iterable<Key>;
}

/** Packs a table prefix's six bytes into a number, arranged so that it is usually a small integer. */
function tablePrefixNumber(table: number, id: number, part: number): number {
  return (id * 256 + table) * 256 + part;
}

export function tablePrefixOf(key: Key): number {
  const id = ((byteAt(key, 1) << 24) | (byteAt(key, 2) << 16) | (byteAt(key, 3) << 8) | byteAt(key, 4)) >>> 0;
  return tablePrefixNumber(byteAt(key, 0), id, byteAt(key, 5));
}

/** Like `tablePrefixOf`, for a key's bytes. */
export function tablePrefixIn({ block: { numbers }, start }: Slice): number {
  return tablePrefixNumber(
    numbers.getUint8(start),
    numbers.getUint32(start + 1),
    numbers.getUint8(start + 5),
  );
}

export function keyAfter(key: Key): Key {
  return `${key}\x00`;
}

/** Returns the lowest key above all that start with the prefix, or '' if there is none. */
export function prefixEnd(prefix: Key): Key {
  let last = prefix.length - 1;
  while (last >= 0 && byteAt(prefix, last) === 0xff) last--;
  return last < 0 ? '' : prefix.slice(0, last) + String.fromCharCode(byteAt(prefix, last) + 1);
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
