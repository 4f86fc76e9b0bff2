import type { TimedJob } from '../base/concurrency/pacer.js';
import type { Host } from '../host/host.js';
import type { Store } from '../store/store.js';
import { StoreActivity } from './activity.js';
import { readState, readStore, type StateReading, type StoreReading } from './readings.js';

export interface Survey {
  /** Sorted by name. */
  readonly stores: readonly StoreReading[];
  readonly outOfService: readonly string[];
}

/** Follows a host's stores, for the metrics and the status page. It does not need the OpenTelemetry SDK. */
export class Observer {
  private readonly activities = new Map<string, StoreActivity>();

  constructor(readonly host: Host) {
    for (const store of host.registry.stores) this.follow(store);
    host.registry.openListeners.add((store) => this.follow(store));
  }

  /** Starts a background job for one pass over all stores and states, so that the pass gives way to requests. */
  startJob(): TimedJob {
    return this.host.registry.context.pacer.startTimedJob();
  }

  async survey(job = this.startJob()): Promise<Survey> {
    const { registry } = this.host;
    const stores: StoreReading[] = [];
    const outOfService: string[] = [];
    for (const name of registry.names) {
      const store = registry.serving(name);
      const reading = store && (await this.read(store, job));
      if (reading) stores.push(reading);
      else if (registry.has(name) && !registry.serving(name)) outOfService.push(name);
      await job.giveWay();
    }
    return { stores, outOfService };
  }

  /** Returns undefined if the store closes while it is being read. */
  private async read(store: Store, job: TimedJob): Promise<StoreReading | undefined> {
    const activity = this.activities.get(store.name) as StoreActivity;
    const readings: Omit<StateReading, 'findings'>[] = [];
    for (const name of store.metadata.states.keys()) {
      const session = store.latest();
      const state = session.metadata.states.get(name);
      if (state) readings.push(readState(session, state, activity.of(state)));
      await job.giveWay();
      if (!store.isServing) return undefined;
    }
    const { checkpoints, findings: finder } = this.host;
    const findings = finder.of(store, new Map(readings.map((read) => [read.state.name, read.cleanupLagMs])));
    const states = readings.map((reading) => ({
      findings: findings.filter(({ state }) => state === reading.state.name),
      ...reading,
    }));
    const checkpoint = checkpoints && {
      ...checkpoints.statusOf(store),
      uploadedBytes: checkpoints.publisherOf(store).lastUploadedBytes,
    };
    return { checkpoint, states, findings, ...readStore(store, activity, finder.historyOf(store)) };
  }

  private follow(store: Store): void {
    const { activities, host } = this;
    const known = activities.get(store.name);
    if (known) known.follow(store);
    else activities.set(store.name, new StoreActivity(store, host.registry.context.clock));
    store.closed.addEventListener('abort', () => void this.forgetIfDropped(store.name));
  }

  /** Forgets a closed store unless it was replaced. That is known only once the registry's change to it is over. */
  private async forgetIfDropped(name: string): Promise<void> {
    const { registry } = this.host;
    // `exclusively` rejects at shutdown, when nothing needs forgetting.
    await Promise.allSettled([
      registry.exclusively(name, () => registry.has(name) || this.activities.delete(name)),
    ]);
  }
}
