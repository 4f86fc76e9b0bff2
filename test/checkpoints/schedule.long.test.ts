import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put, reasonOf, valueAt } from '../support/contents.js';
import type { InProcessServer } from '../support/in-process.js';
import {
  checkpointContents,
  filesIn,
  idsOf,
  listedIn,
  outage,
  peerOf,
  serverWithStore,
  take,
} from './support.js';

const statusOf = async (client) => (await client.call('DescribeStore', { store: 's' })).checkpoints;

/** Moves the clock a second at a time, so that work which was started can ask for its next pause. */
async function passUntil(server: InProcessServer, isDone: () => unknown): Promise<void> {
  await expect
    .poll(async () => (await isDone()) || void server.clock.advance(1000), { interval: 1, timeout: 20_000 })
    .toBeTruthy();
}

/** Returns the calls that were made meanwhile, but for the lease's. */
async function passIntervals(server: InProcessServer, count: number): Promise<string[]> {
  const calls = [];
  server.repository.intercept = async (call, name, when) => {
    if (when === 'after' && !name.includes('.lease-')) calls.push(`${call} ${name}`);
  };
  await passUntil(server, () => calls.filter((call) => call === 'listing heads').length > count);
  return calls;
}

test('idle stores make no request of their own, and still find out that they were taken', async () => {
  const server = await serverWithStore({
    intervalMs: 10_000,
    retention: { keep: undefined, maxAgeMs: undefined },
  });
  await server.client.call('Open', { store: 't' });
  for (const store of ['s', 't']) await take(server.client, false, store);
  await passIntervals(server, 2);
  expect(new Set(await passIntervals(server, 5))).toEqual(new Set(['listing heads']));

  await (await peerOf(server)).client.own({ claim: { store: 's' } });
  await passIntervals(server, 1);
  expect(await reasonOf(server.client.execute('s', put('v', 'k', '1')))).toBe('FENCED');
});

test('a checkpoint makes the requests that the manual prices', async () => {
  const server = await serverWithStore({ retention: { keep: 10 } });
  await take(server.client);
  await server.client.execute('s', put('v', 'k', '1'));
  const calls = [];
  server.repository.intercept = async (call, _name, when) => void (when === 'after' && calls.push(call));
  await take(server.client);
  expect(calls).toEqual(['read', 'upload', 'listing', 'read', 'swap']);
});

test('an idle store whose files are gone is found out, and takes a new base', async () => {
  const server = await serverWithStore({ intervalMs: 10_000 });
  const root = server.options.repository;
  await server.client.execute('s', put('v', 'k', '1'));
  await take(server.client);
  await passIntervals(server, 2);
  rmSync(join(root, 'files', 's'), { recursive: true });
  server.clock.advance(3_600_000);
  await passUntil(server, async () => filesIn(root).length > 0 && !(await statusOf(server.client)).behind);
  expect(await checkpointContents(root, '')).toContainEqual(
    expect.objectContaining({ key: 'k', value: '1' }),
  );
});

test('a store is checkpointed each interval in which it changed, and at a clean shutdown', async () => {
  const server = await serverWithStore();
  const startMs = server.clock.nowMs();
  await passUntil(server, async () => !(await statusOf(server.client)).behind);
  const [first] = (await server.client.call('ListCheckpoints', {})).checkpoints;
  expect(Number(first.createdAtMs) - startMs).toBeGreaterThanOrEqual(60_000);

  await passIntervals(server, 2);
  expect(await idsOf(server.client)).toEqual(['1']);
  expect(Number((await statusOf(server.client)).ageMs)).toBe(
    server.clock.nowMs() - Number(first.createdAtMs),
  );

  await server.restart();
  expect(await idsOf(server.client)).toEqual(['1']);
  await server.client.execute('s', put('v', 'k', '1'));
  await server.restart();
  expect(await idsOf(server.client)).toEqual(['1', '2']);
  expect((await statusOf(server.client)).behind).toBe(false);
});

test('with the repository down, a store serves on, retries back off, and nothing piles up', async () => {
  const server = await serverWithStore();
  const { client, clock } = server;
  await take(client);
  const attemptsMs = [];
  server.repository.intercept = async (call) => {
    if (call !== 'upload') return;
    attemptsMs.push(clock.nowMs());
    await outage();
  };
  await client.execute('s', put('v', 'k', '1'));
  await passUntil(server, () => attemptsMs.length >= 7);
  expect(attemptsMs[6] - attemptsMs[5]).toBeGreaterThanOrEqual(32_000);

  server.repository.intercept = outage;
  await client.execute('s', put('v', 'k', '2'));
  await client.call('Open', { store: 's' });
  expect(await statusOf(client)).toMatchObject({
    behind: true,
    failure: { reason: 'REPOSITORY_UNAVAILABLE' },
  });
  for (const call of [
    client.call('Open', { store: 'new' }),
    client.own({ claim: { store: 's' } }),
    client.call('DropStore', { store: 's' }),
  ]) {
    expect(await reasonOf(call)).toBe('REPOSITORY_UNAVAILABLE');
  }
  expect((await client.call('ListStores')).stores).toEqual(['s']);
  await expect.poll(() => readdirSync(join(server.dataDirectory, 'scratch'))).toEqual([]);

  server.repository.intercept = async () => {};
  await passUntil(server, async () => !(await statusOf(client)).behind);
  await server.stop();
  const peer = (await peerOf(server)).client;
  await peer.call('Open', { store: 's' });
  expect(await valueAt(peer, 's', 'v', 'k')).toBe('2');
});

