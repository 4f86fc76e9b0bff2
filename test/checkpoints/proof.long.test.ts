// What `checkpoints verify` proves, and what retention and the next checkpoint make of it.
import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { BlockType } from '../../src/base/blocks.js';
import { put, reasonOf, storeContents, valueAt } from '../support/contents.js';
import { seededRandom } from '../support/seeded-random.js';
import { fileOf, flipBit, forge, unpack } from './damage.js';
import { idsOf, manifestIn, outage, peerOf, STATES, serverWithStore, take } from './support.js';

const verify = (server, id) => server.client.call('VerifyCheckpoint', { checkpoint: { store: 's', id } });
const restore = (server, id, options = {}) =>
  server.client.call('RestoreCheckpoint', {
    target: { store: 'copy', replace: true, ...options },
    sources: [{ store: 's', id }],
  });
const provenIn = (server) => manifestIn(server.options.repository).provenId;

async function takeMore(server, count: number, isSavepoint = false) {
  for (let round = 0; round < count; round++) {
    await server.client.execute('s', put('v', 'k', `${round}`));
    await take(server.client, isSavepoint);
  }
}

describe('the last checkpoint that is known to restore', () => {
  test.each([
    ['verified', verify],
    ['restored', restore],
  ])('is the newest that was %s, and outlasts retention', async (_how, prove) => {
    const server = await serverWithStore({ retention: { keep: 2, maxAgeMs: undefined } });
    await takeMore(server, 2);
    await prove(server, '2');
    await prove(server, '1');
    await takeMore(server, 3);
    expect(await idsOf(server.client)).toEqual(['2', '4', '5']);
    await prove(server, '5');
    await takeMore(server, 1);
    expect(await idsOf(server.client)).toEqual(['5', '6']);
    await server.client.call('DeleteCheckpoint', { checkpoint: { store: 's', id: '5' } });
    expect(provenIn(server)).toBeUndefined();
  });

  test('gives way to the newest once it has outlived the history', async () => {
    const server = await serverWithStore({ retention: { keep: 1, maxAgeMs: undefined } });
    await takeMore(server, 1);
    await verify(server, '1');
    await takeMore(server, 2);
    expect(await idsOf(server.client)).toEqual(['1', '3']);
    server.clock.advance(86_400_000);
    const idsLater = () => {
      server.clock.advance(60_000);
      return idsOf(server.client);
    };
    await expect.poll(idsLater, { interval: 5, timeout: 20_000 }).toEqual(['3']);
    expect(provenIn(server)).toBe('3');
  });

  test('is the one that a claim has restored, until a file of it is found damaged', async () => {
    const server = await serverWithStore();
    await takeMore(server, 2);
    const other = await peerOf(server);
    await other.client.own({ claim: { store: 's', states: STATES } });
    expect(provenIn(server)).toBe('2');
    flipBit(fileOf(server.options.repository, '1'));
    expect(await reasonOf(verify(server, '1'))).toBe('CORRUPT_SNAPSHOT');
    expect(provenIn(server)).toBeUndefined();
  });

  test('is not recorded in a repository that cannot be written, which can still be verified', async () => {
    const server = await serverWithStore();
    await takeMore(server, 2);
    flipBit(fileOf(server.options.repository, '2'));
    server.repository.intercept = async (call) => (call === 'swap' ? outage() : undefined);
    expect(await verify(server, '1')).toEqual({ entries: '1' });
    expect(await reasonOf(verify(server, '2'))).toBe('CORRUPT_SNAPSHOT');
    expect(provenIn(server)).toBeUndefined();
  });
});

describe('damage that is found', () => {
  test.each([
    ['a verify', verify],
    ['a restore', restore],
  ])(
    'by %s makes the next checkpoint a base, on a server that has published none yet',
    async (_how, meet) => {
      const first = await serverWithStore();
      await takeMore(first, 2);
      await first.stop();
      const server = await peerOf(first);
      await server.client.call('Open', { store: 's', states: STATES });
      flipBit(fileOf(server.options.repository, '1'));
      expect(await reasonOf(meet(server, '2'))).toBe('CORRUPT_SNAPSHOT');
      await server.restart();
      expect(await idsOf(server.client)).toEqual(['1', '2', '3']);
      expect(await verify(server, '3')).toEqual({ entries: '1' });
      await server.client.execute('s', put('v', 'k', 'still held'));
    },
  );

  test('in the savepoint that a takeover would restore gets an idle store a new checkpoint', async () => {
    const server = await serverWithStore();
    await takeMore(server, 1, true);
    flipBit(fileOf(server.options.repository, '1'));
    expect(await reasonOf(verify(server, '1'))).toBe('CORRUPT_SNAPSHOT');
    await server.restart();
    expect(await verify(server, '')).toEqual({ entries: '1' });
  });
});

