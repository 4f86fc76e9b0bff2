// What a reader in another process does to a store. It never takes the write lock, so it does not wait for a job.
import { quote, toEbbError } from '../base/errors.js';
import type { Operation, Result } from '../state/operations/operation.js';
import type { Descriptor, State } from '../state/schema/descriptor.js';
import { clashingCodec, clashingKind, mismatch } from '../state/schema/mismatch.js';
import type { Session } from '../state/session.js';
import { timeOfOperation } from '../state/ttl/ttl.js';
import { windowClockMs } from '../state/windows/window-clock.js';
import { type ResumePoint, resumePoint } from './describe.js';
import type { Store } from './store.js';
import type { PendingAnswer } from './transactions/pending-answer.js';
import type { Transaction } from './transactions/transaction.js';

export interface Reading {
  readonly result: Result;
  /** Unset for a failure, and in event time before the first watermark. */
  readonly asOfMs?: number;
}

/** Throws unless the store has each of the states, and a reader that declares them so would read them rightly. */
export function openReadOnly(store: Store, declared: readonly Descriptor[]): PendingAnswer<ResumePoint> {
  store.closed.throwIfAborted();
  return store.peek().run((session) => {
    for (const wanted of declared) checkReadable(session.state(wanted.name), wanted);
    return resumePoint(session);
  });
}

function checkReadable(stored: State, wanted: Descriptor): void {
  const scope = stored.scope === wanted.scope ? undefined : 'scope';
  const field = clashingKind(stored, wanted) ?? scope ?? clashingCodec(stored, wanted);
  if (!field) return;
  const remedy = 'Declare it as its writer does.';
  throw mismatch(`State ${quote(stored.name)}`, field, stored[field], wanted[field], remedy);
}

/** Runs one get or range in a peek. A refusal becomes its result. */
export function readAlone(peek: Transaction, operation: Operation): Reading {
  try {
    let result: Result | undefined;
    // A peek without the lock cannot pause.
    while (!result) result = peek.apply(operation);
    return { result, asOfMs: timeOf(peek.session, operation) };
  } catch (thrown) {
    return { result: { type: 'failure', error: toEbbError(thrown) } };
  }
}

function timeOf(session: Session, { state: name, key, eventTimeMs }: Operation): number | undefined {
  const state = session.state(name);
  // A rolling aggregate has lost the steps that an earlier answer would need.
  const earliestMs = state.window?.type === 'rolling' ? windowClockMs(session, state, key) : -Infinity;
  const timeMs = Math.max(earliestMs, timeOfOperation(session, state, eventTimeMs));
  return Number.isFinite(timeMs) ? timeMs : undefined;
}