test('an upload that hangs holds up neither writes nor a claim', async () => {
  const { client, repository } = await serverWithStore();
  let resume: () => void;
  const hung = new Promise<void>((reached) => {
    repository.intercept = async (call) => {
      if (call !== 'upload' || resume) return;
      reached();
      await new Promise<void>((resolve) => {
        resume = resolve;
      });
    };
  });
  const taking = take(client);
  await hung;
  const owner = await client.own({ claim: { store: 's' } });
  expect(await owner.run({ setPosition: { source: 't', offset: 5 } }, { commit: {} })).toEqual([{}, {}]);
  resume();
  expect((await taking).positions).toEqual([{ source: 't', offset: '5' }]);
});

test('a known repository that is unmounted does not stop a start, and is not taken for an empty one', async () => {
  const server = await serverWithStore();
  const root = server.options.repository;
  await server.client.execute('s', put('v', 'k', '1'));
  await server.stop();
  for (const folder of ['heads', 'files']) renameSync(join(root, folder), join(root, `${folder}-away`));
  await server.start();
  expect(await valueAt(server.client, 's', 'v', 'k')).toBe('1');
  expect(await reasonOf(server.client.call('Open', { store: 'other' }))).toBe('REPOSITORY_UNAVAILABLE');
});

test('a store whose manifest was deleted by hand is taken in again', async () => {
  const server = await serverWithStore();
  await take(server.client);
  rmSync(join(server.options.repository, 'heads', 's.json'));
  await passUntil(server, async () => (await idsOf(server.client)).length > 0);
  expect(await server.client.call('VerifyCheckpoint', { checkpoint: { store: 's' } })).toBeDefined();
});

test('retention keeps a count, and savepoints stand outside it', async () => {
  const { client, options } = await serverWithStore();
  for (const savepoint of [false, true, false, false, false, false]) await take(client, savepoint);
  expect(await idsOf(client)).toEqual(['2', '4', '5', '6']);
  expect(filesIn(options.repository)).toEqual(listedIn(options.repository));

  const prune = (dryRun: boolean) => client.call('PruneCheckpoints', { store: 's', keep: 1, dryRun });
  expect((await prune(true)).ids).toEqual(['4', '5']);
  expect(await idsOf(client)).toEqual(['2', '4', '5', '6']);
  expect((await prune(false)).ids).toEqual(['4', '5']);
  expect(await idsOf(client)).toEqual(['2', '6']);
  expect(await reasonOf(client.call('PruneCheckpoints', { store: 's', keep: 0 }))).toBe('INVALID_OPERATION');
});

test('retention by age works on an idle store, and never takes the last checkpoint', async () => {
  const server = await serverWithStore({ retention: { keep: 3, maxAgeMs: 30_000 } });
  for (const savepoint of [false, false, true]) await take(server.client, savepoint);
  await passUntil(server, async () => (await idsOf(server.client)).length < 3);
  expect(await idsOf(server.client)).toEqual(['2', '3']);
});

test.each([
  [false, ['1', '2']],
  [true, ['2']],
])('with deleteOnDrop %s, a dropped store keeps %j and starts empty', async (deleteOnDrop, kept) => {
  const { client, options } = await serverWithStore({ deleteOnDrop });
  await client.execute('s', put('v', 'k', '1'));
  for (const savepoint of [false, true]) await take(client, savepoint);
  await client.call('DropStore', { store: 's' });
  expect(await idsOf(client)).toEqual(kept);
  expect(filesIn(options.repository)).toEqual(listedIn(options.repository));

  expect(await client.call('Open', { store: 's', states: [{ name: 'v', value: {} }] })).toMatchObject({
    created: true,
  });
  expect(await valueAt(client, 's', 'v', 'k')).toBeUndefined();
  await client.call('RestoreCheckpoint', {
    target: { store: 's', replace: true },
    sources: [{ store: 's', id: '2' }],
  });
  expect(await valueAt(client, 's', 'v', 'k')).toBe('1');
});

test('a listing of many checkpoints comes in pages', async () => {
  const { client, host } = await serverWithStore();
  await take(client);
  const { manifests } = host.checkpoints.context;
  const [checkpoint] = (await manifests.read('s')).checkpoints;
  const checkpoints = Array.from({ length: 200 }, (_, index) => ({ ...checkpoint, id: `${index + 1}` }));
  for (const store of ['a', 'b']) await manifests.update(store, (manifest) => ({ ...manifest, checkpoints }));

  const first = await client.call('ListCheckpoints', {});
  const second = await client.call('ListCheckpoints', { pageToken: first.nextPageToken });
  const names = [...first.checkpoints, ...second.checkpoints].map(({ store, id }) => `${store}@${id}`);
  expect(names).toEqual([
    ...['a', 'b'].flatMap((store) => checkpoints.map(({ id }) => `${store}@${id}`)),
    's@1',
  ]);
  expect(second.nextPageToken).toBeUndefined();
  expect(await reasonOf(client.call('ListCheckpoints', { store: 'a', pageToken: first.nextPageToken }))).toBe(
    'INVALID_OPERATION',
  );
});
