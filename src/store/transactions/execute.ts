import { nextLoopTurn, noteRequest } from '../../base/concurrency/pacer.js';
import { EbbError, toEbbError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import type { Session } from '../../state/session.js';
import type { Store } from '../store.js';
import { apply } from './apply.js';
import { isPeek } from './check-operation.js';
import { REQUEST_SLICE_WORK } from './operation-slice.js';
import { OpenTransaction } from './transaction.js';

/** Reads that take more than this need a turn after all, since only that lets them pause. */
const PEEK_WORK = 4 * REQUEST_SLICE_WORK;

/** Told the size of each result before anything is committed. It throws if there is no memory for it. */
export type Admit = (sizeBytes: number) => void;

/** Runs the operations all or nothing, and answers once they are durable. May iterate them more than once. */
export async function execute(
  store: Store,
  operations: Iterable<Operation>,
  admit: Admit = () => {},
): Promise<Result[]> {
  noteRequest();
  try {
    const needsNoTurn = store.isClaimed || arePeeks(operations);
    return (
      (needsNoTurn && tryPeeking(store, operations, admit)) || (await executeInTurn(store, operations, admit))
    );
  } finally {
    // A refusal too may rest on what another has just written.
    await store.durableForAnswer();
  }
}

function arePeeks(operations: Iterable<Operation>): boolean {
  let count = 0;
  for (const operation of operations) if (!isPeek(operation) || ++count > PEEK_WORK) return false;
  return true;
}

function tryPeeking(store: Store, operations: Iterable<Operation>, admit: Admit): Result[] | undefined {
  return store.peek((session) => {
    const batch = new Batch(session, operations, admit, (operation) => apply(store, session, operation));
    if (batch.advance(PEEK_WORK)) return batch.results;
    session.clockSetToMs = undefined;
    return undefined;
  });
}

async function executeInTurn(store: Store, operations: Iterable<Operation>, admit: Admit): Promise<Result[]> {
  const release = await store.takeTurn();
  const transaction = new OpenTransaction(store, release, store.isClaimed);
  try {
    const batch = new Batch(transaction.session, operations, admit, (operation) =>
      transaction.apply(operation),
    );
    while (!batch.advance(REQUEST_SLICE_WORK)) await nextLoopTurn();
    transaction.commit();
    return batch.results;
  } finally {
    transaction.end();
  }
}

/** The operations of one Execute, and their results so far. */
class Batch {
  readonly results: Result[] = [];
  private readonly rest: Iterator<Operation>;
  private responseBytes = 0;

  constructor(
    private readonly session: Session,
    operations: Iterable<Operation>,
    private readonly admit: Admit,
    private readonly run: (operation: Operation) => Result,
  ) {
    this.rest = operations[Symbol.iterator]();
  }

  /** Does about this much work. Says whether all operations have run. */
  advance(work: number): boolean {
    for (const workLimit = this.session.work + work; this.session.work < workLimit; ) {
      const next = this.rest.next();
      if (next.done) return true;
      try {
        this.add(this.run(next.value));
      } catch (thrown) {
        throw atIndex(toEbbError(thrown), this.results.length);
      }
    }
    return false;
  }

  private add(result: Result): void {
    const sizeBytes = resultBytes(result);
    this.responseBytes += sizeBytes;
    if (this.responseBytes > LIMITS.responseBytes) {
      throw new EbbError(
        'TOO_LARGE',
        `The results take over ${LIMITS.responseBytes} bytes. Read less in one Execute, or use Pipeline.`,
      );
    }
    this.admit(sizeBytes);
    this.results.push(result);
  }
}

function atIndex({ reason, message, metadata, cause }: EbbError, index: number): EbbError {
  return new EbbError(
    reason,
    `Operation ${index}: ${message}`,
    { ...metadata, operation_index: `${index}` },
    { cause },
  );
}
