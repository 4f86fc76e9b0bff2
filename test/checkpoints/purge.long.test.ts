import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandsFor } from '../cli/support.js';
import { bytes, put, reasonOf, storeContents } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { fileOf, unpack } from './damage.js';
import {
  checkpointContents,
  filesIn,
  idsOf,
  manifestIn,
  outage,
  peerOf,
  serverWithStore,
  take,
} from './support.js';

const states = [
  { name: 'v', value: {} },
  { name: 'l', list: {}, ttl: { ttlMs: 3_600_000 } },
  { name: 'brief', value: {}, ttl: { ttlMs: 1, cleanup: { disableBackground: true } } },
];
const purge = (server, store = 's') => server.client.call('PurgeCheckpoints', { store });

/** A stored key is padded in groups of bytes, so only a short text is sure to lie in one piece. */
async function filesWith(root: string, text: string): Promise<string[]> {
  const found = [];
  for (const name of filesIn(root)) {
    const { blocks } = await unpack(join(root, 'files', 's', name));
    if (blocks.some(({ content }) => content.includes(text))) found.push(name);
  }
  return found;
}

test.each([false, true])('a purge leaves no byte of erased or expired keys (owner: %s)', async (hasOwner) => {
  const root = testDirectory();
  const server = await InProcessServer.start({ repository: root });
  const { client } = server;
  await client.call('Open', { store: 's', states });
  const owner = hasOwner && (await client.own({ claim: { store: 's', states } }));
  const run = (...operations) =>
    owner ? owner.run(...operations, { commit: {} }) : client.execute('s', ...operations);
  const key = bytes('secret1');
  const append = { state: 'l', key, append: { values: Array(1000).fill(bytes('element')) } };
  await run(
    put('v', 'kept', 'x'),
    put('v', `${key}`, 'x'),
    put('brief', 'secret2', 'x'),
    append,
    append,
    append,
  );
  await take(client);
  await client.call('VerifyCheckpoint', { checkpoint: { store: 's', id: '1' } });
  server.clock.advance(2);
  await run({ key, eraseKey: {} });
  expect(await filesWith(root, 'secret1')).toHaveLength(1);

  expect(await purge(server)).toMatchObject({ ids: ['1'], savepointIds: [] });
  expect(await filesWith(root, 'secret')).toEqual([]);
  expect(await filesWith(root, 'element')).toEqual([]);
  expect(await filesWith(root, 'kept')).toHaveLength(1);
  expect(manifestIn(root).provenId).toBeUndefined();
  await run(put('v', 'later', 'x'));
  expect(await checkpointContents(root, (await take(client)).id)).toEqual(await storeContents(client, 's'));
});

test('a purge fails while a file cannot be removed, and the next one removes it', async () => {
  const server = await serverWithStore();
  const root = server.options.repository;
  await server.client.execute('s', put('v', 'secret', 'x'));
  await take(server.client);
  await server.client.execute('s', { key: bytes('secret'), eraseKey: {} });
  server.repository.intercept = async (call) => (call === 'remove' ? outage() : undefined);
  expect(await reasonOf(purge(server))).toBe('REPOSITORY_UNAVAILABLE');
  expect(await filesWith(root, 'secret')).toHaveLength(1);
  server.repository.intercept = async () => {};
  await purge(server);
  expect(await filesWith(root, 'secret')).toEqual([]);
});

test('any server purges a dropped store, and none a store that another holds', async () => {
  const server = await serverWithStore();
  const root = server.options.repository;
  const other = await peerOf(server);
  await server.client.execute('s', put('v', 'secret', 'x'));
  await take(server.client);
  expect(await reasonOf(purge(other))).toBe('STORE_NOT_FOUND');
  expect(await reasonOf(purge(other, 'unknown'))).toBe('STORE_NOT_FOUND');
  await server.client.call('DropStore', { store: 's' });
  copyFileSync(fileOf(root, '1'), join(root, 'files', 's', `1-${crypto.randomUUID()}.run`));
  expect((await purge(other)).ids).toEqual(['1']);
  expect(filesIn(root)).toEqual([]);
});

test('a copy that has moved away purges nothing', async () => {
  const server = await serverWithStore();
  await take(server.client);
  await (await peerOf(server)).client.own({ claim: { store: 's' } });
  expect(await reasonOf(purge(server))).toBe('FENCED');
  expect(await idsOf(server.client)).toEqual(['1']);
});

test('the command purges held and dropped stores, and names the savepoints and the stores that it left', async () => {
  const server = await serverWithStore();
  const other = await peerOf(server);
  for (const [{ client }, store] of [
    [server, 'dropped'],
    [other, 'elsewhere'],
    [server, 's'],
  ]) {
    await client.call('Open', { store });
    await take(client, false, store);
  }
  await take(server.client, true);
  await server.client.call('DropStore', { store: 'dropped' });
  const { run, json } = commandsFor(server);
  const { stdout, stderr } = await run('checkpoints', 'purge', '--all');
  expect(stdout).toMatch(
    /^Purged dropped: deleted 1 checkpoint of .*B\.\nPurged s: .* erased keys: s@2\.\n$/,
  );
  expect(stderr).toContain('does not hold them: elsewhere');
  expect(await json('checkpoints', 'purge', 's')).toMatchObject({
    store: 's',
    ids: ['3'],
    savepointIds: ['2'],
  });
  expect(await idsOf(server.client, '')).toEqual(['1', '2', '4']);
});
