import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { mayHaveDue } from '../../state/ttl/expiry-index.js';
import { reclaim } from '../../state/ttl/garbage.js';
import { sweep } from '../../state/ttl/sweep.js';
import type { Store } from '../store.js';
import { SLICE_WORK } from './slices.js';

const SWEEP_WORK = 8 * SLICE_WORK;
/** Removing an entry counts as up to this much work for each record that writing it took. */
const WORK_PER_WRITE = 2;

/**
 * Does the background cleanup that is due now, so that a checkpoint need not hold entries that are gone already. It
 * does no more than undoing `writeCount` writes would take, and it does not wait for an open transaction.
 */
export async function sweepRecent(store: Store, writeCount: number): Promise<void> {
  const throughMs = {
    processing: store.clock.readAsHeld(),
    event: store.metadata.progress.eventClockMs ?? -Infinity,
  };
  const dueIn = (session: Session): State[] =>
    [...session.metadata.states.values()].filter(
      (state) => !state.ttl?.disableBackground && mayHaveDue(session, state),
    );
  const slice = (session: Session): boolean =>
    dueIn(session).every((state) =>
      sweep(session, state, {
        workLimit: SWEEP_WORK,
        throughMs: throughMs[state.timeDomain],
        cause: 'background',
      }),
    ) && reclaim(session, SWEEP_WORK);

  let isDone = dueIn(store.latest()).length === 0 && store.metadata.counters.garbage === 0;
  for (
    let work = WORK_PER_WRITE * writeCount;
    !isDone && work > 0 && !store.clock.isHeld;
    work -= SWEEP_WORK
  ) {
    await store.withLock((lock) =>
      lock.begin('maintenance').run((session) => {
        isDone = slice(session);
      }),
    );
    await store.betweenSlices();
  }
}
