// One action on many keys of a state. It takes one object and one promise, however many keys there are.
import { EbbError } from '../errors.js';
import type { Reader } from './reader.js';
import { type Key, type KeyOptions, type ReadResult, Step } from './step.js';
import type { Writer } from './writer.js';

/** What a call does for each of its items, such as a key or a key and a value. */
export interface ItemAction<Item> {
  readonly action: number;
  keyOf(item: Item): Key;
  readonly write?: (writer: Writer, item: Item) => void;
}

interface Failures {
  /** The first, and its item's index. */
  readonly error: unknown;
  readonly index: number;
  count: number;
  outcomeUnknown: boolean;
}

/** Settles once every operation has its answer: with all the results in order, or else with the first failure. */
export class ManyStep<Item, T> extends Step<T[]> {
  override readonly count: number;
  private readonly results: T[];
  private answered = 0;
  /** Stays 0 if the step is refused, so that its first failure settles it. */
  private written = 0;
  private failures: Failures | undefined;

  constructor(
    private readonly each: ItemAction<Item>,
    private items: readonly Item[],
    private readonly readItem: ReadResult<T>,
    state: string,
    options: KeyOptions | undefined,
  ) {
    const results = new Array<T>(items.length);
    super(each.action, undefined, () => results, state, '', options);
    this.count = items.length;
    this.results = results;
  }

  protected override writeOperations(writer: Writer, maxBytes: number): void {
    const { each, items, count } = this;
    for (let index = 0; index < count; index++) {
      const item = items[index] as Item;
      this.writeOperation(writer, maxBytes, each.keyOf(item), each.write, item);
    }
    this.items = [];
    this.written = count;
  }

  protected override accept(result: Reader, field: number, isQuiet: boolean): void {
    this.results[this.answered] = this.readItem(result, field);
    if (++this.answered !== this.written) return;
    if (this.failures) this.report(this.failures, isQuiet);
    else super.accept(result, field, isQuiet);
  }

  protected override rejectWith(error: unknown, isQuiet: boolean): void {
    this.failures ??= { error, index: this.answered, count: 0, outcomeUnknown: false };
    this.failures.count++;
    this.failures.outcomeUnknown ||= error instanceof EbbError && error.outcomeUnknown;
    if (++this.answered === Math.max(this.written, 1)) this.report(this.failures, isQuiet);
  }

  private report({ error, index, count, outcomeUnknown }: Failures, isQuiet: boolean): void {
    // Only on a shared store, and only once sent, can some keys succeed while others fail.
    if (isQuiet || this.written === 0 || !(error instanceof EbbError)) {
      super.rejectWith(error, isQuiet);
      return;
    }
    const message = `${count} of ${this.count} keys failed, the first at index ${index}: ${error.message}`;
    const metadata = { ...error.metadata, failedKeys: String(count), firstFailedIndex: String(index) };
    const details = { metadata, outcomeUnknown, cause: error.cause };
    super.rejectWith(new EbbError(error.code, error.reason, message, details), isQuiet);
  }
}
