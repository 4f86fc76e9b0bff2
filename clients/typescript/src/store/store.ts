import { hasReason } from '../errors.js';
import { AdminService } from '../gen/ebbstore/v1/admin_service_pb.js';
import { StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import type { States } from '../state/definitions.js';
import type { Channel } from '../state/handle.js';
import { LateWrites } from '../state/late-writes.js';
import { BatchRunner } from '../transport/batch.js';
import type { CallOptions, Connection } from '../transport/connection.js';
import type { Pipeline } from '../transport/pipeline.js';
import { Action, type Key } from '../wire/step.js';
import { channelOf, type Target } from './channel.js';
import { type Positions, positionsOf } from './declaration.js';
import { type Erased, eraseKey } from './erase.js';
import { type Events, eventChecks } from './events.js';
import { AtomicOperations, Operations, type WithStates, withStates } from './operations.js';

export type Store<S extends States> = WithStates<SharedStore<S>, S>;
export type Batch<S extends States> = WithStates<AtomicOperations<S>, S>;
export type BatchResults<R> = R extends readonly unknown[]
  ? { -readonly [I in keyof R]: Awaited<R[I]> }
  : undefined;

/** A store that anyone may write to. Operations run in the order of the calls, and each stands alone. */
export class SharedStore<S extends States> extends Operations<S> {
  readonly #target: Target;
  readonly #channel: Channel;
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
    const target = { connection, store: name, definitions };
    const channel = channelOf(target, pipeline);
    super(channel, definitions);
    this.#target = target;
    this.#channel = channel;
    this.#pipeline = pipeline;
    this.#definitions = definitions;
  }

  /**
   * Runs the operations that `build` starts, all or nothing, after those started on the store before.
   * Return them in an array to get their results. It commits, and then rejects with LATE_WRITE, if a write was
   * late and nobody asked for its result.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement gives void
  async batch<const R extends readonly unknown[] | void>(
    build: (batch: Batch<S>) => R,
    options?: CallOptions,
  ): Promise<BatchResults<R>> {
    const runner = new BatchRunner();
    const channel = channelOf(this.#target, runner);
    const buildAll = (): R => {
      const built = build(
        withStates<AtomicOperations<S>, S>(new AtomicOperations(channel, this.#definitions)),
      );
      // Last, so that the caller's operations keep their indexes in errors.
      if (runner.has(Action.pollEvents))
        for (const check of eventChecks(this.#definitions)) void channel.run(check);
      return built;
    };
    const built = await this.#pipeline.inOrder((before) =>
      runner.execute({ ...this.#target, before }, buildAll, options),
    );
    const results = Array.isArray(built) ? await Promise.all(built) : undefined;
    LateWrites.report([runner.lateWrites]);
    return results as BatchResults<R>;
  }

  override async pollEvents(limit?: number): Promise<Events<S>> {
    const polled = super.pollEvents(limit);
    const checks = eventChecks(this.#definitions).map((check) =>
      this.#channel.run(check).catch((thrown: unknown) => {
        // A state that was dropped has no events to misread.
        if (!hasReason(thrown, 'STATE_NOT_FOUND')) throw thrown;
      }),
    );
    return (await Promise.all([polled, ...checks]))[0];
  }

  /** Removes the key from all states and namespaces, with its timers and queued expiries. A large key takes several commits. */
  eraseKey(key: Key): Promise<Erased> {
    return eraseKey(this.#pipeline, key);
  }

  /**
   * Waits for every operation started so far.
   * Rejects with LATE_WRITE if a write was late and nobody asked for its result.
   */
  flush(): Promise<void> {
    return this.#pipeline.flush();
  }

  /** The committed positions. */
  async positions(options?: CallOptions): Promise<Positions> {
    const { describeStore } = AdminService.method;
    return positionsOf(
      (await this.#target.connection.unary(describeStore, { store: this.name }, options)).positions,
    );
  }

  /** Yields whenever a poll has something to give. It ends when the signal aborts. */
  watchEvents(options: CallOptions = {}): AsyncGenerator<void, void> {
    const { connection, store } = this.#target;
    return noticesOf(
      connection.download(StateService.method.watchEvents, { store }, options),
      options.signal,
    );
  }
}

async function* noticesOf(answers: AsyncIterable<unknown>, signal?: AbortSignal): AsyncGenerator<void, void> {
  try {
    for await (const _answer of answers) yield;
  } catch (thrown) {
    if (!signal?.aborted) throw thrown;
  }
}
