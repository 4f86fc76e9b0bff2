import { ignore, invalid, quietRejection } from '../errors.js';
import { type ItemAction, ManyStep } from '../wire/many-step.js';
import type { Reader } from '../wire/reader.js';
import {
  ENTRY_FIELD,
  type Entry,
  type Page,
  type ReadField,
  readContent,
  readEntry,
  readOutcome,
  readPage,
  readTouched,
  withAsOf,
} from '../wire/results.js';
import {
  Action,
  givenKey,
  isKey,
  type Key,
  type KeyOptions,
  type ReadOptions,
  type ReadResult,
  type Runner,
  Step,
  type WriteOptions,
} from '../wire/step.js';
import type { Writer } from '../wire/writer.js';
import { copyKey } from './arguments.js';
import type { LateWrites } from './late-writes.js';

export interface ScanOptions {
  readonly keyPrefix?: Key;
  readonly pageSize?: number;
}

export interface PutOptions extends WriteOptions {
  /** Leave a live entry as it is, and answer `exists`. */
  readonly ifAbsent?: boolean;
  /** The same, but only if the entry's timestamp is later than this write's event time. */
  readonly ifNewer?: boolean;
}

export type Keyed<E> = E & { readonly key: Buffer; readonly namespace: Buffer };

/** Gives the bytes of one ScanResponse. */
export type Scanner = (state: string, options: ScanOptions, pageToken: Buffer | undefined) => Promise<Reader>;

/** How one state's entries are read. All its handles share it. */
export class Shape<T, E = Entry<T>> {
  readonly readEntry: ReadField<E>;
  readonly resultValue: ReadResult<T | undefined>;
  readonly resultEntry: ReadResult<E | undefined>;

  constructor(read: ReadField<T>, readMapKey?: ReadField<unknown>) {
    this.readEntry = (reader) => readEntry(reader, read, readMapKey) as E;
    this.resultValue = (result, field) => readContent(result, field, read);
    this.resultEntry = (result, field) =>
      field === ENTRY_FIELD ? withAsOf(this.readEntry(result), result) : undefined;
  }
}

/** What a handle works through. */
export interface Channel extends Runner {
  readonly scan: Scanner;
  /** Absent in a worker, which rejects late records before their handlers run. */
  lateWrites?(): LateWrites;
  /** In a worker: gives the Result of a get, if the entry came with the call. `isWhole`: its times are wanted too. */
  recall?(state: string, options: ReadOptions | undefined, isWhole: boolean): Reader | undefined;
  /** In a worker: hears the encoded value of each put that has no options. */
  notePut?(state: string, value: Uint8Array | string): void;
}

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** What all kinds of state can do. A method that works on one key takes it first. */
export abstract class Handle<T, E> {
  constructor(
    protected readonly channel: Channel,
    protected readonly name: string,
    protected readonly shape: Shape<T, E>,
  ) {}

  /** Removes all that the state holds under the key and namespace. */
  clear(key: Key, options?: KeyOptions): Promise<void> {
    return this.run(Action.clear, key, options, undefined, ignore);
  }

  /** Peeks at the committed entries of all keys, in no promised order. */
  scan({ keyPrefix, pageSize }: ScanOptions = {}): AsyncGenerator<Keyed<E>, void> {
    const options = { keyPrefix: copyKey(keyPrefix), pageSize };
    const fetch = async (token: Buffer | undefined): Promise<Page<Keyed<E>>> =>
      readPage(await this.channel.scan(this.name, options, token), 2, (at) => readKeyed(at, this.shape));
    return entriesOf(pagesOf(fetch));
  }

  /** Gets the key's only entry. A worker often has it at hand. */
  protected getOnly<R>(key: Key, options: ReadOptions | undefined, read: ReadResult<R>): Promise<R> {
    const result = this.channel.recall?.(this.name, options, read === this.shape.resultEntry);
    if (!result) return this.run(Action.get, key, options, undefined, read);
    try {
      return Promise.resolve(read(result, result.next()));
    } catch (thrown) {
      return quietRejection(thrown);
    }
  }

