import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import type { Resource } from '@opentelemetry/resources';
import type { MetricData } from '@opentelemetry/sdk-metrics';
import type { TimedJob } from '../../base/concurrency/pacer.js';
import { SCOPE } from './collector.js';

const POINTS_PER_PIECE = 256;
const COMMENTS = /^#.*\n?/gm;

/**
 * The suffixes that an OpenTelemetry Collector adds, so that one dashboard fits both scraped and pushed metrics. The
 * serializer adds none.
 */
const UNIT_SUFFIXES: Record<string, string> = { s: '_seconds', By: '_bytes' };

const withTarget = new PrometheusSerializer();
const seriesOnly = new PrometheusSerializer(undefined, false, undefined, true, true);

/** Yields the metrics in Prometheus's text format, in pieces between which requests are served. */
export async function* prometheusText(
  resource: Resource,
  metrics: readonly MetricData[],
  job: TimedJob,
): AsyncGenerator<string> {
  yield `${withTarget.serialize({ resource, scopeMetrics: [] })}\n`.replace('# no registered metrics\n', '');
  for (const metric of metrics) {
    const { name, unit } = metric.descriptor;
    const descriptor = { ...metric.descriptor, name: name + (UNIT_SUFFIXES[unit] ?? ''), unit: '' };
    for (let from = 0; from < metric.dataPoints.length; from += POINTS_PER_PIECE) {
      const dataPoints = metric.dataPoints.slice(from, from + POINTS_PER_PIECE);
      const piece = { ...metric, descriptor, dataPoints } as MetricData;
      const text = seriesOnly.serialize({ resource, scopeMetrics: [{ scope: SCOPE, metrics: [piece] }] });
      // A metric's HELP and TYPE lines may appear only once.
      yield from === 0 ? text : text.replace(COMMENTS, '');
      await job.giveWay();
    }
  }
}
