// `findings/` decides what in a store needs an operator's attention. The status page, the metrics and DescribeStore
// all ask the class in this file. `finding.ts` lists the kinds, and `rules.ts` raises them from the store's present
// and its `store-history.ts`, which keeps each state's `growth.ts`.
import { pause } from '../../base/clock.js';
import type { Store } from '../../store/store.js';
import type { CheckpointSchedule } from '../schedules/checkpoint-schedule.js';
import type { StoreRegistry } from '../store-registry.js';
import type { Finding } from './finding.js';
import { cleanupFinding, growthFinding, holdFinding, timersFinding, watermarkFinding } from './rules.js';
import { StoreHistory } from './store-history.js';

const UPDATE_EVERY_MS = 5000;

export class Findings {
  private readonly histories = new WeakMap<Store, StoreHistory>();

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule | undefined,
  ) {
    registry.openListeners.add((store) => this.histories.set(store, new StoreHistory(store)));
  }

  /** Keeps the histories up to date. The rules run only when someone asks. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock, pacer } = this.registry.context;
    for (; !signal.aborted; await pause(clock, UPDATE_EVERY_MS, signal)) {
      const job = pacer.startTimedJob();
      for (const store of this.registry.stores) {
        if (store.isServing) this.historyOf(store);
        await job.giveWay();
      }
    }
  }

  /** Returns the store's history, brought up to date. */
  historyOf(store: Store): StoreHistory {
    const history = this.histories.get(store) as StoreHistory;
    history.update();
    return history;
  }

  /** `cleanupLagsMs` is by state name. Callers measure it anyway, and it takes reads. */
  of(store: Store, cleanupLagsMs: ReadonlyMap<string, number>): Finding[] {
    const history = this.historyOf(store);
    const session = store.latest();
    const states = [...session.metadata.states.values()];
    return [
      this.checkpointFinding(store),
      ...states.map((state) => growthFinding(history, state)),
      watermarkFinding(history, session),
      holdFinding(history, session),
      timersFinding(history, session),
      ...states.map((state) => cleanupFinding(history, session, state, cleanupLagsMs.get(state.name) ?? 0)),
    ].filter((finding) => finding !== undefined);
  }

  private checkpointFinding(store: Store): Finding | undefined {
    const failure = store.fence?.isDeposed ? undefined : this.checkpoints?.statusOf(store).failure;
    return failure && { kind: 'CHECKPOINTS_FAIL', detail: `the last attempt got ${failure.reason}.` };
  }
}
