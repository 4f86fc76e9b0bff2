import { ignore } from '../errors.js';
import type { Reader } from '../wire/reader.js';
import { type Entry, type Page, type ReadField, readContent, readEntry, readPage } from '../wire/results.js';
import {
  Action,
  givenKey,
  type Key,
  type KeyOptions,
  type ReadResult,
  type Runner,
  Step,
} from '../wire/step.js';
import type { Writer } from '../wire/writer.js';

export interface ScanOptions {
  readonly keyPrefix?: Key;
  readonly pageSize?: number;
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
    this.resultEntry = (result, field) => (field === 0 ? undefined : this.readEntry(result));
  }
}

/** What a handle works through. */
export interface Channel extends Runner {
  readonly scan: Scanner;
}

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** What all kinds of state can do. Every method but `scan` takes the key first. */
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
  async *scan(options: ScanOptions = {}): AsyncGenerator<Keyed<E>, void> {
    const fetch = async (token: Buffer | undefined): Promise<Page<Keyed<E>>> =>
      readPage(await this.channel.scan(this.name, options, token), 2, (at) => readKeyed(at, this.shape));
    for await (const entries of pagesOf(fetch)) yield* entries;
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
