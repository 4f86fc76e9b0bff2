// The OpenTelemetry specification's rules for the values of OTEL_* variables. The SDK reads many variables itself but
// follows only some of the rules, so this file corrects the values in the environment before anything reads them.
import { quote } from '../../base/errors.js';

export const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;
/** The longest delay that Node's timers accept, about 24 days. It stands for "never". */
export const MAX_DELAY_MS = 2 ** 31 - 1;

export type Warn = (message: string) => void;

interface Rule {
  readonly expected: string;
  /** Returns the value as the SDK wants it, or undefined if it is not valid. */
  readonly parse: (text: string) => string | undefined;
  readonly isList?: boolean;
  /** What an invalid value counts as. Without this, it counts as unset. */
  readonly otherwise?: string;
}

const RULES: readonly (readonly [RegExp, Rule])[] = [
  // An invalid value counts as false. If it were unset, a signal's bad INSECURE would fall back to a shared `true`.
  [
    /^OTEL_SDK_DISABLED$|^OTEL_EXPORTER_OTLP_(METRICS_|TRACES_)?INSECURE$/,
    { ...oneOf('true', 'false'), otherwise: 'false' },
  ],
  [/^OTEL_METRICS_EXPORTER$/, { ...oneOf('otlp', 'prometheus', 'none'), isList: true }],
  [/^OTEL_TRACES_EXPORTER$/, { ...oneOf('otlp', 'none'), isList: true }],
  [/^OTEL_EXPORTER_OTLP_(METRICS_|TRACES_)?PROTOCOL$/, oneOf(...PROTOCOLS)],
  [/^OTEL_EXPORTER_OTLP_(METRICS_|TRACES_)?COMPRESSION$/, oneOf('gzip', 'none')],
  [/^OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE$/, oneOf('cumulative', 'delta', 'lowmemory')],
  [
    /^OTEL_TRACES_SAMPLER$/,
    oneOf(...['always_on', 'always_off', 'traceidratio'].flatMap((root) => [root, `parentbased_${root}`])),
  ],
  [/^OTEL_(EXPORTER_OTLP(_METRICS|_TRACES)?|METRIC_EXPORT|BSP_EXPORT)_TIMEOUT$/, timeout()],
  [/^OTEL_METRIC_EXPORT_INTERVAL$|^OTEL_BSP_MAX_(QUEUE|EXPORT_BATCH)_SIZE$/, whole(1)],
  [/^OTEL_BSP_SCHEDULE_DELAY$|^OTEL_(SPAN_)?ATTRIBUTE_(COUNT|VALUE_LENGTH)_LIMIT$/, whole(0)],
  [/^OTEL_EXPORTER_PROMETHEUS_PORT$/, whole(0, 65_535)],
  [
    /^OTEL_EXPORTER_PROMETHEUS_HOST$/,
    {
      expected: 'a host name or an IP address',
      parse: (text) => /^([\w.-]+|\[[\da-f:.]+\]|[\da-f.]*:[\da-f.]*:[\da-f:.]*)$/i.exec(text)?.[0],
    },
  ],
];

/** Afterwards, each variable that has a rule is unset or valid, and no OTEL_* variable is blank. */
export function normalizeVariables(warn: Warn): void {
  for (const name of Object.keys(process.env).filter((name) => name.startsWith('OTEL_'))) {
    const text = process.env[name]?.trim();
    const rule = RULES.find(([names]) => names.test(name))?.[1];
    const value = text && rule ? apply(rule, name, text, warn) : text;
    if (value) process.env[name] = value;
    else delete process.env[name];
  }
}

function apply(rule: Rule, name: string, text: string, warn: Warn): string {
  const items = rule.isList ? text.split(',').map((item) => item.trim()) : [text];
  const valid = items.filter(Boolean).flatMap((item) => {
    const value = rule.parse(item);
    if (value === undefined) warn(`Ignored ${quote(item)} in ${name}, which must be ${rule.expected}`);
    return value ?? rule.otherwise ?? [];
  });
  return valid.join(',');
}

function oneOf(...choices: string[]): Rule {
  return {
    expected: `one of ${choices.join(', ')}`,
    parse: (text) => choices.find((choice) => choice === text.toLowerCase()),
  };
}

function whole(min: number, max = MAX_DELAY_MS): Rule {
  return {
    expected: `a whole number from ${min} to ${max}`,
    parse: (text) => (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? text : undefined),
  };
}

function timeout(): Rule {
  return {
    expected: 'a whole number of milliseconds, or 0 for no timeout',
    parse: (text) =>
      /^\d+$/.test(text) ? String(Math.min(Number(text) || MAX_DELAY_MS, MAX_DELAY_MS)) : undefined,
  };
}
