// Each folder here was written by a server of that format version, and must never be changed: every later
// release opens it whole. All hold `v1/contents.jsonl`. A data directory, left by a kill, also has one entry that
// only the journal holds. Version 2 did not change snapshots, so it has none.
// `v1/chain` is a repository with a long chain of deltas, and the contents of three of its checkpoints.
// `v1/worker` is a store in mid-job, which the workers' conformance test goes on with.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { RUN } from '../../src/storage/runs/run-file.js';
import { DATA_FORMAT } from '../../src/store/builder/store-directory.js';
import { checkpointContents, take } from '../checkpoints/support.js';
import { put, snapshotContents, storeContents, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';

describe.each(readdirSync(import.meta.dirname).filter((name) => /^v\d+$/.test(name)))(
  'format %s',
  (version) => {
    const path = (name: string): string => join(import.meta.dirname, version, name);
    const lines = readFileSync(join(import.meta.dirname, 'v1', 'contents.jsonl'), 'utf8')
      .trimEnd()
      .split('\n')
      .sort();
    const expected = lines
      .map((line) => JSON.parse(line))
      .map((line) => (line.type === 'store' ? { ...line, name: undefined } : line));

    test.runIf(existsSync(path('snapshot.ebb')))('a snapshot reads and restores whole', async () => {
      const snapshot = readFileSync(path('snapshot.ebb'));
      expect(await snapshotContents(snapshot)).toEqual(expected);
      const { client } = await InProcessServer.start();
      await client.restore({ store: 't' }, snapshot);
      expect(await storeContents(client, 't')).toEqual(expected);
    });

    test('a checkpoint with a delta reads and restores whole', async () => {
      expect(await checkpointContents(path('repository'), '')).toEqual(expected);
      const repository = testDirectory();
      cpSync(path('repository'), repository, { recursive: true });
      const { client } = await InProcessServer.start({ repository });
      await client.call('Open', { store: 's' });
      expect(await storeContents(client, 's')).toEqual(expected);
      expect((await client.call('Verify', { store: 's' })).problems).toEqual([]);
    });

    test('a data directory opens whole', async () => {
      const server = await InProcessServer.start();
      await server.stop();
      cpSync(path('data'), server.dataDirectory, { recursive: true });
      await server.start();
      const { client } = server;
      expect((await client.call('Verify', { store: 's' })).problems).toEqual([]);
      expect(await valueAt(client, 's', 'value', 'journal')).toBe('only here');
      expect((await storeContents(client, 's')).filter(({ key }) => key !== 'journal')).toEqual(expected);
    });
  },
);

test('runs have the version of the data format, whose records they hold', () => {
  expect(RUN.version).toBe(DATA_FORMAT);
});

test('a chain of format 1 restores at any checkpoint, and can be continued', async () => {
  const fixture = join(import.meta.dirname, 'v1', 'chain');
  const contentsAt = (id: string) =>
    readFileSync(join(fixture, `${id}.jsonl`), 'utf8')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
  const repository = testDirectory();
  cpSync(join(fixture, 'repository'), repository, { recursive: true });
  const { client } = await InProcessServer.start({ repository, retention: { keep: 100 } });
  await client.call('Open', { store: 's' });
  const restored = await storeContents(client, 's');
  // A restore numbers the elements of an operator list anew.
  const unnumbered = (lines) => lines.filter(({ state }) => state !== 'offsets');
  expect(unnumbered(restored)).toEqual(unnumbered(contentsAt('12')));
  expect(restored).toHaveLength(contentsAt('12').length);

  for (const key of ['base', 'delta']) {
    await client.execute('s', put('value', key, 'x'));
    const { id, uploadedBytes, totalBytes } = await take(client);
    expect(uploadedBytes === totalBytes).toBe(key === 'base');
    expect(await checkpointContents(repository, id)).toEqual(await storeContents(client, 's'));
  }
  for (const id of ['4', '8', '12']) expect(await checkpointContents(repository, id)).toEqual(contentsAt(id));
});
