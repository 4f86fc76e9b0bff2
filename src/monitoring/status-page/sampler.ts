import type { Logger } from 'pino';
import { pause } from '../../base/clock.js';
import type { Host } from '../../host/host.js';
import type { Observer, Survey } from '../observer.js';
import type { StateReading, StoreReading } from '../readings.js';
import { compareNames } from './table.js';
import { type Rates, Trend } from './trend.js';

const INTERVAL_MS = 5000;
/** With very many states the interval grows, so that sampling takes a hundredth of the thread's time. */
const REST_PER_BUSY_MS = 100;
const MAX_INTERVAL_MS = 60_000;
const MAX_SAMPLES = 180;
/** The most samples to keep across all states. Each still keeps `MIN_SAMPLES`, enough for a minute's rates. */
const SAMPLE_BUDGET = 500_000;
const MIN_SAMPLES = 13;

export interface SampledState extends StateReading {
  readonly within: StoreReading;
  readonly trend: Trend;
  readonly perMinute: Rates;
  readonly keepsGrowing: boolean;
  readonly isCleanedUp: boolean;
}

export interface Sample extends Survey {
  /** Keyed by `store/state`. */
  readonly states: ReadonlyMap<string, SampledState>;
}

/**
 * Samples all stores periodically, and keeps about 15 minutes, so that the page has a history as soon as it is
 * opened.
 */
export class Sampler {
  readonly host: Host;
  readonly total = new Trend();
  latest: Sample = { stores: [], outOfService: [], states: new Map() };

  constructor(private readonly observer: Observer) {
    this.host = observer.host;
  }

  async run(log: Logger, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const job = this.observer.startJob();
      await this.step(job).catch((err: unknown) => log.error({ err }, 'Could not sample the stores'));
      const restMs = Math.min(MAX_INTERVAL_MS, Math.max(INTERVAL_MS, REST_PER_BUSY_MS * job.busyMs));
      await pause(this.host.registry.context.clock, restMs, signal);
    }
  }

  async step(job = this.observer.startJob()): Promise<void> {
    const survey = await this.observer.survey(job);
    const nowMs = this.host.registry.context.clock.nowMs();
    const share = Math.floor(SAMPLE_BUDGET / this.latest.states.size);
    const maxSamples = Math.max(MIN_SAMPLES, Math.min(MAX_SAMPLES, share));
    const states = new Map<string, SampledState>();
    const sum = { entries: 0, cleanedUp: 0 };
    const stores = survey.stores.toSorted((a, b) => compareNames(a.store.name, b.store.name));
    for (const within of stores) {
      const { history } = within;
      for (const reading of within.states) {
        const path = `${within.store.name}/${reading.state.name}`;
        const known = this.latest.states.get(path);
        const last = known?.sinceMs === reading.sinceMs ? known : undefined;
        const trend = last?.trend ?? new Trend();
        const cleanedUp = last ? cleanedUpOf(reading) - cleanedUpOf(last) : 0;
        trend.add(nowMs, reading.entries, cleanedUp, maxSamples);
        states.set(path, {
          within,
          trend,
          perMinute: trend.perMinute(),
          keepsGrowing: history.growthOf(reading.state)?.ofEntries(history.nowMs) !== undefined,
          isCleanedUp: history.wasCleanedUpLately(reading.state),
          // The spread comes last: on Node 20 a leading spread gives each object its own hidden class, which slows
          // reads.
          ...reading,
        });
        sum.entries += reading.entries;
        sum.cleanedUp += cleanedUp;
        await job.giveWay();
      }
    }
    this.total.add(nowMs, sum.entries, sum.cleanedUp, MAX_SAMPLES);
    this.latest = { ...survey, stores, states };
  }
}

function cleanedUpOf({ cleanedUpBy }: StateReading): number {
  return Object.values(cleanedUpBy).reduce((sum, count) => sum + count);
}
