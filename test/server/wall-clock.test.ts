// Steps of the machine's clock, under a whole server.
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { SteadyClock } from '../../src/host/steady-clock.js';
import { put, valueAt } from '../support/contents.js';
import { InProcessServer, START_MS } from '../support/in-process.js';
import { ManualClock } from '../support/manual-clock.js';
import { testDirectory } from '../support/storage.js';
import { Fixture } from './fixture.js';

const MINUTE_MS = 60_000;
const DAY_MS = 1440 * MINUTE_MS;
const YEAR_MS = 365 * DAY_MS;
const ttl = { ttlMs: 30 * DAY_MS };
const STATES = [
  { name: 'v', value: {}, ttl },
  { name: 'timed', value: {}, ttl, timeDomain: 'TIME_DOMAIN_EVENT' },
];

/** A store with an entry that lives for 30 days, and a timer in as many. */
async function scene() {
  const machine = new ManualClock(START_MS);
  const directory = testDirectory();
  const logs = [];
  const log = pino({}, { write: (line) => logs.push(JSON.parse(line)) });
  let sleptMs = 0;
  const newClock = () => new SteadyClock(machine, directory, log, () => machine.monotonicMs() + sleptMs);
  const server = await InProcessServer.start({}, machine, newClock);
  await server.client.call('Open', { store: 's', states: STATES });
  await server.client.execute('s', put('v', 'k', 'old'), { setTimer: { timeMs: START_MS + ttl.ttlMs } });

  const step = (byMs) => machine.stepTo(machine.nowMs() + byMs);
  const sleep = (forMs) => {
    sleptMs += forMs;
    step(forMs);
  };
  const look = async (key = 'k') => {
    await server.host.cleanup.tick();
    const [{ events }] = await server.client.execute('s', { pollEvents: {} });
    return [await valueAt(server.client, 's', 'v', key), events.events.length];
  };
  return { server, machine, logs, step, sleep, look };
}

test.each([YEAR_MS, -YEAR_MS])('a step of %i ms that is soon undone loses nothing', async (stepMs) => {
  const { server, machine, logs, step, look } = await scene();
  step(stepMs);
  machine.advance(300);
  await server.client.execute('s', put('v', 'during', 'new'));
  expect(await look()).toEqual(['old', 0]);
  step(-stepMs);
  machine.advance(6 * MINUTE_MS);
  expect([await look(), await look('during')]).toEqual([
    ['old', 0],
    ['new', 0],
  ]);
  expect(logs).toMatchObject([{ level: 40, stepMs }, { msg: expect.stringContaining('is back') }]);
});

test('a step is followed once it has lasted five minutes, and a restart does not shorten them', async () => {
  const { server, machine, logs, step, look } = await scene();
  step(YEAR_MS);
  expect(await look()).toEqual(['old', 0]);
  await server.restart();
  machine.advance(4 * MINUTE_MS);
  expect(await look()).toEqual(['old', 0]);
  machine.advance(MINUTE_MS);
  expect(await look()).toEqual([undefined, 1]);
  expect(logs.at(-1)).toMatchObject({ stepMs: YEAR_MS, msg: expect.stringContaining('is followed') });
});

test("a machine's sleep counts at once", async () => {
  const { logs, sleep, look } = await scene();
  sleep(31 * DAY_MS);
  expect([await look(), logs]).toEqual([[undefined, 1], []]);
});

test('downtime counts at once', async () => {
  const { server, step, look } = await scene();
  await server.stop();
  step(31 * DAY_MS);
  await server.start();
  expect(await look()).toEqual([undefined, 1]);
});

test('records stamped by a doubted clock are taken, and its watermarks expire nothing', async () => {
  const { server, machine, step } = await scene();
  const timed = (key) => ({ ...put('timed', key, 'x'), eventTimeMs: machine.nowMs() });
  await server.client.execute('s', timed('before'));
  step(YEAR_MS);
  const [, { clocks }] = await server.client.execute('s', timed('during'), {
    advanceWatermark: { timeMs: machine.nowMs() },
  });
  expect(Number(clocks.watermarkMs)).toBe(START_MS);
  expect(await valueAt(server.client, 's', 'timed', 'before')).toBe('x');
});

test('a server process goes by this clock', async () => {
  const env = { NODE_OPTIONS: `--import=${new URL('stepping-clock.mjs', import.meta.url)}` };
  const { server, client } = await Fixture.forTest({ env });
  await client.call('Open', { store: 's', states: STATES });
  await client.execute('s', put('v', 'k', 'kept'));
  for (const words of ['has stepped', 'is back']) {
    server.signal('SIGUSR2');
    await expect.poll(() => server.logs.at(-1).msg, { timeout: 20_000 }).toContain(words);
    expect(await valueAt(client, 's', 'v', 'k')).toBe('kept');
  }
});
