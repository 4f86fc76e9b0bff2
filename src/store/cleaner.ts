import type { State } from '../state/descriptor.js';
import { mayHaveDue } from '../state/expiry-index.js';
import { reclaim } from '../state/garbage.js';
import type { Session } from '../state/session.js';
import { sweep } from '../state/sweep.js';
import type { EventWatch } from './event-watch.js';
import { SLICE_WORK } from './slices.js';
import type { Store } from './store.js';

/** Half a slice: a request can meet several, and an entry costs more to remove than to read. */
const CLEANUP_WORK = SLICE_WORK / 2;
/** Cleanup that is behind does this much for each record written since its last turn, and so catches up. */
const WORK_PER_WRITE = 2;
/** Writers are slowed down, but wait for no more than about a second at a time. */
const MAX_TURN_WORK = 512 * SLICE_WORK;

/** One store's background cleanup: expired entries, and what drops and clears left behind. */
export class Cleaner {
  private nextJob = 0;
  private writeCountAtLastTurn: number;

  constructor(
    private readonly store: Store,
    private readonly watch: EventWatch,
  ) {
    this.writeCountAtLastTurn = store.writeCount;
  }

  /** Cheap, and takes no turn. */
  get hasWork(): boolean {
    const { store } = this;
    const hasWork = store.clock.isFarAhead || this.jobs(store.latest()).length > 0;
    if (!hasWork) this.writeCountAtLastTurn = store.writeCount;
    return hasWork;
  }

  /** One turn: a slice, or more if much was written since the last. Says whether nothing is left. */
  step(): Promise<boolean> {
    const { store } = this;
    return store.inTurn(async () => {
      let work = Math.min(MAX_TURN_WORK, WORK_PER_WRITE * (store.writeCount - this.writeCountAtLastTurn));
      let isDone = false;
      await store.transactInSlices((session) => {
        isDone = this.slice(session);
        work -= CLEANUP_WORK;
        return isDone || work <= 0;
      });
      this.writeCountAtLastTurn = store.writeCount;
      return isDone;
    });
  }

  /** Each slice starts with another job, so that a long one starves none. */
  private slice(session: Session): boolean {
    const jobs = this.jobs(session);
    const first = jobs.length === 0 ? 0 : this.nextJob++ % jobs.length;
    return [...jobs.slice(first), ...jobs.slice(0, first)].every((job) => job());
  }

  private jobs(session: Session): (() => boolean)[] {
    const sweeps = [...session.ledger.states.values()]
      .filter((state) => this.isSweptInBackground(state) && mayHaveDue(session, state))
      .map((state) => () => sweep(session, state, { workLimit: CLEANUP_WORK, cause: 'background' }));
    return session.ledger.counters.garbage > 0 ? [...sweeps, () => reclaim(session, CLEANUP_WORK)] : sweeps;
  }

  /** A watcher was promised a notice of each expiry, and only a sweep finds those. */
  private isSweptInBackground(state: State): boolean {
    return !state.ttl?.disableBackground || (state.notifyOnExpiry && this.watch.hasWatchers);
  }
}
