import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { bytes, put, reasonOf, storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { RawClient } from '../support/raw-client.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import {
  checkpointContents,
  filesIn,
  idsOf,
  listedIn,
  manifestIn,
  STATES,
  serverWithStore,
  take,
} from './support.js';

const randomPuts = (count: number, keys = count) =>
  Array.from({ length: count }, (_, index) => ({
    state: 'v',
    key: bytes(`${index % keys}`),
    put: { value: randomBytes(100) },
  }));

test('a checkpoint uploads what changed, once for each key', async () => {
  const { client } = await serverWithStore();
  await client.execute('s', ...randomPuts(10_000));
  const full = Number((await take(client)).uploadedBytes);
  await client.execute('s', ...randomPuts(10_000, 100));
  const delta = await take(client);
  expect(Number(delta.uploadedBytes)).toBeLessThan(0.015 * full);
  expect(Number(delta.totalBytes)).toBe(full + Number(delta.uploadedBytes));
});

const ONE = bytes('x');
const EXPIRING = { ttl: { ttlMs: 10 } };
const SUM = { reducing: { reducer: 'REDUCER_SUM', numberType: 'NUMBER_TYPE_INT64' } };

test.for([
  ['expired values', { value: {}, ...EXPIRING }, [{ put: { value: ONE } }]],
  ['expired lists', { list: {}, ...EXPIRING }, [{ append: { values: [ONE] } }]],
  ['expired maps', { map: {}, ...EXPIRING }, [{ put: { mapKey: ONE, value: ONE } }]],
  ['cleared lists', { list: {} }, [{ append: { values: new Array(40).fill(ONE) } }, { clear: {} }], 500],
  ['acknowledged expiries', { value: {}, ...EXPIRING, notifyOnExpiry: true }, [{ put: { value: ONE } }]],
  [
    'acknowledged windows',
    { ...SUM, window: { type: 'WINDOW_TYPE_TUMBLING', sizeMs: 10 } },
    [{ add: { int64Value: 1 } }],
  ],
])(
  '%s that came and went since the last checkpoint cost nothing',
  async ([, descriptor, actions, keys = 5000]) => {
    const { client } = await InProcessServer.start({ repository: testDirectory() });
    const states = [{ name: 'v', ...descriptor }];
    await client.call('Open', { store: 's', states, options: { manualClock: true } });
    await take(client);
    for (const action of actions)
      await client.execute('s', ...randomPuts(keys).map(({ state, key }) => ({ state, key, ...action })));
    await client.execute('s', { setClock: { timeMs: 10 } });
    const poll = async () => (await client.execute('s', { pollEvents: {} }))[0].events.events;
    for (let events = await poll(); events.length > 0; events = await poll())
      await client.execute('s', { ackEvents: { tokens: events.map(({ token }) => token) } });
    expect(Number((await take(client)).uploadedBytes)).toBeLessThan(500);
  },
);

test('a checkpoint forces no flush', async () => {
  const { client, host } = await serverWithStore();
  await take(client);
  await client.execute('s', ...randomPuts(100));
  const { engine } = host.registry.serving('s');
  const before = { usage: engine.usage, activeBytes: engine.activeBytes };
  await take(client);
  expect(engine.usage).toBe(before.usage);
  expect(engine.activeBytes).toBeGreaterThanOrEqual(before.activeBytes);
});

test('after a restart, a kill, a move or a restore, one put uploads one entry', async () => {
  const repository = testDirectory();
  const start = async () => {
    const server = await TestServer.start({
      args: ['--checkpoints', `file:${repository}`, '--checkpoint-interval', '1d'],
    });
    onTestFinished(() => server.dispose());
    return server;
  };
  let server = await start();
  const call = async (work) => {
    const client = new RawClient(server.address);
    await client.call('Open', { store: 's', states: STATES });
    return work(client).finally(() => client.close());
  };
  await call((client) => client.execute('s', ...randomPuts(1000)).then(() => take(client)));
  const events = {
    restart: () => server.restart('SIGTERM'),
    kill: () => server.restart('SIGKILL'),
    move: async () => {
      await server.stop();
      server = await start();
    },
    restore: () =>
      call((client) =>
        client.call('RestoreCheckpoint', {
          target: { store: 's', replace: true },
          sources: [{ store: 's' }],
        }),
      ),
  };
  for (const [name, event] of Object.entries(events)) {
    await event();
    await call(async (client) => {
      await client.execute('s', put('v', name, 'x'));
      const { id, uploadedBytes } = await take(client);
      expect(Number(uploadedBytes), name).toBeLessThan(700);
      expect(await checkpointContents(repository, id)).toEqual(
        (await storeContents(client, 's')).map((line) =>
          line.type === 'store' ? { ...line, clockMs: expect.any(Number) } : line,
        ),
      );
    });
  }
});

