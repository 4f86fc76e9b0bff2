import { type Attributes, type HrTime, ValueType } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import {
  AggregationTemporality,
  type DataPoint,
  DataPointType,
  type MetricData,
} from '@opentelemetry/sdk-metrics';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { VERSION } from '../../base/version.js';
import type { Observer } from '../observer.js';
import type { StoreReading } from '../readings.js';
import {
  type Load,
  type Metric,
  SERVER_METRICS,
  STATE_METRICS,
  STORE_METRICS,
  type Value,
} from './metrics.js';
import { Timings } from './timings.js';

export const SCOPE = { name: 'ebbstore', version: VERSION };

/** More at once would delay the journals' fsyncs, which share a thread pool with these file system calls. */
const STORES_SIZED_AT_ONCE = 32;

const POINT_TYPES = {
  gauge: DataPointType.GAUGE,
  counter: DataPointType.SUM,
  histogram: DataPointType.HISTOGRAM,
} as const;

export class Collector {
  private readonly timings = new Timings();
  private readonly mutex = new Semaphore();
  private readonly startMs: number;
  private next: Promise<MetricData[]> | undefined;

  constructor(
    readonly observer: Observer,
    private readonly load: Load,
  ) {
    this.startMs = observer.host.registry.context.clock.nowMs();
  }

  /** Collects all metrics. One collection runs at a time, and the callers that arrive meanwhile share the next. */
  collect(): Promise<MetricData[]> {
    this.next ??= this.mutex.run(() => {
      this.next = undefined;
      return this.measure();
    });
    return this.next;
  }

  private async measure(): Promise<MetricData[]> {
    const { load, timings, observer } = this;
    const { disk, registry } = observer.host;
    const job = observer.startJob();
    const { stores, outOfService } = await observer.survey(job);
    const sizes = await sizesOnDisk(stores);
    const points = new Points(millisToHrTime(registry.context.clock.nowMs()));
    const serving = stores.map(({ store }) => store.name);
    points.add(SERVER_METRICS, { disk, load, timings, serving, outOfService }, {}, this.startMs);
    for (const [index, reading] of stores.entries()) {
      const store = reading.store.name;
      points.add(STORE_METRICS, { diskBytes: sizes[index], ...reading }, { store }, reading.sinceMs);
      for (const state of reading.states) {
        points.add(STATE_METRICS, state, { store, state: state.state.name }, state.sinceMs);
        await job.giveWay();
      }
    }
    return points.toMetricData();
  }
}

class Points {
  private readonly byMetric = new Map<Metric<never>, DataPoint<Value>[]>();

  constructor(private readonly endTime: HrTime) {}

  add<Subject>(
    metrics: readonly Metric<Subject>[],
    subject: Subject,
    attributes: Attributes,
    sinceMs: number,
  ): void {
    const { byMetric, endTime } = this;
    const startTime = millisToHrTime(sinceMs);
    for (const metric of metrics) {
      const measured = metric.measure(subject);
      if (measured === undefined) continue;
      const points = byMetric.get(metric) ?? [];
      if (!Array.isArray(measured)) points.push({ startTime, endTime, attributes, value: measured });
      else
        for (const [own, value] of measured)
          points.push({ startTime, endTime, attributes: Object.assign({}, attributes, own), value });
      if (points.length > 0) byMetric.set(metric, points);
    }
  }

  toMetricData(): MetricData[] {
    return [...this.byMetric].map(
      ([{ name, type, unit, description }, dataPoints]) =>
        ({
          descriptor: { name, unit, description, valueType: unit === 's' ? ValueType.DOUBLE : ValueType.INT },
          aggregationTemporality: AggregationTemporality.CUMULATIVE,
          dataPointType: POINT_TYPES[type],
          isMonotonic: type === 'counter',
          dataPoints,
        }) as MetricData,
    );
  }
}

/** Returns each store's size on disk, or undefined for a store that was dropped meanwhile. */
async function sizesOnDisk(stores: readonly StoreReading[]): Promise<(number | undefined)[]> {
  const sizes: (number | undefined)[] = [];
  for (let from = 0; from < stores.length; from += STORES_SIZED_AT_ONCE) {
    const some = stores.slice(from, from + STORES_SIZED_AT_ONCE);
    sizes.push(
      ...(await Promise.all(some.map(({ store }) => store.engine.diskBytes().catch(() => undefined)))),
    );
  }
  return sizes;
}
