// Lists and maps.
import { ignore, invalid } from '../errors.js';
import type { Reader } from '../wire/reader.js';
import {
  type Entry,
  type MapEntry,
  type Outcome,
  type Page,
  readOutcome,
  readPage,
  withAsOf,
} from '../wire/results.js';
import {
  Action,
  checkLimit,
  checkTime,
  givenKey,
  type Key,
  type KeyOptions,
  type ReadOptions,
  type WriteOptions,
} from '../wire/step.js';
import type { Writer } from '../wire/writer.js';
import { capture, copyKey, copyOptions } from './arguments.js';
import type { FieldCodec } from './codecs.js';
import { type Channel, Handle, type PutOptions, type Shape } from './handle.js';

/** `fromTimeMs <= an entry's timestamp < toTimeMs`. */
export interface TimeBounds {
  readonly fromTimeMs?: number;
  readonly toTimeMs?: number;
}

export interface RangeOptions extends ReadOptions, TimeBounds {
  readonly reverse?: boolean;
  /** The most entries to give in all. */
  readonly limit?: number;
  /** The most entries to fetch at a time. Default: as many as the server fits. */
  readonly pageSize?: number;
}

/** `from <= map key < to`, by the encoded bytes. */
export interface Bounds<K> {
  readonly from?: K;
  readonly to?: K;
}

type EncodedBounds = Bounds<Key>;

/** A range's arguments as they were at the call, for the pages that are fetched later. */
interface Range {
  readonly key: Key;
  readonly options: RangeOptions;
  readonly bounds: () => EncodedBounds;
}

function writeBounds(writer: Writer, { bounds, options: { fromTimeMs, toTimeMs } }: Range): void {
  const { from, to } = bounds();
  if (from !== undefined) writer.bytes(1, from);
  if (to !== undefined) writer.bytes(2, to);
  if (fromTimeMs !== undefined) writer.integer(7, checkTime('fromTimeMs', fromTimeMs));
  if (toTimeMs !== undefined) writer.integer(8, checkTime('toTimeMs', toTimeMs));
}

abstract class CollectionHandle<T, E extends Entry<T>, B> extends Handle<T, E> {
  /** One page, for callers that keep the token themselves. */
  page(key: Key, options?: RangeOptions & B, pageToken?: Uint8Array): Promise<Page<E>> {
    return this.fetch(this.rangeOf(key, options), options?.limit, pageToken);
  }

  /** The entries in order, fetched a page at a time. */
  entries(key: Key, options?: RangeOptions & B): AsyncGenerator<E, void> {
    return this.entriesIn(this.rangeOf(key, options));
  }

  /** All the values at once. */
  values(key: Key, options?: RangeOptions & B): Promise<T[]> {
    return this.reported(async () => {
      const values: T[] = [];
      const range = this.rangeOf(key, options);
      for (let page = this.pageAfter(range, 0); page; ) {
        const { entries, nextPageToken } = await page;
        for (const { value } of entries) values.push(value);
        page = nextPageToken && this.pageAfter(range, values.length, nextPageToken);
      }
      return values;
    });
  }

  /** How many entries are live. Counting renews nothing. */
  count(key: Key, options?: KeyOptions & TimeBounds & B): Promise<number> {
    return this.reported(async () => {
      const range = this.rangeOf(key, options);
      let total = 0;
      let token: Buffer | undefined;
      const write = (writer: Writer): void => {
        writeBounds(writer, range);
        if (token) writer.bytes(5, token);
        writer.flag(6, true);
      };
      const read = (result: Reader): Buffer | undefined => {
        const page = result.message();
        if (page.find(2)) total += page.integer();
        return readPage(result.message(), 3, ignore).nextPageToken;
      };
      do token = await this.run(Action.range, range.key, range.options, write, read);
      while (token);
      return total;
    });
  }

  /** With `expiresWhole`: renews all of it without reading it. Gives whether it was live. */
  touchAll(key: Key, options?: KeyOptions): Promise<boolean> {
    return this.runTouch(key, options);
  }

  protected abstract encodeBounds(bounds: B | undefined): EncodedBounds;

  private rangeOf(key: Key, options: (RangeOptions & B) | undefined): Range {
    const bounds = capture(() => this.encodeBounds(options));
    return { key: copyKey(key), options: copyOptions<RangeOptions>(options), bounds };
  }

  private fetch(range: Range, wanted?: number, pageToken?: Uint8Array): Promise<Page<E>> {
    const { key, options } = range;
    const write = (writer: Writer): void => {
      writeBounds(writer, range);
      writer.flag(3, options.reverse);
      const limit = Math.min(wanted ?? Infinity, options.pageSize ?? Infinity);
      if (limit !== Infinity) writer.integer(4, checkLimit('The limit or page size', limit));
      if (pageToken) writer.bytes(5, pageToken);
    };
    return this.run(Action.range, key, options, write, (result) =>
      withAsOf(readPage(result.message(), 3, this.shape.readEntry), result),
    );
  }

  private reported<R>(read: () => Promise<R>): Promise<R> {
    const result = read();
    if (this.channel.isAtomic) result.catch(ignore);
    return result;
  }

  private async *entriesIn(range: Range): AsyncGenerator<E, void> {
    for (let count = 0, page = this.pageAfter(range, 0); page; ) {
      const { entries, nextPageToken } = await page;
      yield* entries;
      count += entries.length;
      page = nextPageToken && this.pageAfter(range, count, nextPageToken);
    }
  }

