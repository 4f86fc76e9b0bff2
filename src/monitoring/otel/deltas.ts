import {
  AggregationTemporality,
  type DataPoint,
  DataPointType,
  type MetricData,
} from '@opentelemetry/sdk-metrics';
import type { TimedJob } from '../../base/concurrency/pacer.js';
import type { Distribution } from '../histogram.js';
import type { Value } from './metrics.js';

/** Converts cumulative totals into the change since the last export, for a receiver that prefers deltas. */
export class Deltas {
  private last = new Map<string, DataPoint<Value>>();

  async of(metrics: readonly MetricData[], job: TimedJob): Promise<MetricData[]> {
    const totals = new Map<string, DataPoint<Value>>();
    const deltas: MetricData[] = [];
    for (const metric of metrics) {
      if (metric.dataPointType === DataPointType.GAUGE) {
        deltas.push(metric);
        continue;
      }
      const dataPoints: DataPoint<Value>[] = [];
      for (const point of metric.dataPoints as DataPoint<Value>[]) {
        // A state that was dropped and declared again has a new start time, and so is a new series.
        const series = JSON.stringify([metric.descriptor.name, point.attributes, point.startTime]);
        const last = this.last.get(series);
        totals.set(series, point);
        dataPoints.push(
          last ? { ...point, startTime: last.endTime, value: minus(point.value, last.value) } : point,
        );
        await job.giveWay();
      }
      deltas.push({
        ...metric,
        aggregationTemporality: AggregationTemporality.DELTA,
        dataPoints,
      } as MetricData);
    }
    this.last = totals;
    return deltas;
  }
}

function minus(total: Value, earlier: Value): Value {
  if (typeof total === 'number') return total - (earlier as number);
  const { buckets, sum, count } = earlier as Distribution;
  const counts = total.buckets.counts.map((inBucket, index) => inBucket - (buckets.counts[index] as number));
  return { buckets: { ...buckets, counts }, sum: total.sum - sum, count: total.count - count };
}
