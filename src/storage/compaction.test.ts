import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { seededRandom } from '../../test/support/seeded-random.js';
import { changesOf, contentOf, emptyStore, testDirectory, testEngine } from '../../test/support/storage.js';
import { shuttingDown } from '../base/errors.js';
import { LmdbFile } from './lmdb/lmdb-file.js';

afterEach(() => vi.restoreAllMocks());

const KEYS = 3000;
const padded = (text) => text.padEnd(1500, '.');

/** A store that takes several slices to copy. Two thirds of its keys have been deleted. */
async function wastefulStore() {
  const directory = await emptyStore();
  const engine = await testEngine(directory);
  const content = {};
  const change = (changes) => {
    engine.commit(changesOf(changes));
    for (const [name, text] of Object.entries(changes)) {
      if (text === null) delete content[name];
      else content[name] = text;
    }
  };
  const names = Array.from({ length: KEYS }, (_, index) => `${index}`);
  change(Object.fromEntries(names.map((name) => [name, padded(name)])));
  await engine.flush();
  change(Object.fromEntries(names.slice(KEYS / 3).map((name) => [name, null])));
  await engine.flush();
  return { directory, engine, content, change, scratch: join(testDirectory(), 'copy') };
}

test.each([1, 2, 3])('what is written and flushed during a compaction is kept (seed %i)', async (seed) => {
  const random = seededRandom(seed);
  const { directory, engine, content, change, scratch } = await wastefulStore();
  const before = statSync(join(directory, 'data.mdb')).size;
  let isDone = false;
  let flushes = 0;
  const compaction = engine.compact(scratch, () => {}).finally(() => (isDone = true));
  for (; !isDone; flushes++) {
    for (let count = 0; count < 20; count++) change({ [random(KEYS)]: random(2) ? `${flushes}` : null });
    await engine.flush();
  }
  await compaction;
  expect(flushes).toBeGreaterThan(1);
  expect(contentOf(engine)).toEqual(content);
  expect(statSync(join(directory, 'data.mdb')).size).toBeLessThan(before / 2);
  await engine.close(shuttingDown());
  expect(contentOf(await testEngine(directory))).toEqual(content);
});

test('a view outlives the file that it pins, and ends with the engine', async () => {
  const { engine, content, change, scratch } = await wastefulStore();
  const [released, kept] = [await engine.pin(), await engine.pin()];
  const pinned = { ...content };
  change({ 1: 'later' });
  for (let round = 0; round < 2; round++) await engine.compact(scratch, () => {});
  released.release();
  expect([contentOf(kept), contentOf(engine)]).toEqual([pinned, content]);
  await engine.close(shuttingDown());
  expect(() => contentOf(kept)).toThrow(expect.objectContaining({ reason: 'SHUTTING_DOWN' }));
});

test('closing ends a compaction, and leaves nothing of it', async () => {
  const { directory, engine, content, scratch } = await wastefulStore();
  let closed: Promise<void> | undefined;
  const compaction = engine.compact(scratch, () => (closed ??= engine.close(shuttingDown())));
  await expect(compaction).rejects.toMatchObject({ reason: 'SHUTTING_DOWN' });
  await closed;
  expect([existsSync(scratch), readdirSync(directory).sort()]).toEqual([false, ['data.mdb', 'lock.mdb']]);
  expect(contentOf(await testEngine(directory))).toEqual(content);
});

test('a copy that misses a flush is given up, and the store goes on', async () => {
  const { engine, content, change, scratch } = await wastefulStore();
  const { write } = LmdbFile.prototype;
  vi.spyOn(LmdbFile.prototype, 'write').mockImplementation(function (writes, share) {
    return share && this.directory === scratch
      ? Promise.reject(new Error('EIO'))
      : write.call(this, writes, share);
  });
  const compaction = engine.compact(scratch, () => {
    change({ 0: 'during' });
    engine.freeze();
  });
  await expect(compaction).rejects.toThrow('EIO');
  await engine.flush();
  expect(contentOf(engine)).toEqual(content);
});
