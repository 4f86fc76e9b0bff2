import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Deferred } from '../../src/base/concurrency/deferred.js';
import { bytes, put, storeContents, valueAt } from '../support/contents.js';
import {
  checkpointContents,
  filesIn,
  listedIn,
  manifestIn,
  mergesOf,
  peerOf,
  serverWithStore,
  take,
} from './support.js';

const BLOB_BYTES = 600_000;
const blob = (key: string) => ({ state: 'v', key: bytes(key), put: { value: randomBytes(BLOB_BYTES) } });
const chainOf = ({ options }) => manifestIn(options.repository).checkpoints.at(-1).files;

/** A server whose store has these blobs in its base. */
async function serverWithBlobs(keys: string[]) {
  const server = await serverWithStore();
  await server.client.execute('s', ...keys.map(blob));
  await server.host.registry.serving('s').engine.changes.resumeFrom(undefined);
  await take(server.client);
  return server;
}

async function change({ client }, key: string) {
  await client.execute('s', blob(key));
  return take(client);
}

test('deltas of the same key are merged without the base, and a base follows only when it pays', async () => {
  const server = await serverWithBlobs(['a', 'b', 'c']);
  const [base] = chainOf(server);
  const round = async (key: string) => {
    const { id, uploadedBytes } = await change(server, key);
    await mergesOf(server.host);
    expect(Number(uploadedBytes)).toBeLessThan(1.01 * BLOB_BYTES);
    const listed = (await server.client.call('ListCheckpoints', { store: 's' })).checkpoints.at(-1);
    expect(listed).toMatchObject({ id, uploadedBytes });
    expect(filesIn(server.options.repository)).toEqual(listedIn(server.options.repository));
  };
  for (const key of 'aaaaa') await round(key);
  expect(chainOf(server)).toEqual([base, expect.anything()]);
  for (const key of 'bcbc') await round(key);
  expect(chainOf(server)).toEqual([expect.objectContaining({ staleRecords: 0 })]);
  expect(await checkpointContents(server.options.repository, '')).toEqual(
    await storeContents(server.client, 's'),
  );
});

test('after a base that paid, the next is made without asking, until one has not paid', async () => {
  const server = await serverWithBlobs(['a', 'b', 'c']);
  /** Changes the keys in turn until a merge has run, and returns the number of files then. */
  const filesAfterMerge = async (keys: string) => {
    for (let round = 0; ; round++) {
      const before = chainOf(server).length;
      await change(server, keys[round % keys.length]);
      await mergesOf(server.host);
      if (chainOf(server).length <= before) return chainOf(server).length;
    }
  };
  const counts = [];
  for (const keys of ['abc', 'abc', 'a', 'a', 'a']) counts.push(await filesAfterMerge(keys));
  expect(counts).toEqual([1, 1, 1, 2, 2]);
  expect(await checkpointContents(server.options.repository, '')).toEqual(
    await storeContents(server.client, 's'),
  );
});

test('once most entries are removed, the base is taken without them', async () => {
  const server = await serverWithBlobs([...'abcd']);
  await server.client.execute('s', ...[...'abcd'].map((key) => ({ state: 'v', key: bytes(key), clear: {} })));
  await take(server.client);
  await mergesOf(server.host);
  expect(chainOf(server)).toHaveLength(1);
  expect(chainOf(server)[0].sizeBytes).toBeLessThan(1000);
});

/** Holds the next download, which is a merge's or a reader's, until `go` is resolved. */
function holdNextDownload({ repository }) {
  const [reached, go] = [new Deferred(), new Deferred()];
  repository.intercept = async (call, _name, when) => {
    if (call !== 'download' || when !== 'before') return;
    reached.resolve();
    await go.promise;
  };
  return { reached: reached.promise, go };
}

test('checkpoints go on while a merge is under way, and get its file', async () => {
  const server = await serverWithBlobs(['a']);
  const { reached, go } = holdNextDownload(server);
  for (const key of 'aa') await change(server, key);
  await reached;
  await server.client.execute('s', put('v', 'meanwhile', 'x'));
  await take(server.client);
  expect(chainOf(server)).toHaveLength(4);
  go.resolve();
  await mergesOf(server.host);
  expect(chainOf(server)).toHaveLength(2);
  expect(await checkpointContents(server.options.repository, '')).toEqual(
    await storeContents(server.client, 's'),
  );
});

test('a restore goes on when a merge replaces the files under it', async () => {
  const server = await serverWithBlobs(['a']);
  const peer = await peerOf(server);
  const merging = holdNextDownload(server);
  for (const key of 'aa') await change(server, key);
  const reading = holdNextDownload(peer);
  const restoring = peer.client.call('RestoreCheckpoint', {
    target: { store: 't' },
    sources: [{ store: 's' }],
  });
  await reading.reached;
  const before = chainOf(server);
  merging.go.resolve();
  await mergesOf(server.host);
  expect(filesIn(server.options.repository)).not.toContain(before.at(-1).name);
  reading.go.resolve();
  await restoring;
  expect(await storeContents(peer.client, 't')).toEqual(await storeContents(server.client, 's'));
});

test('a merge that finds damage makes the next checkpoint a base, even if nothing changes', async () => {
  const server = await serverWithBlobs(['a']);
  await change(server, 'a');
  const path = join(server.options.repository, 'files', 's', chainOf(server)[0].name);
  writeFileSync(path, readFileSync(path).reverse());
  await server.client.execute('s', put('v', 'k', 'kept'));
  await change(server, 'a');
  await mergesOf(server.host);
  expect(server.logs.map(({ msg }) => msg)).toContain('A checkpoint is damaged. Taking a new base');
  await server.stop();
  expect(chainOf(server)).toHaveLength(1);
  const { client } = await peerOf(server);
  await client.call('Open', { store: 's' });
  expect(await valueAt(client, 's', 'v', 'k')).toBe('kept');
});
