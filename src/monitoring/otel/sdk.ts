// Metrics and traces through OpenTelemetry. This file loads the SDK, so import it late, and only if the settings from
// `environment.ts` allow it. `collector.ts` measures the metrics of `metrics.ts` from the observer's readings and
// from `timings.ts`. `prometheus.ts` formats them for a scrape, and `otlp-metrics.ts` pushes them. `otlp-traces.ts`
// exports a span for each call.
import { DiagLogLevel, diag } from '@opentelemetry/api';
import { callWithTimeout, setGlobalErrorHandler } from '@opentelemetry/core';
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
  serviceInstanceIdDetector,
} from '@opentelemetry/resources';
import { ATTR_SERVICE_NAME, ATTR_SERVICE_VERSION } from '@opentelemetry/semantic-conventions';
import type { Logger } from 'pino';
import { messageOf } from '../../base/errors.js';
import { printable } from '../../base/text.js';
import type { Observer } from '../observer.js';
import { Collector, SCOPE } from './collector.js';
import type { TelemetrySettings } from './environment.js';
import type { Load } from './metrics.js';
import { exportMetrics } from './otlp-metrics.js';
import { exportTraces } from './otlp-traces.js';
import { prometheusText } from './prometheus.js';

/** How long a shutdown waits for the last export. The last checkpoints come after it, and matter more. */
const LAST_EXPORT_MS = 3000;
const COMPLAIN_EVERY_MS = 60_000;

export interface Telemetry {
  scrape(): Promise<AsyncIterable<string>>;
  /** Exports what is left. Call it while the stores are still open. */
  stop(): Promise<void>;
}

export async function startTelemetry(
  { metrics, traces }: TelemetrySettings,
  observer: Observer,
  load: Load,
  log: Logger,
): Promise<Telemetry> {
  const complain = hearComplaints(log);
  const resource = describeService();
  const collector = new Collector(observer, load);
  // The SDK's message would quote the header, which may be a secret.
  const giveUp = (signal: string) => (): undefined =>
    void log.warn(
      `No ${signal} are exported: the exporter refuses its OTEL_EXPORTER_OTLP_* headers or TLS files`,
    );
  const providers = [
    metrics && (await exportMetrics(metrics, resource, collector).catch(giveUp('metrics'))),
    traces && (await exportTraces(traces.protocol, resource).catch(giveUp('traces'))),
  ];
  return {
    scrape: async () => prometheusText(resource, await collector.collect(), observer.startJob()),
    async stop() {
      const exported = Promise.all(providers.map((provider) => provider?.shutdown().catch(complain)));
      await callWithTimeout(exported, LAST_EXPORT_MS).catch(() =>
        log.warn('Gave up on the last export of telemetry'),
      );
    },
  };
}

function describeService(): Resource {
  return defaultResource()
    .merge(resourceFromAttributes({ [ATTR_SERVICE_NAME]: SCOPE.name, [ATTR_SERVICE_VERSION]: SCOPE.version }))
    .merge(detectResources({ detectors: [serviceInstanceIdDetector, envDetector] }));
}

/**
 * Logs the SDK's errors, which it otherwise hides. Logs at most one a minute, or a collector that is down would flood
 * the log.
 */
function hearComplaints(log: Logger): (problem: unknown) => void {
  let quietUntilMs = 0;
  const complain = (problem: unknown): void => {
    if (performance.now() < quietUntilMs) return;
    quietUntilMs = performance.now() + COMPLAIN_EVERY_MS;
    log.warn({ problem: printable(messageOf(problem)) }, 'Telemetry has a problem');
  };
  const ignore = (): void => {};
  diag.setLogger(
    { error: complain, warn: complain, info: ignore, debug: ignore, verbose: ignore },
    DiagLogLevel.WARN,
  );
  setGlobalErrorHandler(complain);
  return complain;
}
