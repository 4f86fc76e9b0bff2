import type { Pacer } from '../../base/concurrency/pacer.js';
import { type Descriptor, parseDescriptor } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { discardState, reclaim } from '../../state/ttl/garbage.js';
import { sweep } from '../../state/ttl/sweep.js';
import { Verifier } from '../../state/verifier.js';
import type { Store, StoreView } from '../store.js';
import type { PendingAnswer } from '../transactions/pending-answer.js';
import type { Purpose } from '../transactions/transaction.js';
import { allRecords, SLICE_WORK } from './slices.js';

/**
 * Removes all that has expired by now, even in states with background cleanup off, and reclaims garbage.
 * Returns the number of expired entries removed. With `isBesideOwner`, it works between a connected owner's
 * transactions, and otherwise it refuses such a store.
 */
export async function sweepAll(store: Store, isBesideOwner = false): Promise<number> {
  // The cut-off times are fixed, so that the sweep ends even while entries keep expiring.
  const throughMs = {
    processing: store.clock.read(),
    event: store.metadata.progress.eventClockMs ?? -Infinity,
  };
  let cleanedUp = 0;
  const slice = (session: Session): boolean =>
    [...session.metadata.states.values()].every((state) => {
      const before = session.statisticsOf(state).cleanedUp;
      const isDone = sweep(session, state, { workLimit: SLICE_WORK, throughMs: throughMs[state.timeDomain] });
      cleanedUp += session.statisticsOf(state).cleanedUp - before;
      return isDone;
    }) && reclaim(session, SLICE_WORK);
  for (let isDone = false; ; await store.context.pacer.giveWay()) {
    const step = (session: Session): number => {
      isDone = slice(session);
      return cleanedUp;
    };
    const answer = await (isBesideOwner
      ? store.withLock((lock) => lock.begin('maintenance').run(step))
      : runAsAdmin(store, 'maintenance', step));
    if (isDone) return answer.whenDurable();
  }
}

export async function dropState(store: Store, name: string): Promise<void> {
  const answer = await runAsAdmin(store, 'write', (session) => {
    const state = session.state(name);
    discardState(session, state);
    store.skew.forgetState(state);
  });
  return answer.whenDurable();
}

/** Changes the names of a state's codecs, and none of its bytes. An undefined name stays as it is. */
export async function relabelState(
  store: Store,
  name: string,
  labels: Partial<Pick<Descriptor, 'codec' | 'mapKeyCodec'>>,
): Promise<void> {
  const answer = await runAsAdmin(store, 'write', (session) => {
    const state = session.state(name);
    const { codec = state.codec, mapKeyCodec = state.mapKeyCodec } = labels;
    const relabelled = { ...state, codec, mapKeyCodec };
    session.setState({ ...relabelled, ...parseDescriptor(relabelled) });
  });
  return answer.whenDurable();
}

/** Checks the store as of now, and returns one sentence for each problem. */
export async function verify(store: Store): Promise<string[]> {
  const pinned = await store.pin('inspect');
  return verifyView(pinned, store.context.pacer).finally(pinned.release);
}

export async function verifyView({ session, reader }: StoreView, pacer: Pacer): Promise<string[]> {
  const verifier = new Verifier(reader, session.metadata);
  for await (const pairs of allRecords(reader, pacer))
    for (const [key, record] of pairs) verifier.visit(key, record);
  return verifier.finish();
}

function runAsAdmin<T>(
  store: Store,
  purpose: Purpose,
  work: (session: Session) => T,
): Promise<PendingAnswer<T>> {
  return store.withAdminLock((lock) => lock.begin(purpose).run(work));
}
