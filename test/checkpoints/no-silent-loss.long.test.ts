// What operators and accidents do to servers and repositories, none of which may lose a write unnoticed.
import { cpSync, readdirSync, rmSync, truncateSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { declareStores } from '../../src/host/declare-stores.js';
import { put, reasonOf, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { RawClient } from '../support/raw-client.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import {
  checkpointContents,
  fallSilent,
  LEASE_MS,
  manifestIn,
  outage,
  peerOf,
  STATES,
  serverWithStore,
  take,
} from './support.js';

const claim = { store: 's', states: STATES };
const ERROR = 50;
const write = (server, value) => server.client.execute('s', put('v', 'k', value));
const read = (server) => valueAt(server.client, 's', 'v', 'k');
const open = (server) => server.client.call('Open', claim);
const errorsOf = (server) => server.logs.filter(({ level }) => level === ERROR);

async function valueIn(server, id = '') {
  const lines = await checkpointContents(server.options.repository, id);
  return lines.find(({ key }) => key === 'k')?.value;
}

function savedValues(server) {
  const savepoints = manifestIn(server.options.repository).checkpoints.filter(
    ({ isSavepoint }) => isSavepoint,
  );
  return Promise.all(savepoints.map(({ id }) => valueIn(server, id)));
}

/** Copies the directory, and gives the function that puts the copy in the place of a directory. */
function backUp(directory: string) {
  const backup = testDirectory();
  cpSync(directory, backup, { recursive: true });
  return (target = directory) => {
    rmSync(target, { recursive: true });
    cpSync(backup, target, { recursive: true });
  };
}

async function published(value: string) {
  const a = await serverWithStore();
  await write(a, value);
  await take(a.client);
  return [a, await peerOf(a)];
}

describe('an Open on another server', () => {
  test('is refused while the holder lives, and names it', async () => {
    const [a, b] = await published('1');
    const leftMs = async () => Number((await open(b).catch((error) => error)).info.retry_after_ms);
    for (let round = 0; round < 5; round++) {
      // This waits for the renewal under way, after which the holder asks for its next pause.
      await a.host.checkpoints.context.lease.hold();
      a.clock.advance(10_000);
      await expect.poll(leftMs).toBe(LEASE_MS);
    }
    const error = await open(b).catch((thrown) => thrown);
    expect(error.reason).toBe('STORE_OWNED');
    for (const part of [hostname(), a.dataDirectory]) expect(error.details).toContain(part);
    await write(a, '2');
    await a.restart();
    await open(a);
    expect(await reasonOf(open(b))).toBe('STORE_OWNED');
  });

  test('takes the store whole from a holder that has stopped', async () => {
    const [a, b] = await published('1');
    await write(a, '2');
    await a.stop();
    await open(b);
    expect(await read(b)).toBe('2');
    expect(b.logs).toContainEqual(expect.objectContaining({ store: 's', checkpoint: '2' }));
    await a.start();
    expect(await reasonOf(take(a.client))).toBe('FENCED');
    expect(await savedValues(a)).toEqual([]);
  });

  test('waits for the lease of a holder that stopped without its last checkpoint', async () => {
    const [a, b] = await published('1');
    await write(a, '2');
    a.repository.intercept = async (call) => (call === 'upload' ? outage() : undefined);
    await a.stop();
    expect(await reasonOf(open(b))).toBe('STORE_OWNED');
  });

  test('does not wait for a holder that was killed on the same machine', async () => {
    const repository = testDirectory();
    const a = await TestServer.start({ args: ['--checkpoints', `file:${repository}`] });
    const client = new RawClient(a.address);
    onTestFinished(() => client.close() ?? a.dispose());
    await open({ client });
    const b = await InProcessServer.start({ repository });
    expect(await reasonOf(open(b))).toBe('STORE_OWNED');
    await a.stop('SIGKILL');
    await open(b);
    await b.restart();
    await open(b);
    await expect
      .poll(() => readdirSync(join(repository, 'heads')).filter((name) => /^\.lease-[^.]+$/.test(name)))
      .toHaveLength(1);
  });
});

describe('a deposed server', () => {
  test.for([
    ['an Open', (a, b) => fallSilent(a) ?? open(b)],
    ['a claim', (_a, b) => b.client.own({ claim })],
  ])('keeps the writes that %s left behind as a savepoint, once', async ([, takeOver]) => {
    const [a, b] = await published('published');
    await takeOver(a, b);
    await write(a, 'acknowledged');
    expect(await reasonOf(take(a.client))).toBe('FENCED');
    expect(errorsOf(a)).toContainEqual(expect.objectContaining({ store: 's', savepoint: 's@2' }));
    await a.restart();
    expect(await reasonOf(take(a.client))).toBe('FENCED');

    // The holder's checkpoint stays the current one, and its next base leaves the savepoint's file alone.
    expect(await valueIn(b)).toBe('published');
    await take(b.client);
    expect(await savedValues(a)).toEqual(['acknowledged']);
  });

  test('keeps its copy, and refuses to replace it, until the savepoint is stored', async () => {
    const [a, b] = await published('published');
    await write(a, 'acknowledged');
    await (await b.client.own({ claim })).finish();
    a.repository.intercept = async (call) => (call === 'upload' ? outage() : undefined);
    expect(await reasonOf(a.client.own({ claim }))).toBe('REPOSITORY_UNAVAILABLE');
    expect(await read(a)).toBe('acknowledged');
    a.repository.intercept = async () => {};
    await a.client.own({ claim });
    expect([await read(a), await savedValues(a)]).toEqual(['published', ['acknowledged']]);
  });

  test.for([
    ['that can replay', [{ setPosition: { source: 't', offset: 1 } }], []],
    ['with no positions', [], ['owned']],
  ])('keeps the commits of an owner %s accordingly', async ([, positions, saved]) => {
    const [a, b] = await published('published');
    const owner = await a.client.own({ claim });
    await owner.run(put('v', 'k', 'owned'), ...positions, { commit: {} });
    await b.client.own({ claim });
    expect(await reasonOf(take(a.client))).toBe('FENCED');
    expect(await savedValues(a)).toEqual(saved);
  });
});

describe('a repository that is put back from an older backup', () => {
  const SINCE = {
    'more checkpoints': async (a) => a,
    'a restart': async (a) => (await a.restart()) ?? a,
    'a move': async (a, b) => {
      await a.stop();
      await open(b);
      return b;
    },
    'a restore': async (a) => {
      await a.client.restore({ store: 's', replace: true }, await a.client.snapshot('s'));
      return a;
    },
  };

  test.for(Object.keys(SINCE))('loses to the copy that has seen %s since', async (since) => {
    const [a, b] = await published('old');
    const putBack = backUp(a.options.repository);
    await write(a, 'new');
    await take(a.client);
    const holder = await SINCE[since](a, b);
    await holder.stop();
    putBack();
    await holder.start();
    await open(holder);
    expect(await read(holder)).toBe('new');
    await expect.poll(() => valueIn(holder)).toBe('new');
    expect(errorsOf(holder)).toContainEqual(
      expect.objectContaining({ msg: expect.stringContaining('has lost') }),
    );
  });

  test('and that another server has gone on from, gets the newer copy as a savepoint', async () => {
    const [a, b] = await published('old');
    await a.stop();
    const putBack = backUp(a.options.repository);
    await a.start();
    await write(a, 'new');
    await a.stop();
    putBack();
    await open(b);
    await take(b.client);
    await a.start();
    expect(await reasonOf(take(a.client))).toBe('FENCED');
    expect(await savedValues(a)).toEqual(['new']);
  });
});

describe.for([
  ['deleted', (folder) => rmSync(folder, { recursive: true })],
  ['deleted with all others', (folder) => rmSync(join(folder, '..'), { recursive: true })],
  ['cut short', (folder) => truncateSync(join(folder, readdirSync(folder)[0]), 10)],
])("after a store's files are %s", ([, damage]) => {
  async function damaged() {
    const [a] = await published('1');
    const owner = await a.client.own({ claim });
    await take(a.client);
    damage(join(a.options.repository, 'files', 's'));
    return { a, owner };
  }

  test('the next checkpoint can be restored', async () => {
    const { a, owner } = await damaged();
    await owner.run(put('v', 'other', 'x'), { commit: {} });
    expect(await valueIn(a, (await take(a.client)).id)).toBe('1');
    expect(errorsOf(a)).toHaveLength(1);
  });

  test('a hand-over with no change can be restored', async () => {
    const { a, owner } = await damaged();
    await owner.finish();
    expect(await valueIn(a)).toBe('1');
  });
});

test.for([true, false])(
  'of two servers on copies of one data directory, one is fenced (first runs: %s)',
  async (runs) => {
    const [a, b] = await published('shared');
    await b.stop();
    if (!runs) await a.stop();
    backUp(a.dataDirectory)(b.dataDirectory);
    if (!runs) await a.start();
    await open(a);
    await write(a, 'on a');
    await b.start();
    await reasonOf(write(b, 'on b'));
    const rounds = [];
    for (let round = 0; round < 2; round++)
      rounds.push([await reasonOf(take(a.client)), await reasonOf(take(b.client))]);
    expect(rounds[1].toSorted()).toEqual(['FENCED', 'no failure']);
    expect([await valueIn(a), ...(await savedValues(a))]).toContain('on a');

    const loser = rounds[1][0] === 'FENCED' ? a : b;
    expect(await reasonOf(open(loser))).toBe('STORE_OWNED');
  },
);

test('a checkpoint and a write that race a restore wait for it', async () => {
  const [a] = await published('1');
  const snapshot = await a.client.snapshot('s');
  let racing: Promise<string[]>;
  a.repository.intercept = async (call, name, when) => {
    if (call !== 'swap' || name !== 'heads/s.json' || when !== 'after' || racing) return;
    racing = Promise.all([reasonOf(take(a.client)), reasonOf(write(a, '2'))]);
    // It is answered after both calls have reached the server.
    await a.client.call('ListStores');
  };
  await a.client.restore({ store: 's', replace: true }, snapshot);
  expect(await racing).toEqual(['no failure', 'no failure']);
  expect([await read(a), errorsOf(a), await savedValues(a)]).toEqual(['2', [], []]);
});

test('a new repository is logged, and can be refused', async () => {
  const root = testDirectory();
  const repository = join(root, 'mistyped');
  await expect(InProcessServer.start({ repository, mustExist: true })).rejects.toThrow(
    `There is no checkpoint repository at "file:${repository}"`,
  );
  expect(readdirSync(root)).toEqual([]);
  const first = await InProcessServer.start({ repository });
  expect(first.logs).toMatchObject([{ level: 40, repository: `file:${repository}` }]);
  expect((await InProcessServer.start({ repository, mustExist: true })).logs).toEqual([]);
});

test('each destructive call leaves a log line', async () => {
  const [a] = await published('1');
  const { id } = await take(a.client, true);
  await take(a.client);
  await a.client.call('PruneCheckpoints', { store: 's', keep: 1 });
  await a.client.call('DeleteCheckpoint', { checkpoint: { store: 's', id } });
  await a.client.call('RestoreCheckpoint', {
    target: { store: 's', replace: true },
    sources: [{ store: 's' }],
  });
  await a.client.execute('s', { key: Buffer.from('secret'), eraseKey: {} });
  await a.client.call('RelabelState', { store: 's', state: 'v', codec: 'text' });
  await a.client.call('DropState', { store: 's', state: 'v' });
  await a.client.call('DropStore', { store: 's' });
  expect(a.logs.filter(({ store }) => store === 's').map(({ msg }) => msg)).toEqual([
    'Pruned checkpoints',
    'Deleted a checkpoint',
    'Restored a store',
    'Erased a key',
    "Changed the names of a state's codecs",
    'Dropped a state',
    'Dropped a store',
  ]);
  expect(JSON.stringify(a.logs)).not.toContain('secret');
});

test('a rescale does not replace a source that was written to after its savepoint', async () => {
  const [a] = await published('saved');
  const { id } = await take(a.client, true);
  a.repository.intercept = async (call) => {
    a.clock.advance(1);
    if (call === 'upload') await write(a, 'meanwhile');
  };
  const partition = { index: 0, count: 2, partitioner: 'PARTITIONER_CRC32', sourceCount: 1 };
  const request = { target: { store: 's', replace: true, partition }, sources: [{ store: 's', id }] };
  expect(await reasonOf(a.client.call('RestoreCheckpoint', request))).toBe('SOURCES_CONFLICT');
  expect(await read(a)).toBe('meanwhile');
});

test('a declared store that a dead server held is declared once its lease has run out', async () => {
  const [a, b] = await published('1');
  await declareStores(
    b.host,
    [['s', { states: [], options: undefined, update: false }]],
    pino({ level: 'silent' }),
  );
  expect(await reasonOf(read(b))).toBe('STORE_NOT_FOUND');
  fallSilent(a);
  a.clock.advance(1000);
  await expect.poll(() => read(b)).toBe('1');
});
