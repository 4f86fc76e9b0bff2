import type { EbbError } from '../../base/errors.js';
import { KIB } from '../../base/limits.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';

/** How much of one request is done before others get the thread: about ten milliseconds' worth. */
export const REQUEST_SLICE_WORK = 8192;
/** Results are encoded when the run ends, which is quickest while the processor's cache still has them. */
const SLICE_RESULT_BYTES = 128 * KIB;

/** A stretch of a stream's operations that ran in one go. */
export class OperationSlice {
  readonly results: Result[] = [];
  sizeBytes = 0;
  work = 0;
  /** No operation of the message is left. */
  isLast = false;
  /** The results wait for this. If it rejects, their outcome is unknown. */
  durable: Promise<void> | undefined;

  constructor(private readonly operations: Iterator<Operation>) {}

  /** The next operation, unless the run is full or the message is over. */
  take(): Operation | undefined {
    if (
      Math.max(this.work, this.results.length) >= REQUEST_SLICE_WORK ||
      this.sizeBytes >= SLICE_RESULT_BYTES
    )
      return undefined;
    const next = this.operations.next();
    this.isLast = next.done === true;
    return next.done ? undefined : next.value;
  }

  add(result: Result): void {
    this.results.push(result);
    this.sizeBytes += resultBytes(result);
  }

  /** Replaces every result so far. */
  fail(error: EbbError): void {
    const failure: Result = { type: 'failure', error };
    this.results.fill(failure);
    this.sizeBytes = this.results.length * resultBytes(failure);
  }
}

/** Answers the next operations with the error, without running them. */
export function refusedSlice(operations: Iterator<Operation>, error: EbbError): OperationSlice {
  const run = new OperationSlice(operations);
  while (run.take()) run.add({ type: 'failure', error });
  return run;
}
