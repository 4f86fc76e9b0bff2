// The kinds that hold one entry per key.
import { ignore, invalid } from '../errors.js';
import type { ItemAction } from '../wire/many-step.js';
import { type Entry, type Outcome, readOutcome } from '../wire/results.js';
import { Action, type Key, type KeyOptions, type ReadOptions, type WriteOptions } from '../wire/step.js';
import type { Writer } from '../wire/writer.js';
import { capture, copyKey, copyOptions } from './arguments.js';
import type { FieldCodec } from './codecs.js';
import { type Channel, Handle, keyOfPair, noticingLate, type PutOptions, type Shape } from './handle.js';

const GET_EACH: ItemAction<Key> = { action: Action.get, keyOf: (key) => key };

abstract class SingleHandle<T> extends Handle<T, Entry<T>> {
  get(key: Key, options?: ReadOptions): Promise<T | undefined> {
    return this.getOnly(key, options, this.shape.resultValue);
  }

  /** The value with its timestamp and deadline. */
  getEntry(key: Key, options?: ReadOptions): Promise<Entry<T> | undefined> {
    return this.getOnly(key, options, this.shape.resultEntry);
  }
}

abstract class RenewableHandle<T> extends SingleHandle<T> {
  /** Renews the entry without reading it. Gives whether there was a live one. */
  touch(key: Key, options?: WriteOptions): Promise<boolean> {
    return this.runTouch(key, options);
  }
}

export class ValueHandle<T> extends RenewableHandle<T> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T>,
    private readonly codec: FieldCodec<T>,
  ) {
    super(channel, name, shape);
  }

  put(key: Key, value: T, options?: PutOptions): Promise<Outcome> {
    const write = (writer: Writer): void =>
      this.writePut(writer, this.codec.encode(value), undefined, options);
    return this.runWrite(Action.put, key, options, write, readOutcome);
  }

  /** The values in the order of the keys, with `undefined` for each that is absent. It fails if any key does. */
  getMany(keys: Iterable<Key> & object, options?: ReadOptions): Promise<(T | undefined)[]> {
    return this.runMany(GET_EACH, keys, options, this.shape.resultValue);
  }

  /**
   * Puts each entry in turn, and gives the outcomes in that order. It fails if any entry does.
   * On a shared store the other entries are then still stored, unless the client refused the call before sending it.
   */
  putMany(entries: Iterable<readonly [Key, T]>, options?: PutOptions): Promise<Outcome[]> {
    const each: ItemAction<readonly [Key, T]> = {
      action: Action.put,
      keyOf: keyOfPair,
      write: (writer, entry) => this.writePut(writer, this.codec.encode(entry[1]), undefined, options),
    };
    const lateWrites = this.lateWritesFor(options);
    if (!lateWrites) return this.runMany(each, entries, options, readOutcome);
    return lateWrites.watch(this.name, (onLate) =>
      this.runMany(each, entries, options, noticingLate(readOutcome, onLate)),
    );
  }

  /** Fails with EXPECTATION_FAILED unless the entry holds the value's bytes; with `undefined`, unless it is absent. */
  expect(key: Key, value: T | undefined, options?: KeyOptions): Promise<void> {
    const write = (writer: Writer): void => {
      if (value !== undefined) writer.bytes(2, this.codec.encode(value));
    };
    return this.run(Action.expect, key, options, write, ignore);
  }
}

/** A number or an accumulator that the server folds. `Late` is `undefined` in event time, else `never`. */
export class FoldHandle<Term, T, Late> extends RenewableHandle<T> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T>,
    private readonly writeTerm: (writer: Writer, term: Term) => void,
  ) {
    super(channel, name, shape);
  }

  /** Gives the new result, or `undefined` if the write was late. */
  add(key: Key, term: Term, options?: WriteOptions): Promise<T | Late> {
    const write = (writer: Writer): void => this.writeTerm(writer, term);
    return this.runWrite(Action.add, key, options, write, this.shape.resultValue) as Promise<T | Late>;
  }
}

/** An aggregate for each window. A get reads the first window to end among those that hold its time. */
export class WindowedFoldHandle<Term, T> extends SingleHandle<T> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T>,
    private readonly writeTerm: (writer: Writer, term: Term) => void,
  ) {
    super(channel, name, shape);
  }

  /** Gives `late` if no window takes it. */
  add(key: Key, term: Term, options?: KeyOptions): Promise<Outcome> {
    return this.runWrite(Action.add, key, options, (writer) => this.writeTerm(writer, term), readOutcome);
  }
}

/** Your own fold, as Flink's AggregateFunction. */
export interface Aggregator<Term, Accumulator, T> {
  create(): Accumulator;
  add(accumulator: Accumulator, term: Term): Accumulator;
  result(accumulator: Accumulator): T;
}

/** `add` gets `undefined` for a key's first term. */
export interface CustomFold<Term, Accumulator, T> {
  /** A term is folded only once the accumulator has been read, and by then the caller may have changed it. */
  copy(term: Term): Term;
  add(accumulator: Accumulator | undefined, term: Term): Accumulator;
  result(accumulator: Accumulator): T;
}

/** An accumulator that the client folds, by a read and a write that only a transaction keeps together. */
export class CustomFoldHandle<Term, Accumulator, T, Late> extends Handle<T, Entry<T>> {
  constructor(
    channel: Channel,
    name: string,
    shape: Shape<T>,
    private readonly stored: ValueHandle<Accumulator>,
    private readonly fold: CustomFold<Term, Accumulator, T>,
  ) {
    super(channel, name, shape);
  }

  get(key: Key, options?: ReadOptions): Promise<T | undefined> {
    return this.inOrder(key, options, (key, options) => this.getOnly(key, options, this.shape.resultValue));
  }

  /** Gives the new result, or `undefined` if the write was late. */
  add(key: Key, term: Term, options: WriteOptions = {}): Promise<T | Late> {
    if (!this.channel.exclusive) {
      const remedy = 'Add to it in a worker, or through client.own().';
      return Promise.reject(
        invalid(`State "${this.name}" folds in the client, so it needs a transaction. ${remedy}`),
      );
    }
    const copiedTerm = capture(() => this.fold.copy(term));
    const add = (onLate: () => void): Promise<T | Late> =>
      this.inOrder(key, options, async (key, options) => {
        const { namespace, eventTimeMs } = options;
        const current = await this.stored.get(key, { namespace, eventTimeMs, peek: true });
        const accumulator = this.fold.add(current, copiedTerm());
        if ((await this.stored.put(key, accumulator, options)) !== 'late')
          return this.fold.result(accumulator);
        onLate();
        return undefined as Late;
      });
    return this.lateWritesFor(options)?.watch(this.name, add) ?? add(ignore);
  }

  /** Renews the accumulator without reading it. Gives whether there was a live one. */
  touch(key: Key, options?: WriteOptions): Promise<boolean> {
    return this.inOrder(key, options, (key, options) => this.stored.touch(key, options));
  }

  override clear(key: Key, options?: KeyOptions): Promise<void> {
    return this.inOrder(key, options, (key, options) => this.stored.clear(key, options));
  }

  /** The task may have to wait, so it gets copies of the key and the options. */
  private inOrder<O extends KeyOptions, R>(
    key: Key,
    options: O | undefined,
    task: (key: Key, options: O) => Promise<R>,
  ): Promise<R> {
    const keyText = key instanceof Uint8Array ? Buffer.from(key).toString() : key;
    const start = task.bind(undefined, copyKey(key), copyOptions(options));
    return this.channel.exclusive?.(`${this.name}/${keyText}`, start) ?? start();
  }
}
