// Runs every command of docs/operations/runbook.md, on a server that has the trouble which its section describes.
import { readdirSync, readFileSync, rmSync, statfsSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { take } from '../checkpoints/support.js';
import { bytes, put, reasonOf, valueAt } from '../support/contents.js';
import { InProcessServer, START_MS } from '../support/in-process.js';
import { RawClient } from '../support/raw-client.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { inShell } from './support.js';

const ORDERS = 'orders-0';
const MINUTE_MS = 60_000;
const TIMER_MS = Date.parse('2023-11-14T20:00:00.250Z');
const SUM = { reducer: 'REDUCER_SUM' };

const SECTIONS = new Map(
  readFileSync('docs/operations/runbook.md', 'utf8')
    .split(/^## /m)
    .slice(1)
    .map((text) => [text.split('\n')[0], [...text.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block)]),
);

const forAlice = (state: string, action: object) => ({ state, key: bytes('alice'), ...action });

async function asOwner(client, ...operations) {
  const states = [
    { name: 'address', value: {}, codec: 'json' },
    { name: 'total', reducing: SUM },
    { name: 'byProduct', map: { reducing: SUM } },
  ];
  const owner = await client.own({ claim: { store: ORDERS, states } });
  const results = await owner.run(...operations, { commit: {} });
  expect(results.filter(({ failure }) => failure)).toEqual([]);
  await owner.finish();
}

async function fill(client): Promise<void> {
  await client.call('Open', { store: 'users', states: [{ name: 'profile', value: {} }] });
  await client.execute('users', put('profile', 'u1', 'saved'));
  await asOwner(
    client,
    ...['alice', 'bob'].map((key) => put('address', key, '"good"')),
    ...['tea', 'jam'].map((item) => forAlice('byProduct', { add: { int64Value: 5, mapKey: bytes(item) } })),
    { setPosition: { source: 'orders/0', offset: 1041 } },
  );
  for (const store of ['users', ORDERS]) await take(client, false, store);
}

async function filledServer(): Promise<InProcessServer> {
  const server = await InProcessServer.start({ repository: testDirectory(), intervalMs: 2 ** 30 });
  await fill(server.client);
  return server;
}

/** `next` runs the section's next code block, and gives its output. A drill must run all of them. */
type Drill = (next: (server: { address: string }) => Promise<string>) => Promise<void>;

const DRILLS: Record<string, Drill> = {
  async 'Lost disk'(next) {
    const server = await filledServer();
    await server.stop();
    rmSync(server.dataDirectory, { recursive: true });
    await server.start();
    expect(await next(server)).toContain('It resumes at orders/0=1041');
    expect(await next(server)).toBe('orders-0: sound\nusers: sound\n');
    expect(await valueAt(server.client, 'users', 'profile', 'u1')).toBe('saved');
  },

  async 'Bad deploy'(next) {
    const server = await filledServer();
    server.clock.advance(30 * MINUTE_MS);
    await asOwner(server.client, put('address', 'alice', '"bad"'), {
      setPosition: { source: 'orders/0', offset: 2000 },
    });
    expect(await next(server)).toContain('"good"');
    await next(server);
    expect(await next(server)).toMatch(/Positions: +orders\/0=1041/);
    expect(await valueAt(server.client, ORDERS, 'address', 'alice')).toBe('"good"');
  },

  async 'Damaged store'(next) {
    const server = await filledServer();
    await server.stop();
    const stores = join(server.dataDirectory, 'stores');
    const file = readdirSync(stores, { recursive: true }).find((path) => /^users\..*data\.mdb$/.test(path));
    truncateSync(join(stores, file), 100);
    await server.start();
    expect(await reasonOf(valueAt(server.client, 'users', 'profile', 'u1'))).toBe('CORRUPT_STORE');
    await next(server);
    expect(await next(server)).toContain('users: sound');
    expect(await valueAt(server.client, 'users', 'profile', 'u1')).toBe('saved');
  },

  async 'Full disk'(next) {
    const args = ['--checkpoints', `file:${testDirectory()}`];
    const server = await TestServer.start({ args });
    onTestFinished(() => server.dispose());
    const withClient = async (work) => {
      const client = new RawClient(server.address);
      return work(client).finally(() => client.close());
    };
    const write = (client) => client.execute('users', put('profile', 'u2', 'new'));
    expect(JSON.stringify(server.logs)).not.toContain('no checkpoint repository');
    await withClient(fill);
    // A reserve above the free space makes the disk count as full.
    const { bavail, bsize } = statfsSync(server.directory);
    args.push('--min-free-mib', String(Math.ceil((1.5 * bavail * bsize) / 2 ** 20)));
    await server.restart();
    expect(await reasonOf(withClient(write))).toBe('DISK_FULL');
    expect(await next(server)).toContain('profile');
    expect(await next(server)).toMatch(/from none to 7d.*Compacted users/s);
    args.splice(2);
    await server.restart();
    await withClient(write);
    expect(await next(server)).toMatch(/orders-0.*users/s);
  },

  async 'Stalled watermark'(next) {
    const server = await filledServer();
    await asOwner(
      server.client,
      { key: bytes('alice'), setTimer: { timeDomain: 'TIME_DOMAIN_EVENT', timeMs: TIMER_MS } },
      { advanceWatermark: { timeMs: TIMER_MS + MINUTE_MS } },
    );
    expect(await next(server)).toMatch(/held by a timer.*\nevent +alice +2023-11-14 20:00:00.250Z\n/s);
    await next(server);
    const timeMs = String(START_MS - 10 * MINUTE_MS);
    expect(await server.client.call('DescribeStore', { store: ORDERS })).toMatchObject({
      watermarkMs: timeMs,
      eventClockMs: timeMs,
    });
  },

  async 'Correcting data by hand'(next) {
    const server = await filledServer();
    const { client } = server;
    await next(server);
    expect(await next(server)).toMatch(/now 42.\nIt is now 3.\nDeleted 1 entry.\nErased 1 entry/);
    expect(await valueAt(client, ORDERS, 'address', 'alice')).toBe('{"city":"Oslo"}');
    const [{ page }] = await client.execute(ORDERS, forAlice('byProduct', { range: {} }));
    expect(page.entries).toMatchObject([{ mapKey: bytes('tea'), int64Value: '3' }]);
    expect(await next(server)).toBe('orders-0 resumes at orders/0=1042. It was at 1041.\n');
    const write = () => client.execute(ORDERS, put('address', 'carol', '1'));
    expect(await reasonOf(write())).toBe('STORE_OWNED');
    await next(server);
    await write();
  },
};

test.each([...SECTIONS])('%s', async (heading, blocks) => {
  const left = [...blocks];
  await DRILLS[heading]((server) => inShell(server, left.shift()));
  expect(left).toEqual([]);
});
