// Reads what the standard OTEL_* variables ask for, without loading the SDK. The SDK reads the other variables
// itself.
import { readFileSync } from 'node:fs';
import { normalizeVariables, PROTOCOLS, type Warn } from './variables.js';

export type Protocol = (typeof PROTOCOLS)[number];

export interface TelemetrySettings {
  readonly isDisabled: boolean;
  /** `host:port`, if Prometheus is to have a listener of its own. */
  readonly prometheus?: string;
  readonly metrics?: { readonly protocol: Protocol; readonly intervalMs: number; readonly timeoutMs: number };
  readonly traces?: { readonly protocol: Protocol };
}

type Signal = 'METRICS' | 'TRACES';

const TLS_FILES = ['CERTIFICATE', 'CLIENT_CERTIFICATE', 'CLIENT_KEY'];

/** A bad value never stops the start: it is ignored with a warning, as the specification asks. */
export function telemetrySettings(log: { warn: Warn }): TelemetrySettings {
  const { env } = process;
  const warn: Warn = (message) => log.warn(message);
  normalizeVariables(warn);
  if (env.OTEL_SDK_DISABLED === 'true') return { isDisabled: true };
  const metrics = otlpProtocolOf('METRICS', warn);
  const traces = otlpProtocolOf('TRACES', warn);
  return {
    isDisabled: false,
    prometheus: exportersOf('METRICS').includes('prometheus') ? prometheusAddress() : undefined,
    metrics: metrics && {
      protocol: metrics,
      intervalMs: Number(env.OTEL_METRIC_EXPORT_INTERVAL ?? 60_000),
      timeoutMs: Number(env.OTEL_METRIC_EXPORT_TIMEOUT ?? 30_000),
    },
    traces: traces && { protocol: traces },
  };
}

/** Returns the OTLP variable that applies to the signal: the signal's own if it is set, or else the shared one. */
function otlpOption(signal: Signal, option: string): { name: string; value: string | undefined } {
  const own = `OTEL_EXPORTER_OTLP_${signal}_${option}`;
  const name = process.env[own] ? own : `OTEL_EXPORTER_OTLP_${option}`;
  return { name, value: process.env[name] };
}

function exportersOf(signal: Signal): string[] {
  const listed = process.env[`OTEL_${signal}_EXPORTER`]?.split(',');
  const exporters = listed ?? (otlpOption(signal, 'ENDPOINT').value ? ['otlp'] : []);
  return exporters.includes('none') ? [] : exporters;
}

/** Returns the signal's OTLP protocol, or undefined if the signal is not to be exported. */
function otlpProtocolOf(signal: Signal, warn: Warn): Protocol | undefined {
  if (!exportersOf(signal).includes('otlp')) return undefined;
  const protocol =
    PROTOCOLS.find((known) => known === otlpOption(signal, 'PROTOCOL').value) ?? 'http/protobuf';
  const problem = destinationProblem(signal, protocol);
  if (problem) warn(`No ${signal.toLowerCase()} are exported: ${problem}`);
  return problem ? undefined : protocol;
}

/**
 * Returns what is wrong with the signal's endpoint or TLS files, if anything. The SDK would fall back to its
 * defaults, and send the data and its headers to an endpoint, or trust a CA, that nobody named.
 */
function destinationProblem(signal: Signal, protocol: Protocol): string | undefined {
  const { name, value: endpoint } = otlpOption(signal, 'ENDPOINT');
  if (endpoint === undefined) return undefined;
  const url = protocol === 'grpc' && !endpoint.includes('://') ? `https://${endpoint}` : endpoint;
  // The message omits the URL, which may hold a password.
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    return `${name} must be a URL that starts with http:// or https://`;
  if (url.startsWith('http://')) return undefined;
  const files = TLS_FILES.map((option) => otlpOption(signal, option));
  const bad = files.find(({ value }) => value !== undefined && !holdsPem(value));
  return bad && `${bad.name} must name a PEM file that can be read`;
}

function holdsPem(path: string): boolean {
  try {
    return readFileSync(path).includes('-----BEGIN ');
  } catch {
    return false;
  }
}

function prometheusAddress(): string {
  const { OTEL_EXPORTER_PROMETHEUS_HOST: host = 'localhost', OTEL_EXPORTER_PROMETHEUS_PORT: port = 9464 } =
    process.env;
  return /^[^[]*:/.test(host) ? `[${host}]:${Number(port)}` : `${host}:${Number(port)}`;
}
