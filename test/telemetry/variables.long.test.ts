import { expect, test } from 'vitest';
import { telemetrySettings } from '../../src/monitoring/otel/environment.js';
import { Fixture } from '../server/fixture.js';
import { cleanEnvironment } from '../support/server.js';
import { Receiver } from './receiver.js';

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'https://127.0.0.1:1' };

function read(variables: Record<string, string>) {
  const { env } = process;
  process.env = { ...cleanEnvironment(), ...variables };
  const warnings: string[] = [];
  try {
    return { settings: telemetrySettings({ warn: (message) => warnings.push(message) }), warnings };
  } finally {
    process.env = env;
  }
}

test.each([
  ['OTEL_SDK_DISABLED', 'yes'],
  ['OTEL_TRACES_EXPORTER', 'zipkin'],
  ['OTEL_METRICS_EXPORTER', 'console, OTLP,'],
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'http'],
  ['OTEL_EXPORTER_OTLP_TRACES_COMPRESSION', 'zstd'],
  ['OTEL_EXPORTER_OTLP_TIMEOUT', '-1'],
  ['OTEL_METRIC_EXPORT_INTERVAL', '10s'],
  ['OTEL_METRIC_EXPORT_INTERVAL', '0'],
  ['OTEL_METRIC_EXPORT_TIMEOUT', '1.5'],
  ['OTEL_BSP_MAX_EXPORT_BATCH_SIZE', '0'],
  ['OTEL_TRACES_SAMPLER', 'xray'],
])('%s=%s is ignored with a warning', (name, value) => {
  const { settings, warnings } = read({ ...ENDPOINT, [name]: value });
  expect(warnings).toEqual([expect.stringContaining(name)]);
  expect(settings).toEqual(read(ENDPOINT).settings);
});

test('blank values are unset, and a bad value for one signal gives way to the shared one', () => {
  const { settings, warnings } = read({
    ...ENDPOINT,
    OTEL_METRICS_EXPORTER: ' ',
    OTEL_EXPORTER_OTLP_PROTOCOL: 'GRPC',
    OTEL_EXPORTER_OTLP_METRICS_PROTOCOL: '',
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'thrift',
  });
  expect(settings).toMatchObject({ metrics: { protocol: 'grpc' }, traces: { protocol: 'grpc' } });
  expect(warnings).toHaveLength(1);
});

test('a bad address for Prometheus falls back to loopback', () => {
  const { settings, warnings } = read({
    OTEL_METRICS_EXPORTER: 'Prometheus',
    OTEL_EXPORTER_PROMETHEUS_HOST: 'http://0.0.0.0',
    OTEL_EXPORTER_PROMETHEUS_PORT: '65536',
  });
  expect(settings.prometheus).toBe('localhost:9464');
  expect(warnings).toHaveLength(2);
});

test.each([
  ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'user:password@127.0.0.1:1'],
  ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'http://'],
  ['OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE', '/no/such/file'],
  ['OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE', '/dev/null'],
  ['OTEL_EXPORTER_OTLP_TRACES_CLIENT_KEY', '/no/such/file'],
])('%s=%s switches that export off, and has no fallback', (name, value) => {
  const { settings, warnings } = read({ ...ENDPOINT, [name]: value });
  expect(settings).toMatchObject({ metrics: { protocol: 'http/protobuf' }, traces: undefined });
  expect(warnings).toEqual([expect.stringMatching(`^No traces are exported: ${name} must`)]);
  expect(warnings[0]).not.toContain('password');
});

const outputOf = ({ server }: Fixture) => server.errorOutput + JSON.stringify(server.logs);

test('a timeout of 0 waits for a collector that is slower than the interval', async () => {
  const receiver = await Receiver.start();
  receiver.delayMs = 100;
  const fixture = await Fixture.forTest({
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: receiver.endpoint,
      OTEL_EXPORTER_OTLP_TIMEOUT: '0',
      OTEL_METRIC_EXPORT_TIMEOUT: '0',
      OTEL_METRIC_EXPORT_INTERVAL: '10',
      OTEL_BSP_EXPORT_TIMEOUT: '0',
      OTEL_BSP_SCHEDULE_DELAY: '0',
    },
  });
  await fixture.newStore();
  await expect
    .poll(() => receiver.spans.length > 0 && receiver.bodies.length > 4, { timeout: 20_000 })
    .toBe(true);
  expect(await fixture.server.stop()).toBe(0);
  expect(fixture.server.logs.map(({ msg }) => msg)).toEqual([
    expect.stringContaining('no checkpoint repository'),
    'Ready',
    'Stopped',
  ]);
  expect(fixture.server.errorOutput).toBe('');
});

test('the SDK gets values in the case that it knows, and a bad INSECURE means TLS', async () => {
  const receiver = await Receiver.start('grpc');
  const start = (env) =>
    Fixture.forTest({
      env: {
        OTEL_EXPORTER_OTLP_ENDPOINT: receiver.endpoint.replace('http://127.0.0.1', 'localhost'),
        OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
        OTEL_EXPORTER_OTLP_INSECURE: 'True',
        ...env,
      },
    });
  const fixtures = await Promise.all([
    start({ OTEL_TRACES_SAMPLER: 'ALWAYS_OFF' }),
    start({ OTEL_EXPORTER_OTLP_TRACES_INSECURE: 'no' }),
  ]);
  for (const fixture of fixtures) await fixture.newStore();
  expect(await Promise.all(fixtures.map(({ server }) => server.stop()))).toEqual([0, 0]);
  expect(receiver.points.length).toBeGreaterThan(0);
  expect(receiver.spans).toEqual([]);
  expect(outputOf(fixtures[1])).toContain('in OTEL_EXPORTER_OTLP_TRACES_INSECURE, which must be');
});

test.each(['grpc', 'http/protobuf'])(
  'a header that %s cannot send stops nothing, and is not logged',
  async (protocol) => {
    const receiver = await Receiver.start(protocol);
    const fixture = await Fixture.forTest({
      env: {
        OTEL_EXPORTER_OTLP_ENDPOINT: receiver.endpoint,
        OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
        OTEL_EXPORTER_OTLP_HEADERS: 'x-key=secret%0Avalue',
      },
    });
    await fixture.newStore();
    expect(await fixture.server.stop()).toBe(0);
    expect(outputOf(fixture)).toContain('header');
    expect(outputOf(fixture)).not.toContain('secret');
  },
);
