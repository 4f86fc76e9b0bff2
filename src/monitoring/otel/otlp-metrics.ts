import { globalErrorHandler } from '@opentelemetry/core';
import type { Resource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  type CollectionResult,
  InstrumentType,
  MeterProvider,
  type MetricReader,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
} from '@opentelemetry/sdk-metrics';
import { pause, systemClock } from '../../base/clock.js';
import { type Collector, SCOPE } from './collector.js';
import { Deltas } from './deltas.js';
import type { Protocol, TelemetrySettings } from './environment.js';
import { MAX_DELAY_MS } from './variables.js';

/** Encoding a request blocks the event loop, and collectors accept 4 MiB at most. */
const POINTS_PER_REQUEST = 1000;

const EXPORTERS: Record<Protocol, () => Promise<{ OTLPMetricExporter: new () => PushMetricExporter }>> = {
  'http/protobuf': () => import('@opentelemetry/exporter-metrics-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-metrics-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-metrics-otlp-grpc'),
};

/** Exports at each interval, and a last time when the provider is shut down. */
export async function exportMetrics(
  { protocol, intervalMs, timeoutMs }: NonNullable<TelemetrySettings['metrics']>,
  resource: Resource,
  collector: Collector,
): Promise<Pick<MeterProvider, 'shutdown'>> {
  const exporter = new (await EXPORTERS[protocol]()).OTLPMetricExporter();
  const temporality = exporter.selectAggregationTemporality?.(InstrumentType.COUNTER);
  const deltas = temporality === AggregationTemporality.DELTA ? new Deltas() : undefined;
  const collect = async (): Promise<CollectionResult> => {
    const totals = await collector.collect();
    const metrics = deltas ? await deltas.of(totals, collector.observer.startJob()) : totals;
    return { resourceMetrics: { resource, scopeMetrics: [{ scope: SCOPE, metrics }] }, errors: [] };
  };
  const reader = new PeriodicExportingMetricReader({
    exporter,
    // The reader refuses a timeout beyond its interval, so `exportEvery` drives it.
    exportIntervalMillis: MAX_DELAY_MS,
    exportTimeoutMillis: timeoutMs,
    maxExportBatchSize: POINTS_PER_REQUEST,
    metricProducers: [{ collect }],
  });
  const provider = new MeterProvider({ resource, readers: [reader] });
  const stopping = new AbortController();
  void exportEvery(intervalMs, reader, stopping.signal);
  return {
    shutdown() {
      stopping.abort();
      return provider.shutdown();
    },
  };
}

async function exportEvery(intervalMs: number, reader: MetricReader, signal: AbortSignal): Promise<void> {
  const interval = (): Promise<void> => pause(systemClock, intervalMs, signal);
  await interval();
  while (!signal.aborted) await Promise.all([reader.forceFlush().catch(globalErrorHandler), interval()]);
}
