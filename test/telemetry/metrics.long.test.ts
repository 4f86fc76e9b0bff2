import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Fixture } from '../server/fixture.js';
import { testDirectory } from '../support/storage.js';
import { boundAt, request, scrape, WITH_HTTP } from './http.js';
import { exercise, puts, runJob, timer } from './workload.js';

const fixture = Fixture.shared({ args: WITH_HTTP });

const read = async (series: string) => (await scrape(fixture.server)).get(series);
const cleanedUp = (store, state, cause) =>
  `ebbstore_state_cleaned_up_total{store="${store}",state="${state}",cause="${cause}"}`;

/** Resolves once background cleanup has nothing left to do. */
async function exercised(store: string, { client, server } = fixture): Promise<void> {
  await exercise(client, store);
  const swept = async () => (await scrape(server)).get(cleanedUp(store, 'brief', 'background'));
  await expect.poll(swept, { timeout: 20_000 }).toBe(11);
}

test('the numbers of a scrape equal a recount', async () => {
  await exercised('a');
  const series = await scrape(fixture.server);
  const state = (name: string, more = '') => `{store="a",state="${name}"${more}}`;
  expect(Object.fromEntries(series)).toMatchObject({
    [`ebbstore_state_entries${state('kept')}`]: 7,
    [`ebbstore_state_entries${state('lazy')}`]: 4,
    [`ebbstore_state_entries${state('brief')}`]: 0,
    [`ebbstore_state_entries${state('timed')}`]: 2,
    [`ebbstore_state_ttl_seconds${state('timed')}`]: 10,
    [cleanedUp('a', 'lazy', 'access')]: 1,
    [cleanedUp('a', 'lazy', 'background')]: 0,
    [cleanedUp('a', 'told', 'poll')]: 3,
    [`ebbstore_state_cleanup_lag_seconds${state('lazy')}`]: 99,
    [`ebbstore_state_cleanup_lag_seconds${state('brief')}`]: 0,
    [`ebbstore_state_queued_expiries${state('told')}`]: 3,
    [`ebbstore_state_queued_expiries${state('windowed')}`]: 1,
    [`ebbstore_state_window_seconds${state('windowed')}`]: 2,
    [`ebbstore_state_late_writes_total${state('timed', ',outcome="applied"')}`]: 2,
    [`ebbstore_state_late_writes_total${state('timed', ',outcome="dropped"')}`]: 1,
    [`ebbstore_state_lateness_seconds_bucket${state('timed', ',le="1"')}`]: 0,
    [`ebbstore_state_lateness_seconds_bucket${state('timed', ',le="5"')}`]: 2,
    [`ebbstore_state_lateness_seconds_bucket${state('timed', ',le="60"')}`]: 3,
    [`ebbstore_state_lateness_seconds_sum${state('timed')}`]: 36,
    'ebbstore_store_serving{store="a"}': 1,
    'ebbstore_store_owned{store="a"}': 0,
    'ebbstore_store_timers{store="a"}': 4,
    'ebbstore_store_due_timers{store="a",time_domain="event"}': 2,
    'ebbstore_store_due_timers{store="a",time_domain="processing"}': 1,
    'ebbstore_watermark_lag_seconds{store="a"}': 40,
    'ebbstore_event_clock_lag_seconds{store="a"}': 10,
    ebbstore_disk_full: 0,
  });
  expect(series.has(`ebbstore_state_ttl_seconds${state('kept')}`)).toBe(false);
  const described = await fixture.client.call('DescribeStore', { store: 'a' });
  expect(
    described.states.map(({ state: { name } }) => series.get(`ebbstore_state_size_bytes${state(name)}`)),
  ).toEqual(described.states.map(({ sizeBytes = 0 }) => Number(sizeBytes)));
  expect(series.get('ebbstore_fsync_duration_seconds_count')).toBeGreaterThanOrEqual(5);
  expect([...series.keys()].join()).not.toContain('secret');
});

test("a job's records, lag and handler time are counted", async () => {
  await runJob(fixture.server.address, 'job');
  const series = Object.fromEntries(await scrape(fixture.server));
  const input = (more = '') => `{store="job",input="clicks"${more}}`;
  expect(series).toMatchObject({
    [`ebbstore_job_records_total${input(',outcome="handled"')}`]: 2,
    [`ebbstore_job_records_total${input(',outcome="skipped"')}`]: 1,
    [`ebbstore_job_rejected_total${input(',reason="late"')}`]: 3,
    [`ebbstore_job_rejected_total${input(',reason="unreadable"')}`]: 1,
    [`ebbstore_job_rejected_total${input(',reason="future"')}`]: 0,
    'ebbstore_job_handler_calls_total{store="job"}': 6,
  });
  expect(series[`ebbstore_job_lag_seconds${input()}`]).toBeCloseTo((Date.now() - 9000) / 1000, -3);
  expect(series['ebbstore_job_handler_time_seconds_total{store="job"}']).toBeGreaterThan(0);
});

test('calls are counted by method and outcome', async () => {
  for (let call = 0; call < 3; call++)
    await expect(fixture.client.call('GetValue', { store: 'absent', state: 'v' })).rejects.toThrow(
      'no store',
    );
  const labels =
    'rpc_method="ebbstore.v1.StateService/GetValue",rpc_status_code="NOT_FOUND",error_type="STORE_NOT_FOUND"';
  expect(await read(`rpc_server_call_duration_seconds_count{rpc_system_name="grpc",${labels}}`)).toBe(3);
});

