// Statistics that can only be gathered by watching a store's commits. They are kept by store name, so counts continue
// when a store is reopened or restored.
import type { Clock } from '../base/clock.js';
import type { CleanupCause, StateStatistics, StoreMetadata } from '../state/metadata.js';
import type { State } from '../state/schema/descriptor.js';
import type { LateWrite } from '../state/session.js';
import type { Store } from '../store/store.js';
import { Histogram } from './histogram.js';

const MINUTE_MS = 60_000;
/** Round lengths that one might give a TTL. */
const LATENESS_BOUNDARIES_MS = [
  ...[100, 1000, 5000, 15_000],
  ...[1, 5, 15, 60, 6 * 60, 24 * 60, 7 * 24 * 60].map((minutes) => minutes * MINUTE_MS),
];

export type CleanupCounts = Readonly<Record<CleanupCause, number>>;

export class StateActivity {
  lateApplied = 0;
  lateDropped = 0;
  lateness: Histogram | undefined;
  /** Entries cleaned up before the store was last opened. The state statistics' counts restart at each opening. */
  cleanedUpEarlier: CleanupCounts | undefined;

  constructor(readonly sinceMs: number) {}

  cleanedUpBy({ cleanedUpBy }: Readonly<StateStatistics>): CleanupCounts {
    if (!this.cleanedUpEarlier) return cleanedUpBy;
    const sums = { ...this.cleanedUpEarlier };
    for (const cause of Object.keys(sums) as CleanupCause[]) sums[cause] += cleanedUpBy[cause];
    return sums;
  }

  noteLate({ lateMs, isDropped }: LateWrite): void {
    if (isDropped) this.lateDropped++;
    else this.lateApplied++;
    this.lateness ??= new Histogram(LATENESS_BOUNDARIES_MS);
    this.lateness.record(lateMs);
  }
}

export class StoreActivity {
  readonly sinceMs: number;
  commits = 0;
  private readonly states = new Map<string, StateActivity>();
  private metadata: StoreMetadata;

  constructor(
    private store: Store,
    private readonly clock: Clock,
  ) {
    this.sinceMs = clock.nowMs();
    this.metadata = store.metadata;
    this.listen();
  }

  of({ name }: State): StateActivity {
    return this.states.get(name) as StateActivity;
  }

  /** Switches to the store that has replaced the previous one under the same name, and carries its counts over. */
  follow(successor: Store): void {
    for (const state of this.metadata.states.values()) {
      const activity = this.of(state);
      activity.cleanedUpEarlier = activity.cleanedUpBy(
        this.metadata.statistics.get(state.id) as StateStatistics,
      );
    }
    this.store = successor;
    this.metadata = successor.metadata;
    this.listen();
  }

  private listen(): void {
    this.matchStates();
    this.store.commitListeners.add(({ lateWrites }) => this.noteCommit(lateWrites));
  }

  /** Runs at every commit, so it must stay cheap: it usually only compares the new metadata with the old. */
  private noteCommit(lateWrites: readonly LateWrite[]): void {
    const before = this.metadata;
    const { metadata } = this.store;
    this.metadata = metadata;
    this.commits++;
    if (metadata.states !== before.states) this.matchStates();
    for (const write of lateWrites) this.states.get(write.state)?.noteLate(write);
  }

  private matchStates(): void {
    const declared = this.metadata.states;
    for (const name of this.states.keys()) if (!declared.has(name)) this.states.delete(name);
    for (const name of declared.keys())
      if (!this.states.has(name)) this.states.set(name, new StateActivity(this.clock.nowMs()));
  }
}
