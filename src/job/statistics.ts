import type { Store } from '../store/store.js';
import { REJECTION_REASONS, type Rejection, type Task } from './plan/task.js';

export interface InputStatistics {
  handled: number;
  skipped: number;
  readonly rejected: Record<Rejection['reason'], number>;
  /** The highest event time among the records that were handled. */
  highestMs: number | undefined;
}

const byStore = new WeakMap<Store, JobStatistics>();

/** What the jobs of one store have done since it was opened. Work that a replay repeats is counted again. */
export class JobStatistics {
  readonly inputs = new Map<string, InputStatistics>();
  calls = 0;
  handlerMs = 0;
  isRunning = false;

  /** Returns undefined if no job has run on the store. */
  static find(store: Store): JobStatistics | undefined {
    return byStore.get(store);
  }

  static of(store: Store): JobStatistics {
    const statistics = byStore.get(store) ?? new JobStatistics();
    byStore.set(store, statistics);
    return statistics;
  }

  noteCall({ input, rejection, timeMs }: Task, elapsedUs: number): void {
    this.calls++;
    this.handlerMs += elapsedUs / 1000;
    if (!input) return;
    const statistics = this.ofInput(input.name);
    if (rejection) statistics.rejected[rejection.reason]++;
    else statistics.handled++;
    if (!rejection && timeMs !== undefined)
      statistics.highestMs = Math.max(statistics.highestMs ?? timeMs, timeMs);
  }

  ofInput(name: string): InputStatistics {
    const known = this.inputs.get(name);
    if (known) return known;
    const rejected = Object.fromEntries(REJECTION_REASONS.map((reason) => [reason, 0]));
    const statistics = { handled: 0, skipped: 0, rejected, highestMs: undefined } as InputStatistics;
    this.inputs.set(name, statistics);
    return statistics;
  }
}