describe.each([
  ['a base', false, '1'],
  ['a delta', false, '2'],
  ['a savepoint', true, '2'],
])('in %s', (_what, isSavepoint, harmed) => {
  const states = [
    { name: 'v', value: {} },
    { name: 'm', map: {}, ttl: { ttlMs: 3_600_000 } },
    { name: 'l', list: {} },
  ];

  async function twoCheckpoints() {
    const server = await serverWithStore({ retention: { keep: 999, maxAgeMs: undefined } });
    await server.client.call('Open', { store: 's', states });
    for (const key of ['a', 'b']) {
      const at = { key: Buffer.from(key) };
      const value = Buffer.from('value');
      await server.client.execute(
        's',
        put('v', key, 'value'),
        { state: 'm', ...at, put: { mapKey: value, value } },
        { state: 'l', ...at, append: { values: [value, value] } },
      );
      await take(server.client, isSavepoint);
    }
    const root = server.options.repository;
    return { server, root, path: fileOf(root, harmed) };
  }

  test('every flipped bit fails a verify and a restore alike', async () => {
    const { server, path } = await twoCheckpoints();
    const draw = seededRandom(1);
    const { size } = statSync(path);
    for (const at of [0, 8, 11, 12, size - 1, ...Array.from({ length: 15 }, () => draw(size))]) {
      const bit = draw(8);
      flipBit(path, at, bit);
      const reasons = [await reasonOf(verify(server, '2')), await reasonOf(restore(server, '2'))];
      expect(reasons, `byte ${at}`).toEqual(['CORRUPT_SNAPSHOT', 'CORRUPT_SNAPSHOT']);
      flipBit(path, at, bit);
    }
    expect(await verify(server, '2')).toEqual({ entries: '8' });
  });

  test('wrong content under sound checksums fails a verify, or restores to a store that works', async () => {
    const { server, root, path } = await twoCheckpoints();
    const draw = seededRandom(2);
    const file = await unpack(path);
    const contents = file.blocks.filter(({ type }) => type !== BlockType.end).map(({ content }) => content);
    const outcomes = new Set<string>();
    for (let round = 0; round < 40; round++) {
      const content = contents[draw(contents.length)];
      const [at, mask] = [draw(content.length), 1 << draw(8)];
      content[at] ^= mask;
      await forge(root, path, file);
      content[at] ^= mask;
      const outcome = await reasonOf(verify(server, '2'));
      outcomes.add(outcome);
      if (outcome === 'CORRUPT_SNAPSHOT') continue;
      expect(outcome, `round ${round}`).toBe('no failure');
      await restore(server, '2');
      expect((await server.client.call('Verify', { store: 'copy' })).problems, `round ${round}`).toEqual([]);
      await storeContents(server.client, 'copy');
      await restore(server, '2', { positions: {} });
    }
    expect([...outcomes].sort()).toEqual(['CORRUPT_SNAPSHOT', 'no failure']);
  });
});

describe('the last writes before', () => {
  const drop = (server) => server.client.call('DropStore', { store: 's' });
  const replace = (server) =>
    server.client.call('RestoreCheckpoint', {
      target: { store: 's', replace: true },
      sources: [{ store: 's', id: '1' }],
    });
  const ways = [
    ['a drop', drop],
    ['a restore', replace],
  ];

  async function behind(options = {}) {
    const server = await serverWithStore(options);
    await takeMore(server, 1);
    await server.client.execute('s', put('v', 'k', 'last'));
    return server;
  }

  test.each(ways)('%s are in the history', async (_what, change) => {
    const server = await behind({ retention: { keep: 1, maxAgeMs: undefined } });
    await change(server);
    await restore(server, '2');
    expect(await valueAt(server.client, 'copy', 'v', 'k')).toBe('last');
  });

  test.each(ways)('%s do not hold it up if their checkpoint fails', async (_what, change) => {
    const server = await behind();
    const { epoch } = manifestIn(server.options.repository);
    server.repository.intercept = async (call, name) =>
      call === 'upload' && name.startsWith(`files/s/${epoch}-`) ? outage() : undefined;
    await change(server);
    expect(server.logs.map(({ msg }) => msg)).toContainEqual(expect.stringContaining('a last checkpoint'));
  });

  test('a drop that deletes the history are not uploaded', async () => {
    const server = await behind({ deleteOnDrop: true });
    await drop(server);
    expect(manifestIn(server.options.repository)).toMatchObject({ lastId: 1, checkpoints: [] });
  });
});