  protected runTouch(key: Key, options?: WriteOptions, write?: (writer: Writer) => void): Promise<boolean> {
    return this.run(Action.touch, key, options, write, readTouched);
  }

  protected writePut(
    writer: Writer,
    value: Uint8Array | string,
    mapKey: Key | undefined,
    options?: PutOptions,
  ): void {
    writer.bytes(1, value);
    if (mapKey !== undefined) writer.bytes(2, mapKey);
    writer.flag(3, options?.ifAbsent);
    writer.flag(4, options?.ifNewer);
    if (options === undefined) this.channel.notePut?.(this.name, value);
  }

  /** Runs an operation that stores entries, and so can be late. */
  protected runWrite<R>(
    action: number,
    key: Key,
    options: WriteOptions | undefined,
    write: (writer: Writer) => void,
    read: ReadResult<R>,
  ): Promise<R> {
    const lateWrites = this.lateWritesFor(options);
    if (!lateWrites) return this.run(action, key, options, write, read);
    return lateWrites.watch(this.name, (onLate) =>
      this.run(action, key, options, write, noticingLate(read, onLate)),
    );
  }

  protected runMany<Item, R>(
    each: ItemAction<Item>,
    items: Iterable<Item>,
    options: KeyOptions | undefined,
    read: ReadResult<R>,
  ): Promise<R[]> {
    let all: readonly Item[];
    try {
      all = arrayOf(items);
    } catch (thrown) {
      // As a step that cannot be written, so that it fails its batch or transaction too.
      const refuse = (): never => {
        throw thrown;
      };
      return this.run(each.action, '', options, refuse, refuse);
    }
    if (all.length === 0) return Promise.resolve([]);
    return this.channel.run(new ManyStep(each, all, read, this.name, options));
  }

  /** A write without an event time is never late, and need not pay for being watched. */
  protected lateWritesFor(options: WriteOptions | undefined): LateWrites | undefined {
    return options?.eventTimeMs === undefined ? undefined : this.channel.lateWrites?.();
  }

  protected run<R>(
    action: number,
    key: Key,
    options: KeyOptions | undefined,
    write: ((writer: Writer) => void) | undefined,
    read: ReadResult<R>,
  ): Promise<R> {
    return this.channel.run(new Step(action, write, read, this.name, givenKey(key), options));
  }
}

export function noticingLate<R>(read: ReadResult<R>, onLate: () => void): ReadResult<R> {
  return (result, field) => {
    if (readOutcome(result, field) === 'late') onLate();
    return read(result, field);
  };
}

export function keyOfPair(pair: readonly [Key, unknown], second = 'value'): Key {
  if (Array.isArray(pair) && pair.length === 2) return pair[0];
  throw invalid(`Give each entry as a pair: [key, ${second}].`);
}

export function arrayOf<Item>(items: Iterable<Item>): readonly Item[] {
  if (Array.isArray(items)) return items;
  // One key is iterable too, and would be taken apart.
  if (typeof items === 'object' && items?.[Symbol.iterator] && !isKey(items)) return [...items];
  throw invalid('Give the keys or entries as an array, or as another collection such as a Set or a Map.');
}

export async function* pagesOf<E>(
  fetch: (token: Buffer | undefined) => Promise<Page<E>>,
): AsyncGenerator<E[], void> {
  let token: Buffer | undefined;
  do {
    const page = await fetch(token);
    yield page.entries;
    token = page.nextPageToken;
  } while (token);
}

export async function* entriesOf<E>(pages: AsyncIterable<E[]>): AsyncGenerator<E, void> {
  for await (const entries of pages) yield* entries;
}

function readKeyed<T, E>(at: Reader, shape: Shape<T, E>): Keyed<E> {
  const reader = at.message();
  const address = { key: NO_BYTES, namespace: NO_BYTES };
  let entry: E | undefined;
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1) address.key = reader.copy();
    else if (field === 2) address.namespace = reader.copy();
    else if (field === 3) entry = shape.readEntry(reader);
  }
  return { ...(entry as E), ...address };
}
