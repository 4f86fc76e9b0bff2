import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { link } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { testDirectory } from '../../test/support/storage.js';
import { Downloads } from './downloads.js';
import { FileRepository } from './repository/file-repository.js';

vi.mock('node:fs/promises', { spy: true });

describe.each([
  { isLinked: true, sizeBytes: 1000 },
  { isLinked: true, sizeBytes: 1_500_000 },
  { isLinked: false, sizeBytes: 1_500_000 },
])('a download from a directory: %o', ({ isLinked, sizeBytes }) => {
  const content = randomBytes(sizeBytes);
  const file = { name: 'file', sizeBytes, crc32: crc32(content) };

  beforeEach(() => {
    vi.mocked(link).mockReset();
    if (!isLinked)
      vi.mocked(link).mockRejectedValue(Object.assign(new Error('other disk'), { code: 'EXDEV' }));
  });

  async function subject(stored: Buffer) {
    const root = testDirectory();
    const repository = new FileRepository(root);
    await repository.prepare();
    writeFileSync(join(root, 'source'), stored);
    await repository.upload('files/s/file', join(root, 'source'), new AbortController().signal);
    rmSync(join(root, 'source'));
    const downloads = new Downloads(repository, { checkScratch: () => {} }, 's', testDirectory());
    return { repository, downloads, storedAt: join(root, 'files/s/file') };
  }

  test('outlives the file in the repository', async () => {
    const { repository, downloads } = await subject(content);
    const [{ path }] = await downloads.fetch([file]);
    expect(statSync(path).nlink).toBe(isLinked ? 2 : 1);
    await repository.remove('files/s/file');
    expect(readFileSync(path).equals(content)).toBe(true);
  });

  test.each([
    ['other bytes', randomBytes(sizeBytes)],
    ['fewer bytes', content.subarray(1)],
  ])('refuses %s each time, and leaves them as they are', async (_, stored) => {
    const { downloads, storedAt } = await subject(stored);
    for (let tries = 0; tries < 2; tries++)
      await expect(downloads.fetch([file])).rejects.toMatchObject({
        reason: 'CORRUPT_SNAPSHOT',
        metadata: { file: 'files/s/file' },
      });
    expect(readFileSync(storedAt).equals(stored)).toBe(true);
  });
});
