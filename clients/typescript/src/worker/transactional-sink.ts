// What a sink does to get each output exactly once. docs/guides/exactly-once.md says how that works.
import type { Output, Sink } from './source.js';

/** Text is stored as UTF-8. */
type Content = Uint8Array | string | null;

/** An output in the form in which it waits in the outbox, and which all languages share. */
export interface EncodedOutput {
  /** Where it goes, such as a topic or a table. */
  readonly destination?: string;
  readonly key?: Content;
  readonly value: Content;
  readonly timeMs?: number;
  readonly headers?: readonly { readonly name: string; readonly value: Content }[];
}

export interface OutboxMessage extends EncodedOutput {
  /** The output's id. */
  readonly id: string;
  readonly destination: string;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly { readonly name: string; readonly value: Buffer | null }[];
}

export interface TransactionalSink<T> {
  /** Called before the commit. What it gives may be published by another worker. */
  encode(output: Output<T>): EncodedOutput;
  /**
   * Called after each claim. First make sure that no earlier publisher of this store can store anything more, and only
   * then read the marker. The signal aborts when the publisher is no longer wanted.
   */
  open(store: string, signal: AbortSignal): Publisher | Promise<Publisher>;
  /** Gets an output that is too large for the outbox, and the job goes on without it. Default: the run fails. */
  onUndeliverable?(message: OutboxMessage, error: Error): void | Promise<void>;
}

export interface Publisher {
  /** The last one that was stored for this store, if any was. */
  readonly marker: string | undefined;
  /** Stores the messages and the marker, all or nothing. One call is under way at a time. */
  publish(messages: readonly OutboxMessage[], marker: string): void | Promise<void>;
  /** Called when the run ends, once no `publish` is under way. */
  close?(): void | Promise<void>;
}

/** For `open` and `publish` to throw if the failure may pass, or the outcome is in doubt. The worker claims again. */
export class SinkUnavailableError extends Error {
  override readonly name = 'SinkUnavailableError';
}

export function isTransactional<T>(
  sink: Sink<T> | TransactionalSink<T> | undefined,
): sink is TransactionalSink<T> {
  return sink !== undefined && !('write' in sink) && 'open' in sink;
}
