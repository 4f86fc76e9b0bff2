import { closed, EbbError, ignore, invalid } from '../errors.js';
import { ExecuteRequestSchema, StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import { LateWrites } from '../state/late-writes.js';
import { Reader } from '../wire/reader.js';
import type { Runner, Step } from '../wire/step.js';
import { Writer } from '../wire/writer.js';
import { type CallOptions, type Connection, encode } from './connection.js';

const REQUEST_BYTES = 16 << 20;

/** Gathers operations for one Execute. */
export class BatchRunner implements Runner {
  readonly isAtomic = true;
  readonly lateWrites = new LateWrites(true);
  private readonly writer = new Writer();
  /** One for each operation. */
  private readonly steps: Step[] = [];
  private failure: { error: unknown } | undefined;
  private isSealed = false;

  has(action: number): boolean {
    return this.steps.some((step) => step.action === action);
  }

  run<T>(step: Step<T>): Promise<T> {
    const promise = step.start();
    if (this.isSealed) {
      step.fail(
        closed('The batch is over. It takes no more operations, and reads one page of each range.'),
        false,
      );
      return promise;
    }
    for (let index = 0; index < step.count; index++) this.steps.push(step);
    try {
      step.write(this.writer);
    } catch (error) {
      this.failure ??= { error };
    }
    return promise;
  }

  /** Runs what `build` adds, and nothing if that throws. `before` resolves when it may be sent. */
  async execute<R>(
    { connection, store, before }: { connection: Connection; store: string; before: Promise<void> },
    build: () => R,
    options?: CallOptions,
  ): Promise<R> {
    try {
      const built = build();
      this.isSealed = true;
      // The batch reports its failure, so promises derived from its operations need not.
      for (const each of [built].flat()) if (each instanceof Promise) each.catch(ignore);
      if (built instanceof Promise) {
        throw invalid('A batch is built at once, with no await. Return its operations in an array.');
      }
      if (this.failure) throw this.failure.error;
      const request = Buffer.concat([encode(ExecuteRequestSchema, { store }), this.writer.written()]);
      if (request.length > REQUEST_BYTES) {
        throw invalid(
          `The batch takes ${request.length} bytes, and the limit is ${REQUEST_BYTES}.`,
          'TOO_LARGE',
        );
      }
      const settings = { ...options, isWrite: this.steps.some((step) => step.isWrite) };
      await before;
      const response = new Reader(
        await connection.unaryBytes(StateService.method.execute, request, settings),
      );
      for (const step of this.steps) {
        if (!response.find(1)) throw new EbbError('INTERNAL', 'INTERNAL', 'The answer lacks a result.');
        const error = step.settle(response.message(), true);
        if (error) throw error;
      }
      return built;
    } catch (thrown) {
      this.isSealed = true;
      for (const step of this.steps) step.fail(thrown, true);
      throw thrown;
    }
  }
}
