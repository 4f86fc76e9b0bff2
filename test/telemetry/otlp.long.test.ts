import { expect, test } from 'vitest';
import { Fixture } from '../server/fixture.js';
import { boundAt, request, WITH_HTTP } from './http.js';
import { Receiver } from './receiver.js';
import { exercise, puts } from './workload.js';

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const PARENT = '00f067aa0ba902b7';

test.each([
  ['http/protobuf', 'application/x-protobuf'],
  ['http/json', 'application/json'],
  ['grpc', 'application/grpc'],
])('%s carries metrics and traces, at shutdown at the latest', async (protocol, type) => {
  const receiver = await Receiver.start(protocol);
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver.endpoint,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-key=k',
    OTEL_RESOURCE_ATTRIBUTES: 'zone=z',
  };
  const { client, server } = await Fixture.forTest({ env });
  await exercise(client, 'a');
  const beforeMs = Date.now();
  client.metadata.set('traceparent', `00-${TRACE}-${PARENT}-01`);
  await client.call('ListStores');
  client.metadata.set('traceparent', `00-${TRACE}-${PARENT}-00`);
  await client.call('DescribeServer');
  client.close();
  expect(await server.stop()).toBe(0);

  expect(receiver.valuesOf('ebbstore.state.entries', { store: 'a', state: 'kept' })).toEqual([7]);
  expect(receiver.valuesOf('ebbstore.state.cleaned_up', { state: 'told', cause: 'poll' })).toEqual([3]);
  expect(receiver.valuesOf('ebbstore.state.lateness')).toEqual([3]);
  expect(receiver.valuesOf('ebbstore.watermark.lag')).toEqual([40]);
  expect(
    receiver.valuesOf('rpc.server.call.duration', { 'rpc.method': 'ebbstore.v1.StateService/Execute' }),
  ).toEqual([6]);
  expect(receiver.points[0].resource).toMatchObject({ 'service.name': 'ebbstore', zone: 'z' });
  expect([...receiver.headers]).toEqual([`k ${type}`]);

  // Open, six of Execute and ListStores. The caller did not sample DescribeServer.
  expect(receiver.spans).toHaveLength(8);
  const continued = receiver.spans.filter(({ traceId }) => traceId === TRACE);
  expect(continued).toMatchObject([
    {
      name: 'ebbstore.v1.AdminService/ListStores',
      parentSpanId: PARENT,
      kind: 2,
      attributes: { 'rpc.status_code': 'OK' },
    },
  ]);
  const [startMs, endMs] = [continued[0].startTimeUnixNano, continued[0].endTimeUnixNano].map(
    (ns) => ns / 1e6,
  );
  expect(Math.abs(startMs - beforeMs)).toBeLessThan(30_000);
  expect(endMs).toBeGreaterThan(startMs);
  expect(Buffer.concat(receiver.bodies).includes('secret')).toBe(false);
  expect(server.logs.map(({ msg }) => msg)).toEqual([
    expect.stringContaining('no checkpoint repository'),
    'Ready',
    'Stopped',
  ]);
});

test('deltas add up to the totals, and a stuck collector delays shutdown only so long', async () => {
  const receiver = await Receiver.start();
  const env = {
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${receiver.endpoint}/v1/metrics`,
    OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: 'delta',
    OTEL_EXPORTER_OTLP_TIMEOUT: '600000',
    OTEL_METRIC_EXPORT_INTERVAL: '100',
  };
  const { client, server } = await Fixture.forTest({ env, args: WITH_HTTP });
  await exercise(client, 'a');
  const added = (name: string) => {
    const deltas = receiver.valuesOf(name, { state: 'timed' });
    return deltas.at(-1) === 0 && deltas.reduce((sum, delta) => sum + delta);
  };
  await expect.poll(() => added('ebbstore.state.lateness'), { timeout: 20_000 }).toBe(3);
  await client.execute('a', ...puts('timed', 4, { eventTimeMs: 1 }, 9));
  await expect.poll(() => added('ebbstore.state.lateness'), { timeout: 20_000 }).toBe(7);
  expect(added('ebbstore.state.late_writes')).toBe(7);
  expect(receiver.points.find(({ name }) => name === 'ebbstore.state.late_writes').temporality).toBe(1);
  expect(receiver.valuesOf('ebbstore.state.entries', { state: 'kept' }).at(-1)).toBe(7);
  expect(receiver.spans).toEqual([]);

  receiver.isStuck = true;
  client.close();
  const stopped = server.stop();
  await expect
    .poll(async () => (await request(boundAt(server), '/readyz')).body, { timeout: 20_000 })
    .toBe('stopping\n');
  expect((await request(boundAt(server), '/livez')).status).toBe(200);
  expect(await stopped).toBe(0);
  expect(server.logs.map(({ msg }) => msg)).toContain('Gave up on the last export of telemetry');
});

/** Makes the server say at its exit whether it has loaded any of OpenTelemetry. */
const TELL_LOADED = `--import=data:text/javascript,${encodeURIComponent(`
  import { createRequire } from 'node:module';
  const { cache } = createRequire(process.execPath);
  process.on('exit', () => console.error(Object.keys(cache).some((path) => path.includes('@opentelemetry'))));`)}`;

test('the SDK is loaded only if it is asked for, and OTEL_SDK_DISABLED overrides that', async () => {
  const receiver = await Receiver.start();
  const prometheus = {
    OTEL_METRICS_EXPORTER: 'prometheus',
    OTEL_EXPORTER_PROMETHEUS_HOST: '127.0.0.1',
    OTEL_EXPORTER_PROMETHEUS_PORT: '0',
  };
  const disabled = {
    ...prometheus,
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver.endpoint,
    OTEL_SDK_DISABLED: 'TRUE',
  };
  const start = (env, args = []) => Fixture.forTest({ env: { ...env, NODE_OPTIONS: TELL_LOADED }, args });
  const all = await Promise.all([start({}), start(disabled, WITH_HTTP), start(prometheus)]);
  const [, off, on] = all.map(({ server }) => server);
  await all[1].client.call('ListStores');
  const statuses = (address) =>
    Promise.all(['/metrics', '/'].map(async (path) => (await request(address, path)).status));
  expect(await statuses(boundAt(off))).toEqual([404, 200]);
  expect(boundAt(off, 'prometheus')).toBeUndefined();
  expect(await statuses(boundAt(on, 'prometheus'))).toEqual([200, 404]);

  for (const { client } of all) client.close();
  await Promise.all(all.map(({ server }) => server.stop()));
  expect(all.map(({ server }) => server.errorOutput.trim())).toEqual(['false', 'false', 'true']);
  expect(receiver.bodies).toEqual([]);
});
