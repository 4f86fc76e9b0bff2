import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { hasAtomicSwaps, type Repository } from '../../src/checkpoint/repository/repository.js';
import { PART_BYTES } from '../../src/checkpoint/repository/s3-upload.js';
import { bytes } from '../support/contents.js';
import { testDirectory } from '../support/storage.js';

export const NEVER = new AbortController().signal;

export function localFile(content: Buffer): string {
  const path = join(testDirectory(), 'file');
  writeFileSync(path, content);
  return path;
}

/** What every repository must do. `create` gives an empty one. */
export function repositoryContract(
  create: () => Promise<Repository>,
  { recreatesRemoved = false } = {},
): void {
  test('a swap needs the version that is there', async () => {
    const repository = await create();
    expect(await repository.read('heads/a.json')).toBeUndefined();
    expect(await repository.swap('heads/a.json', undefined, bytes('1'))).toBe(true);
    const first = await repository.read('heads/a.json');
    expect(await repository.swap('heads/a.json', undefined, bytes('2'))).toBe(false);
    expect(await repository.swap('heads/a.json', first.version, bytes('3'))).toBe(true);
    expect(await repository.swap('heads/a.json', first.version, bytes('4'))).toBe(false);
    expect((await repository.read('heads/a.json')).content.toString()).toBe('3');
    expect(await repository.list('heads')).toEqual(['a.json']);
  });

  test.skipIf(recreatesRemoved)('a swap does not bring back an object that was removed', async () => {
    const repository = await create();
    await repository.swap('heads/a.json', undefined, bytes('1'));
    const { version } = await repository.read('heads/a.json');
    await repository.remove('heads/a.json');
    for (const name of ['heads/a.json', 'heads/missing.json'])
      expect(await repository.swap(name, version, bytes('2'))).toBe(false);
    expect(await repository.list('heads')).toEqual([]);
  });

  test('of racing swaps one wins, and the test of that leaves nothing behind', async () => {
    const repository = await create();
    expect(await hasAtomicSwaps(repository)).toBe(true);
    expect(await repository.list('heads')).toEqual([]);
  });

  test('a file of several parts comes back whole', async () => {
    const repository = await create();
    const content = randomBytes(2 * PART_BYTES + 1);
    await repository.upload('files/s/big', localFile(content), NEVER);
    expect((await buffer(await repository.download('files/s/big'))).equals(content)).toBe(true);
    expect(await repository.download('files/s/missing')).toBeUndefined();
  });

  test('an empty file comes back empty, and an upload that was aborted before it began stores nothing', async () => {
    const repository = await create();
    await repository.upload('files/s/empty', localFile(bytes('')), NEVER);
    expect(await buffer(await repository.download('files/s/empty'))).toHaveLength(0);
    await expect(repository.upload('files/s/x', localFile(bytes('x')), AbortSignal.abort())).rejects.toThrow(
      'abort',
    );
    expect(await repository.list('files/s')).toEqual(['empty']);
  });

  test('a listing shows that an object was replaced by one of its size', async () => {
    const repository = await create();
    const stamp = async () => (await repository.listing('heads')).get('s.json').stamp;
    await repository.swap('heads/s.json', undefined, Buffer.from('1'));
    const before = await stamp();
    expect(await stamp()).toBe(before);
    await repository.swap('heads/s.json', (await repository.read('heads/s.json')).version, Buffer.from('2'));
    expect(await stamp()).not.toBe(before);
  });

  test('a folder lists its own files, and removing twice is no error', async () => {
    const repository = await create();
    for (const name of ['s/1', 's/2', 's2/3'])
      await repository.upload(`files/${name}`, localFile(bytes('x')), NEVER);
    await repository.remove('files/s/1');
    await repository.remove('files/s/1');
    await repository.abortUploads('files/s', () => true);
    expect(await repository.list('files/s')).toEqual(['2']);
    expect([...(await repository.listing('files/s'))]).toEqual([
      ['2', { sizeBytes: 1, stamp: expect.any(String) }],
    ]);
    expect(await repository.list('files')).toContain('s/2');
    expect(await repository.list('files/none')).toEqual([]);
  });
}
