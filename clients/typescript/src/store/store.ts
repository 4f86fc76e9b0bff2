import { AdminService } from '../gen/ebbstore/v1/admin_service_pb.js';
import { StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import type { States } from '../state/definitions.js';
import { BatchRunner } from '../transport/batch.js';
import type { CallOptions, Connection } from '../transport/connection.js';
import type { Pipeline } from '../transport/pipeline.js';
import type { Key } from '../wire/step.js';
import { channelOf } from './channel.js';
import { type Positions, positionsOf } from './declaration.js';
import { type Erased, eraseKey } from './erase.js';
import { AtomicOperations, Operations, type WithStates, withStates } from './operations.js';

export type Store<S extends States> = WithStates<SharedStore<S>, S>;
export type Batch<S extends States> = WithStates<AtomicOperations<S>, S>;
export type BatchResults<R> = R extends readonly unknown[]
  ? { -readonly [I in keyof R]: Awaited<R[I]> }
  : undefined;

/** A store that anyone may write to. Operations run in the order of the calls, and each stands alone. */
export class SharedStore<S extends States> extends Operations<S> {
  readonly #connection: Connection;
  readonly #pipeline: Pipeline;
  readonly #definitions: S;

  constructor(
    connection: Connection,
    pipeline: Pipeline,
    readonly name: string,
    definitions: S,
    /** Whether opening it created it. */
    readonly created: boolean,
  ) {
    super(channelOf(connection, name, pipeline), definitions);
    this.#connection = connection;
    this.#pipeline = pipeline;
    this.#definitions = definitions;
  }

  /**
   * Runs the operations that `build` starts, all or nothing, after those started on the store before.
   * Return them in an array to get their results.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement gives void
  async batch<const R extends readonly unknown[] | void>(
    build: (batch: Batch<S>) => R,
    options?: CallOptions,
  ): Promise<BatchResults<R>> {
    const runner = new BatchRunner();
    const operations = new AtomicOperations(
      channelOf(this.#connection, this.name, runner),
      this.#definitions,
    );
    const target = { connection: this.#connection, store: this.name, before: this.#pipeline.flushed() };
    const built = await runner.execute(
      target,
      () => build(withStates<AtomicOperations<S>, S>(operations)),
      options,
    );
    return (Array.isArray(built) ? await Promise.all(built) : undefined) as BatchResults<R>;
  }

  /** Removes the key from all states and namespaces, with its timers and queued expiries. A large key takes several commits. */
  eraseKey(key: Key): Promise<Erased> {
    return eraseKey(this.#pipeline, key);
  }

  /** Resolves once every operation started so far has its answer. */
  flush(): Promise<void> {
    return this.#pipeline.flushed();
  }

  /** The committed positions. */
  async positions(options?: CallOptions): Promise<Positions> {
    const { describeStore } = AdminService.method;
    return positionsOf(
      (await this.#connection.unary(describeStore, { store: this.name }, options)).positions,
    );
  }

  /** Yields whenever a poll has something to give. It ends when the signal aborts. */
  async *watchEvents(options: CallOptions = {}): AsyncGenerator<void, void> {
    const notices = this.#connection.download(StateService.method.watchEvents, { store: this.name }, options);
    try {
      for await (const _notice of notices) yield;
    } catch (thrown) {
      if (!options.signal?.aborted) throw thrown;
    }
  }
}
