import { expect, test } from 'vitest';
import { LIMITS } from '../../src/base/limits.js';
import { Fixture } from '../server/fixture.js';
import { boundAt, request, scrape, WITH_HTTP } from './http.js';
import { Receiver } from './receiver.js';
import { puts } from './workload.js';

test('with as many stores as a server holds, no series is lost and the page stays small', async () => {
  const receiver = await Receiver.start('grpc');
  const env = {
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: receiver.endpoint,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
    OTEL_METRIC_EXPORT_INTERVAL: '10000',
  };
  const { client, server } = await Fixture.forTest({ args: WITH_HTTP, env });
  const states = ['x', 'y', 'z'].map((name) => ({ name, value: {} }));
  const counts = Array.from({ length: LIMITS.stores }, (_, n) => 1 + (n % 7));
  for (const [n, count] of counts.entries()) {
    await client.call('Open', { store: `s-${n}`, states });
    await client.execute(`s-${n}`, ...puts('z', count));
  }
  const series = await scrape(server);
  expect(counts.map((_, n) => series.get(`ebbstore_state_entries{store="s-${n}",state="z"}`))).toEqual(
    counts,
  );

  const exported = () => {
    const points = receiver.points.filter(
      ({ name, attributes }) => name === 'ebbstore.state.entries' && attributes.state === 'z',
    );
    const last = new Map(points.map(({ attributes, value }) => [attributes.store, value]));
    return counts.map((_, n) => last.get(`s-${n}`));
  };
  await expect.poll(exported, { timeout: 120_000, interval: 1000 }).toEqual(counts);

  const status = async (filter: string) =>
    (await request(boundAt(server), `/status.json?filter=${filter}`)).body;
  const found = async () => JSON.parse(await status('s-1023/')).states.rows.length;
  await expect.poll(found, { timeout: 120_000, interval: 1000 }).toBe(3);
  expect((await status('')).length).toBeLessThan(64_000);
});