test('a token from before a checkpoint is restored acknowledges nothing after it', async () => {
  const { client } = await InProcessServer.start({ repository: testDirectory() });
  const states = [{ name: 'v', value: {}, ttl: { ttlMs: 1 }, notifyOnExpiry: true }];
  await client.call('Open', { store: 's', states, options: { manualClock: true } });
  const timer = { key: bytes('k'), setTimer: { timeDomain: 'TIME_DOMAIN_PROCESSING', timeMs: 1 } };
  await client.execute('s', put('v', 'k', 'x'), timer, { setClock: { timeMs: 5 } });
  const poll = async () => (await client.execute('s', { pollEvents: {} }))[0].events.events;
  const tokens = (await poll()).map(({ token }) => token);
  await take(client);
  await client.call('RestoreCheckpoint', {
    target: { store: 's', replace: true },
    sources: [{ store: 's' }],
  });
  await client.execute('s', { ackEvents: { tokens } });
  expect(await poll()).toHaveLength(2);
});

test('writes during an upload are in the next checkpoint', async () => {
  const { client, repository, options } = await serverWithStore();
  await take(client);
  repository.intercept = async (call) => {
    if (call === 'upload') await client.execute('s', put('v', 'during', 'x'));
  };
  await take(client);
  repository.intercept = async () => {};
  expect((await client.call('DescribeStore', { store: 's' })).checkpoints.behind).toBe(true);
  expect(await checkpointContents(options.repository, (await take(client)).id)).toEqual(
    await storeContents(client, 's'),
  );
});

test('a restored store does not depend on the files of its source', async () => {
  const server = await serverWithStore();
  const { client, options } = server;
  await client.execute('s', put('v', 'k', '1'));
  await take(client);
  await client.call('RestoreCheckpoint', { target: { store: 't' }, sources: [{ store: 's' }] });
  rmSync(join(options.repository, 'files', 's'), { recursive: true });

  await server.stop();
  const other = (await InProcessServer.start(options)).client;
  expect(await other.call('Open', { store: 't' })).toMatchObject({ created: false });
  expect(await valueAt(other, 't', 'v', 'k')).toBe('1');
});

test.each([
  ['changed', (path: string) => writeFileSync(path, readFileSync(path).fill(7, 30, 31))],
  ['cut', (path: string) => writeFileSync(path, readFileSync(path).subarray(0, -5))],
  ['missing', (path: string) => rmSync(path)],
  ['another', (path: string, other: string) => writeFileSync(path, readFileSync(other))],
])('a checkpoint whose base is %s is named, and never half restored', async (_how, damage) => {
  const { client, options } = await serverWithStore();
  await client.execute('s', put('v', 'k', 'base'));
  await take(client);
  await client.execute('s', put('v', 'j', 'delta'));
  const { id } = await take(client);
  await client.execute('s', put('v', 'k', 'now'));
  await take(client, true);
  const [base, other] = [0, 2].map(
    (index) => manifestIn(options.repository).checkpoints[index].files[0].name,
  );
  damage(...([base, other].map((name) => join(options.repository, 'files', 's', name)) as [string, string]));

  const checkpoint = { store: 's', id };
  await expect(client.call('VerifyCheckpoint', { checkpoint })).rejects.toMatchObject({
    reason: 'CORRUPT_SNAPSHOT',
    info: { checkpoint: id, file: `files/s/${base}` },
  });
  const restoring = client.call('RestoreCheckpoint', {
    target: { store: 's', replace: true },
    sources: [checkpoint],
  });
  expect(await reasonOf(restoring)).toBe('CORRUPT_SNAPSHOT');
  expect(await valueAt(client, 's', 'v', 'k')).toBe('now');
  expect(await idsOf(client)).toEqual(['1', '2', '3']);
});

test('files that a crashed upload left are collected, and those of a higher epoch are not', async () => {
  const server = await serverWithStore();
  const root = server.options.repository;
  await take(server.client);
  const [crashed, underWay] = [1, 2].map((epoch) => `${epoch}-00000000-0000-0000-0000-000000000000.ebb`);
  for (const name of [crashed, underWay, 'notes.txt']) writeFileSync(join(root, 'files', 's', name), 'x');
  await server.restart();
  await take(server.client);
  expect(filesIn(root)).toEqual([...listedIn(root), underWay, 'notes.txt'].sort());
});

test('with no repository, each checkpoint call says so', async () => {
  const { client } = await InProcessServer.start();
  await client.call('Open', { store: 's' });
  const request = {
    store: 's',
    target: { store: 't' },
    sources: [{ store: 's' }],
    checkpoint: { store: 's', id: '1' },
  };
  for (const verb of ['Take', 'Restore', 'Delete', 'Verify']) {
    expect(await reasonOf(client.call(`${verb}Checkpoint`, request))).toBe('NO_REPOSITORY');
  }
  for (const verb of ['List', 'Prune'])
    expect(await reasonOf(client.call(`${verb}Checkpoints`, request))).toBe('NO_REPOSITORY');
});
