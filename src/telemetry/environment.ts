// What the standard OTEL_* variables ask for. The SDK is loaded only if that is something, and reads the rest itself.
import { quote } from '../base/errors.js';

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;

export type Protocol = (typeof PROTOCOLS)[number];

export interface TelemetrySettings {
  readonly isDisabled: boolean;
  /** `host:port`, if Prometheus is to have a listener of its own. */
  readonly prometheus?: string;
  readonly metrics?: { readonly protocol: Protocol; readonly intervalMs: number; readonly timeoutMs: number };
  readonly traces?: { readonly protocol: Protocol };
}

type Signal = 'METRICS' | 'TRACES';

/** Throws where the SDK would fall back to a default, and so send to a place that nobody named. */
export function telemetrySettings(): TelemetrySettings {
  if (variable('OTEL_SDK_DISABLED')?.toLowerCase() === 'true') return { isDisabled: true };
  const metrics = exportersOf('METRICS', ['otlp', 'prometheus', 'none']);
  const traces = exportersOf('TRACES', ['otlp', 'none']);
  return {
    isDisabled: false,
    prometheus: metrics.includes('prometheus') ? prometheusAddress() : undefined,
    metrics: metrics.includes('otlp')
      ? {
          protocol: protocolOf('METRICS'),
          intervalMs: whole('OTEL_METRIC_EXPORT_INTERVAL', 1, 2 ** 31 - 1) ?? 60_000,
          timeoutMs: whole('OTEL_METRIC_EXPORT_TIMEOUT', 1, 2 ** 31 - 1) ?? 30_000,
        }
      : undefined,
    traces: traces.includes('otlp') ? { protocol: protocolOf('TRACES') } : undefined,
  };
}

function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

/** The name of the OTLP option that counts for the signal: its own, or else the shared one. */
function otlpOption(signal: Signal, option: string): string {
  const own = `OTEL_EXPORTER_OTLP_${signal}_${option}`;
  return variable(own) ? own : `OTEL_EXPORTER_OTLP_${option}`;
}

function exportersOf(signal: Signal, known: readonly string[]): string[] {
  const name = `OTEL_${signal}_EXPORTER`;
  const listed = variable(name) ?? (variable(otlpOption(signal, 'ENDPOINT')) ? 'otlp' : 'none');
  const exporters = listed.split(',').map((exporter) => oneOf(name, exporter, known));
  return exporters.includes('none') ? [] : exporters;
}

function protocolOf(signal: Signal): Protocol {
  const name = otlpOption(signal, 'PROTOCOL');
  const protocol = oneOf(name, variable(name) ?? 'http/protobuf', PROTOCOLS);
  const endpointName = otlpOption(signal, 'ENDPOINT');
  const endpoint = variable(endpointName);
  if (endpoint === undefined) return protocol;
  const url = protocol === 'grpc' && !endpoint.includes('://') ? `https://${endpoint}` : endpoint;
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return protocol;
  // Not echoed, since it may hold a password.
  throw new Error(`${endpointName} must be a URL that starts with http:// or https://.`);
}

function prometheusAddress(): string {
  const host = variable('OTEL_EXPORTER_PROMETHEUS_HOST') ?? 'localhost';
  const port = whole('OTEL_EXPORTER_PROMETHEUS_PORT', 0, 65_535) ?? 9464;
  return /^[^[]*:/.test(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

function oneOf<Choice extends string>(name: string, text: string, choices: readonly Choice[]): Choice {
  const found = choices.find((choice) => choice === text.trim().toLowerCase());
  if (found) return found;
  throw new Error(`${name} must be one of ${choices.join(', ')}, and not ${quote(text)}.`);
}

function whole(name: string, min: number, max: number): number | undefined {
  const text = variable(name);
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new Error(`${name} must be a whole number from ${min} to ${max}.`);
}
