import type { EbbError } from '../../base/errors.js';
import { KIB } from '../../base/limits.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import { PendingAnswer } from './pending-answer.js';

/** How much work one request does before it yields the thread: about ten milliseconds' worth. */
export const REQUEST_SLICE_WORK = 8192;
/** Results are encoded when the slice ends, which is quickest while the processor's cache still has them. */
const SLICE_RESULT_BYTES = 128 * KIB;

/** What a stream sends for one slice of its operations. */
export interface SliceAnswer {
  readonly count: number;
  /** An upper bound on the size of the encoded results. */
  readonly sizeBytes: number;
  /** Whether the slice reached the end of its message. */
  readonly isLast: boolean;
  /** If it rejects, each operation of the slice has failed with that error. */
  readonly results: PendingAnswer<Result[]>;
}

/** As many of a stream's operations as run without a pause. */
export class OperationSlice {
  readonly results: Result[] = [];
  work = 0;
  private sizeBytes = 0;
  private isLast = false;

  constructor(private readonly operations: Iterator<Operation>) {}

  /** Returns the next operation, or undefined if the slice is full or the message has ended. */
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

  answeredBy(results: PendingAnswer<Result[]>): SliceAnswer {
    return { count: this.results.length, sizeBytes: this.sizeBytes, isLast: this.isLast, results };
  }
}

/** Answers the next operations with the error, without running them. */
export function refuseSlice(operations: Iterator<Operation>, error: EbbError): SliceAnswer {
  const slice = new OperationSlice(operations);
  while (slice.take()) slice.add({ type: 'failure', error });
  return slice.answeredBy(PendingAnswer.uncommitted(slice.results));
}
