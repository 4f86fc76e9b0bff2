import { giveWay } from '../../base/concurrency/pacer.js';
import { type Descriptor, parseDescriptor } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { discardState, reclaim } from '../../state/ttl/garbage.js';
import { sweep } from '../../state/ttl/sweep.js';
import { Verifier } from '../../state/verifier.js';
import { FIRST_KEY, firstPairs, keyAfter } from '../../storage/key-value.js';
import type { Store } from '../store.js';
import { SLICE_WORK } from './slices.js';

const VERIFY_SLICE_BYTES = 4 << 20;
const LAST_KEY = '\xff';

/** Removes all that has expired by now, whatever the states say of background cleanup. Gives the count. */
export async function sweepAll(store: Store): Promise<number> {
  // Fixed, so that the sweep ends even while entries keep expiring.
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
  while (!(await store.inUnownedTurn(() => store.maintain(slice)))) await giveWay();
  await store.durable();
  return cleanedUp;
}

export async function dropState(store: Store, name: string): Promise<void> {
  await store.inUnownedTurn(() =>
    store.transact((session) => {
      const state = session.state(name);
      discardState(session, state);
      store.skew.forgetState(state);
    }),
  );
  await store.durable();
}

/** Changes the names of a state's codecs, and none of its bytes. An undefined name stays as it is. */
export async function relabelState(
  store: Store,
  name: string,
  labels: Partial<Pick<Descriptor, 'codec' | 'mapKeyCodec'>>,
): Promise<void> {
  await store.inUnownedTurn(() =>
    store.transact((session) => {
      const state = session.state(name);
      const { codec = state.codec, mapKeyCodec = state.mapKeyCodec } = labels;
      const relabelled = { ...state, codec, mapKeyCodec };
      session.setState({ ...relabelled, ...parseDescriptor(relabelled) });
    }),
  );
  await store.durable();
}

/** What is wrong with the store as of now, in sentences. */
export async function verify(store: Store): Promise<string[]> {
  const { session, release } = await store.pin('inspect');
  try {
    const view = session.kv.base;
    const verifier = new Verifier(view, session.metadata);
    for (let from = FIRST_KEY; ; await giveWay()) {
      const pairs = firstPairs(view, { from, to: LAST_KEY }, 2 * SLICE_WORK, VERIFY_SLICE_BYTES);
      if (pairs.length === 0) return verifier.finish();
      for (const [key, record] of pairs) {
        verifier.visit(key, record);
        from = keyAfter(key);
      }
    }
  } finally {
    release();
  }
}
