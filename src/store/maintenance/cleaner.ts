// Maintenance of a store. The Cleaner removes expired entries and garbage in the background, and
// admin-tasks.ts runs an administrator's sweep, drop, relabel and verify. Long jobs run in slices
// (slices.ts), and each slice that writes is a transaction of its own, so that requests can run in between.
import type { StoreMetadata } from '../../state/metadata.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { earliestDeadlineMs, mayHaveDue } from '../../state/ttl/expiry-index.js';
import { reclaim } from '../../state/ttl/garbage.js';
import { sweep } from '../../state/ttl/sweep.js';
import type { EventWatch } from '../event-watch.js';
import type { Store } from '../store.js';
import { SLICE_WORK } from './slices.js';

/**
 * While requests are arriving, slices are short, since one request can wait behind several of them. Long
 * slices cost less per entry.
 */
const SHORT_SLICE_WORK = SLICE_WORK / 2;
const LONG_SLICE_WORK = 3 * SLICE_WORK;
/**
 * Cleanup that is behind does this much work for each record written since its last step, and so catches up.
 */
const WORK_PER_WRITE = 2;
/** Bounds one step, so that writers wait for the lock no more than about a second at a time. */
const MAX_STEP_WORK = 512 * SLICE_WORK;

/** One store's background cleanup: expired entries, and what drops and clears left behind. */
export class Cleaner {
  private nextJob = 0;
  /** While the store stays as it is, it has no work before this processing time. */
  private idle: { metadata: StoreMetadata; hasWatchers: boolean; untilMs: number } | undefined;
  private writeCountAtLastStep: number;

  constructor(
    private readonly store: Store,
    private readonly watch: EventWatch,
  ) {
    this.writeCountAtLastStep = store.writeCount;
  }

  /** Whether `step` has anything to do. It is cheap, and does not take the write lock. */
  get hasWork(): boolean {
    const { store } = this;
    const hasWork = store.clock.isFarAhead || store.clock.read() >= this.idleUntilMs();
    if (!hasWork) this.writeCountAtLastStep = store.writeCount;
    return hasWork;
  }

  /**
   * Runs one slice under the write lock, or more if much was written since the last step. Returns true if
   * nothing is left.
   */
  step(): Promise<boolean> {
    const { store } = this;
    return store.withLock(async (lock) => {
      let work = Math.min(MAX_STEP_WORK, WORK_PER_WRITE * (store.writeCount - this.writeCountAtLastStep));
      let isDone = false;
      await lock.maintainInSlices((session) => {
        const workLimit =
          store.context.pacer.areRequestsComing && work < LONG_SLICE_WORK
            ? SHORT_SLICE_WORK
            : LONG_SLICE_WORK;
        isDone = store.context.writeBuffers.readBudget.bypassing(() => this.slice(session, workLimit));
        work -= workLimit;
        return isDone || work <= 0;
      });
      this.writeCountAtLastStep = store.writeCount;
      return isDone;
    });
  }

  /** Each slice starts with a different job, so that a long job starves no other. */
  private slice(session: Session, workLimit: number): boolean {
    const jobs = this.jobs(session);
    const first = jobs.length === 0 ? 0 : this.nextJob++ % jobs.length;
    return [...jobs.slice(first), ...jobs.slice(0, first)].every((job) => job(workLimit));
  }

  private idleUntilMs(): number {
    const { metadata } = this.store;
    const { hasWatchers } = this.watch;
    if (this.idle?.metadata === metadata && this.idle.hasWatchers === hasWatchers) return this.idle.untilMs;
    const session = this.store.latest();
    const deadlinesMs = [...metadata.states.values()]
      .filter((state) => state.timeDomain === 'processing' && this.isSweptInBackground(state))
      .map((state) => earliestDeadlineMs(session, state));
    const untilMs = this.jobs(session).length > 0 ? -Infinity : Math.min(...deadlinesMs);
    this.idle = { metadata, hasWatchers, untilMs };
    return untilMs;
  }

  private jobs(session: Session): ((workLimit: number) => boolean)[] {
    const sweeps = [...session.metadata.states.values()]
      .filter((state) => this.isSweptInBackground(state) && mayHaveDue(session, state))
      // Small states come first, since they are done soonest.
      .sort((a, b) => session.statisticsOf(a).entries - session.statisticsOf(b).entries)
      .map((state) => (workLimit: number) => sweep(session, state, { workLimit, cause: 'background' }));
    return session.metadata.counters.garbage > 0
      ? [...sweeps, (workLimit) => reclaim(session, workLimit)]
      : sweeps;
  }

  /**
   * A watcher is promised a notice of each expiry, so a watched state is swept even with background cleanup
   * off.
   */
  private isSweptInBackground(state: State): boolean {
    return !state.ttl?.disableBackground || (state.notifyOnExpiry && this.watch.hasWatchers);
  }
}
