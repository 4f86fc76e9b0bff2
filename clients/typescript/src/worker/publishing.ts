import { ignore } from '../errors.js';
import { readBatch } from './outbox-batches.js';
import type { Publisher, TransactionalSink } from './transactional-sink.js';

/** One run's use of a transactional sink. */
export class Publishing {
  /** The server's batches add up here until it asks for them to be published. */
  readonly batches: Buffer[] = [];
  hasPublished = false;
  private readonly ending = new AbortController();
  private publisher: Publisher | undefined;
  private busy: Promise<unknown> = Promise.resolve();
  private closed: Promise<void> | undefined;

  constructor(
    private readonly sink: TransactionalSink<unknown>,
    private readonly store: string,
  ) {}

  /** Gives the sink's marker. Gives undefined as soon as `close` is called, whatever the sink does. */
  open(): Promise<string | undefined> {
    const { signal } = this.ending;
    return new Promise((resolve, reject) => {
      if (signal.aborted) return resolve(undefined);
      signal.addEventListener('abort', () => resolve(undefined));
      this.inTurn(async () => {
        this.publisher = await this.sink.open(this.store, signal);
        return this.publisher.marker ?? '';
      }).then(resolve, reject);
    });
  }

  publish(marker: string): Promise<void> {
    const batches = this.batches.splice(0);
    return this.inTurn(async () => {
      this.ending.signal.throwIfAborted();
      await this.publisher?.publish(batches.flatMap(readBatch), marker);
      this.hasPublished = true;
    });
  }

  /** Never rejects, since the marker settles all that matters. */
  close(): Promise<void> {
    this.ending.abort();
    this.closed ??= this.inTurn(async () => this.publisher?.close?.()).catch(ignore);
    return this.closed;
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.busy.then(work, work);
    this.busy = result;
    return result;
  }
}