test('counters go on over a restore, and the series of what is dropped disappear', async () => {
  const { client, server } = fixture;
  await client.call('Open', { store: 'b' }).then(() => client.call('DropStore', { store: 'b' }));
  await exercised('b');
  const snapshot = await client.snapshot('b');
  for (const round of [1, 2]) {
    await client.restore({ store: 'b', replace: true }, snapshot);
    await client.execute('b', ...puts('brief', 2), ...puts('timed', 1, { eventTimeMs: 1 }, 9));
    await client.execute('b', { setClock: { timeMs: 200_000 } });
    await expect
      .poll(() => read(cleanedUp('b', 'brief', 'background')), { timeout: 20_000 })
      .toBe(11 + 2 * round);
  }
  expect(await read('ebbstore_state_late_writes_total{store="b",state="timed",outcome="dropped"}')).toBe(3);

  const naming = async (labels) => [...(await scrape(server)).keys()].filter((name) => name.includes(labels));
  await client.call('DropState', { store: 'b', state: 'brief' });
  expect(await naming('store="b",state="brief"')).toEqual([]);
  await client.call('Open', { store: 'b', states: [{ name: 'brief', value: {} }] });
  expect(await read(cleanedUp('b', 'brief', 'background'))).toBe(0);
  await client.call('DropStore', { store: 'b' });
  expect(await naming('store="b"')).toEqual([]);
  await exercised('b');
  expect(await read(cleanedUp('b', 'lazy', 'access'))).toBe(1);
});

test('no series is lost among thousands, and due timers are counted up to a bound', async () => {
  const { client, server } = fixture;
  const states = Array.from({ length: 1024 }, (_, n) => ({ name: `s${n}`, value: {} }));
  await client.call('Open', { store: 'wide', states });
  await client.execute('wide', ...states.map((_, n) => timer('TIME_DOMAIN_PROCESSING', n)));
  const { body } = await request(boundAt(server), '/metrics');
  expect(body.match(/^ebbstore_state_cleaned_up_total\{store="wide"/gm)).toHaveLength(5 * 1024);
  expect(body.match(/^# TYPE ebbstore_state_cleaned_up_total /gm)).toHaveLength(1);
  expect(body).toContain('ebbstore_store_due_timers{store="wide",time_domain="processing"} 1000\n');
  await client.call('DropStore', { store: 'wide' });
});

test('watching a store writes nothing, even if it finds timers due and entries expired', async () => {
  const { client, server } = await Fixture.forTest({ args: WITH_HTTP });
  const states = [{ name: 'v', value: {}, ttl: { ttlMs: 1, cleanup: { disableBackground: true } } }];
  await client.call('Open', { store: 'c', states });
  await client.execute('c', ...puts('v', 1), timer('TIME_DOMAIN_PROCESSING', 1));
  const files = () =>
    readdirSync(server.dataDirectory, { recursive: true })
      .map((name) => join(server.dataDirectory, name))
      .filter((path) => statSync(path).isFile() && !path.includes('lock'))
      .map((path) => readFileSync(path, 'base64'));
  const before = files();
  const lag = async () =>
    (await scrape(server)).get('ebbstore_state_cleanup_lag_seconds{store="c",state="v"}');
  await expect.poll(lag, { timeout: 20_000, interval: 250 }).toBeGreaterThan(0);
  expect(files()).toEqual(before);
});

test('checkpoints are measured, and every metric is in the manual', async () => {
  const own = await Fixture.forTest({ args: [...WITH_HTTP, '--checkpoints', `file:${testDirectory()}`] });
  await exercised('d', own);
  await runJob(own.server.address, 'job');
  expect((await scrape(own.server)).get('ebbstore_checkpoint_behind{store="d"}')).toBe(1);
  const { checkpoint } = await own.client.call('TakeCheckpoint', { store: 'd' });
  const series = await scrape(own.server);
  expect(series.get('ebbstore_checkpoint_behind{store="d"}')).toBe(0);
  expect(series.get('ebbstore_checkpoint_size_bytes{store="d"}')).toBe(Number(checkpoint.uploadedBytes));
  expect(series.get('ebbstore_checkpoint_age_seconds{store="d"}')).toBeLessThanOrEqual(
    (Date.now() - checkpoint.createdAtMs) / 1000,
  );
  expect(series.get('ebbstore_flush_duration_seconds_count')).toBeGreaterThan(0);

  const { body } = await request(boundAt(own.server), '/metrics');
  const served = new Set(body.match(/(?<=^# TYPE )\w+/gm));
  const text = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
  const namesIn = (path: string) =>
    text(path)
      .match(/\b(?:ebbstore|rpc_server|process)_\w+/g)
      .map((name) => name.replace(/_(bucket|count|sum)$/, ''));
  expect(new Set([...namesIn('docs/operations/monitoring.md'), 'target_info'])).toEqual(served);
  for (const file of ['alerts.yaml', 'dashboard.json'])
    expect(namesIn(`deploy/monitoring/${file}`).filter((name) => !served.has(name))).toEqual([]);
});
