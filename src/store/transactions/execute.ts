import { EbbError, toEbbError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import type { Store } from '../store.js';
import { isPeek } from './check-operation.js';
import { REQUEST_SLICE_WORK } from './operation-slice.js';
import type { PendingAnswer } from './pending-answer.js';
import { fetchPages } from './read-ahead.js';
import { runShared, SLICES_WITHOUT_LOCK } from './shared-access.js';
import type { Transaction } from './transaction.js';

/** Called with the size of each result before anything is committed. Throws if there is no memory for it. */
export type Admit = (sizeBytes: number) => void;

/** Runs the operations all or nothing. It may iterate over them more than once. */
export async function execute(
  store: Store,
  operations: Iterable<Operation>,
  admit: Admit = () => {},
): Promise<PendingAnswer<Result[]>> {
  await fetchPages(store, operations);
  return runShared(
    store,
    (transaction) => new Execution(transaction, operations, admit).runSlice,
    arePeeks(operations),
  );
}

function arePeeks(operations: Iterable<Operation>): boolean {
  const maxCount = SLICES_WITHOUT_LOCK * REQUEST_SLICE_WORK;
  let count = 0;
  for (const operation of operations) if (!isPeek(operation) || ++count > maxCount) return false;
  return true;
}

/** The operations of one Execute, and their results so far. */
class Execution {
  private readonly results: Result[] = [];
  private readonly rest: Iterator<Operation>;
  private responseBytes = 0;
  /** The operation that needs another slice. */
  private unfinished: IteratorResult<Operation> | undefined;

  constructor(
    private readonly transaction: Transaction,
    operations: Iterable<Operation>,
    private readonly admit: Admit,
  ) {
    this.rest = operations[Symbol.iterator]();
  }

  /** Runs one slice. Returns the results once all operations have run, and undefined until then. */
  readonly runSlice = (): Result[] | undefined => {
    const { transaction } = this;
    const { session } = transaction;
    for (const workLimit = session.work + REQUEST_SLICE_WORK; session.work < workLimit; ) {
      const next = this.unfinished ?? this.rest.next();
      if (next.done) return this.results;
      try {
        const result = transaction.apply(next.value);
        this.unfinished = result ? undefined : next;
        if (!result) return undefined;
        transaction.checkSize();
        this.add(result);
      } catch (thrown) {
        throw atIndex(toEbbError(thrown), this.results.length);
      }
    }
    return undefined;
  };

  private add(result: Result): void {
    const sizeBytes = resultBytes(result);
    this.responseBytes += sizeBytes;
    checkResponseSize(this.responseBytes, 'Read less in one Execute, or use Pipeline.');
    this.admit(sizeBytes);
    this.results.push(result);
  }
}

export function checkResponseSize(sizeBytes: number, remedy: string): void {
  if (sizeBytes > LIMITS.responseBytes)
    throw new EbbError('TOO_LARGE', `The results take over ${LIMITS.responseBytes} bytes. ${remedy}`);
}

function atIndex({ reason, message, metadata, cause }: EbbError, index: number): EbbError {
  return new EbbError(
    reason,
    `Operation ${index}: ${message}`,
    { ...metadata, operation_index: `${index}` },
    { cause },
  );
}