  /** Asks only for what is still wanted after `count` entries, since a read can renew what it returns. */
  private pageAfter(range: Range, count: number, token?: Buffer): Promise<Page<E>> | undefined {
    const { limit = Infinity } = range.options;
    return limit === count ? undefined : this.fetch(range, limit - count, token);
  }
}

export class ListHandle<T> extends CollectionHandle<T, Entry<T>, unknown> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T>,
    private readonly codec: FieldCodec<T>,
  ) {
    super(channel, name, shape);
  }

  append(key: Key, value: T, options?: WriteOptions): Promise<Outcome> {
    return this.store(Action.append, key, [value], options);
  }

  appendAll(key: Key, values: readonly T[], options?: WriteOptions): Promise<Outcome> {
    return this.store(Action.append, key, values, options);
  }

  replace(key: Key, values: readonly T[], options?: WriteOptions): Promise<Outcome> {
    return this.store(Action.replace, key, values, options);
  }

  protected encodeBounds(): EncodedBounds {
    return {};
  }

  private store(action: number, key: Key, values: readonly T[], options?: WriteOptions): Promise<Outcome> {
    const write = (writer: Writer): void => {
      if (!Array.isArray(values)) throw invalid('Give the elements as an array.');
      for (const value of values) writer.bytes(1, this.codec.encode(value));
    };
    return this.runWrite(action, key, options, write, readOutcome);
  }
}

/** A list for each window. A range reads the elements of all the windows that are not gone, in time order. */
export interface WindowedListHandle<T>
  extends Pick<ListHandle<T>, 'page' | 'entries' | 'values' | 'count' | 'clear' | 'scan'> {
  /** Gives `late` if no window takes it. */
  append(key: Key, value: T, options?: KeyOptions): Promise<Outcome>;
  appendAll(key: Key, values: readonly T[], options?: KeyOptions): Promise<Outcome>;
}

/** What maps of values and maps of counters share. */
abstract class MapKeyHandle<K, T> extends CollectionHandle<T, MapEntry<K, T>, Bounds<K>> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T, MapEntry<K, T>>,
    protected readonly keyCodec: FieldCodec<K>,
  ) {
    super(channel, name, shape);
  }

  get(key: Key, mapKey: K, options?: ReadOptions): Promise<T | undefined> {
    return this.run(Action.get, key, options, this.mapKeyWriter(mapKey), this.shape.resultValue);
  }

  /** The value with its timestamp and deadline. */
  getEntry(key: Key, mapKey: K, options?: ReadOptions): Promise<MapEntry<K, T> | undefined> {
    return this.run(Action.get, key, options, this.mapKeyWriter(mapKey), this.shape.resultEntry);
  }

  remove(key: Key, mapKey: K, options?: KeyOptions): Promise<void> {
    return this.run(Action.remove, key, options, this.mapKeyWriter(mapKey), ignore);
  }

  /** Renews the entry without reading it. Gives whether there was a live one. */
  touch(key: Key, mapKey: K, options?: WriteOptions): Promise<boolean> {
    return this.runTouch(key, options, this.mapKeyWriter(mapKey));
  }

  protected encodeBounds(bounds: Bounds<K> | undefined): EncodedBounds {
    return { from: this.encodeBound(bounds?.from), to: this.encodeBound(bounds?.to) };
  }

  private encodeBound(bound: K | undefined): Key | undefined {
    if (bound === undefined) return undefined;
    if (this.keyCodec.isOrdered) return copyKey(this.keyCodec.encode(bound));
    throw invalid(
      `The key codec of state "${this.name}" keeps no order, so a range takes no bounds. ` +
        'Declare its keys with int64(), timestamp(), string() or bytes().',
    );
  }

  private mapKeyWriter(mapKey: K): (writer: Writer) => void {
    return (writer) => writer.bytes(1, this.keyCodec.encode(mapKey));
  }
}

export class MapHandle<K, T> extends MapKeyHandle<K, T> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T, MapEntry<K, T>>,
    keyCodec: FieldCodec<K>,
    private readonly codec: FieldCodec<T>,
  ) {
    super(channel, name, shape, keyCodec);
  }

  put(key: Key, mapKey: K, value: T, options?: PutOptions): Promise<Outcome> {
    const write = (writer: Writer): void =>
      this.writePut(writer, this.codec.encode(value), givenKey(this.keyCodec.encode(mapKey)), options);
    return this.runWrite(Action.put, key, options, write, readOutcome);
  }

  /** Fails with EXPECTATION_FAILED unless the entry holds the value's bytes; with `undefined`, unless it is absent. */
  expect(key: Key, mapKey: K, value: T | undefined, options?: KeyOptions): Promise<void> {
    const write = (writer: Writer): void => {
      writer.bytes(1, this.keyCodec.encode(mapKey));
      if (value !== undefined) writer.bytes(2, this.codec.encode(value));
    };
    return this.run(Action.expect, key, options, write, ignore);
  }
}

/** A number for each map key, folded on the server. `Late` is `undefined` in event time, else `never`. */
export class CounterMapHandle<K, Term, T, Late> extends MapKeyHandle<K, T> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T, MapEntry<K, T>>,
    keyCodec: FieldCodec<K>,
    private readonly writeTerm: (writer: Writer, term: Term) => void,
  ) {
    super(channel, name, shape, keyCodec);
  }

  /** Gives the entry's new number, or `undefined` if the write was late. */
  add(key: Key, mapKey: K, term: Term, options?: WriteOptions): Promise<T | Late> {
    const write = (writer: Writer): void => {
      this.writeTerm(writer, term);
      writer.bytes(3, this.keyCodec.encode(mapKey));
    };
    return this.runWrite(Action.add, key, options, write, this.shape.resultValue) as Promise<T | Late>;
  }
}
