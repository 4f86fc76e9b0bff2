import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { contentOf, PART, testDirectory } from '../../../test/support/storage.js';
import { checkDataFile } from './data-file-check.js';
import { LmdbFile } from './lmdb-file.js';
import { META, NODE, PAGE, TREE, uint64 } from './lmdb-internals.js';

const PAGE_BYTES = 4096;

/**
 * A file with branches, big values and free pages. `contentAfter` replaces the file's bytes and, if they pass
 * the check, reads the file and writes to it.
 */
async function sample() {
  const directory = testDirectory();
  const path = join(directory, 'data.mdb');
  const file = new LmdbFile(directory, 'bulk');
  const writes = Array.from({ length: 600 }, (_, n) => [PART + n, Buffer.alloc(n % 200 ? 80 : 9000, 'v')]);
  await file.write(writes);
  await file.write(writes.slice(250, 300).map(([key]) => [key, null]));
  const content = contentOf(file);
  await file.close();
  const contentAfter = async (bytes) => {
    writeFileSync(path, bytes);
    const refusal = await checkDataFile(directory).catch((error) => error);
    if (refusal) return void expect(refusal).toMatchObject({ reason: 'CORRUPT_STORE' });
    const opened = new LmdbFile(directory, 'bulk');
    const found = contentOf(opened);
    await opened.write(writes);
    await opened.close();
    return found;
  };
  return { directory, path, sound: readFileSync(path), content, contentAfter };
}

test('a sound file passes, and a missing one does not', async () => {
  const { directory, path, sound, content, contentAfter } = await sample();
  expect(await contentAfter(sound)).toEqual(content);
  rmSync(path);
  await expect(checkDataFile(directory)).rejects.toMatchObject({ reason: 'CORRUPT_STORE' });
});

test('a file that is cut anywhere is refused', async () => {
  const { sound, contentAfter } = await sample();
  for (let length = 0; length < sound.length; length += length < PAGE_BYTES ? 128 : PAGE_BYTES / 2) {
    expect(await contentAfter(sound.subarray(0, length))).toBeUndefined();
  }
});

test('with any page overwritten, the file is refused or has all its keys', async () => {
  const { sound, content, contentAfter } = await sample();
  const random = seededRandom(1);
  const noise = Buffer.from(Array.from({ length: PAGE_BYTES }, () => random(256)));
  for (let at = 0; at < sound.length; at += PAGE_BYTES) {
    for (const [filler, keptBytes] of [
      [0, 0],
      [noise, 0],
      [noise, 24],
    ]) {
      const found = await contentAfter(Buffer.from(sound).fill(filler, at + keptBytes, at + PAGE_BYTES));
      if (found) expect(Object.keys(found).join()).toBe(Object.keys(content).join());
    }
  }
});

test.each([
  [
    'names a page beyond 2^53',
    (bytes, keyAt) => bytes.fill(0, keyAt + 16, keyAt + 23).fill(0x40, keyAt + 23, keyAt + 24),
  ],
  ['belongs to commit 0', (bytes, keyAt) => bytes.fill(0, keyAt, keyAt + 8)],
])('a list of free pages that %s is refused', async (_what, damage) => {
  const { sound, contentAfter } = await sample();
  const metaAt = uint64(sound, META.commit) > uint64(sound, PAGE_BYTES + META.commit) ? 0 : PAGE_BYTES;
  const pointersAt = PAGE_BYTES * uint64(sound, metaAt + META.freeTree + TREE.root) + PAGE.headerBytes;
  const firstKeyAt = pointersAt + sound.readUInt16LE(pointersAt) + NODE.headerBytes;
  expect(await contentAfter(damage(sound, firstKeyAt))).toBeUndefined();
});
