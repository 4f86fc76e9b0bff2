import { chmodSync, chownSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { copyFile, link } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { testDirectory } from '../../../test/support/storage.js';
import { copyToNewFile, linkOrCopy } from './copy-file.js';

vi.mock('node:fs/promises', { spy: true });

const NEVER = new AbortController().signal;

function paths(): { source: string; folder: string; target: string } {
  const directory = testDirectory();
  const [source, folder] = [join(directory, 'source'), join(directory, 'folder')];
  writeFileSync(source, 'content');
  mkdirSync(folder);
  return { source, folder, target: join(folder, 'target') };
}

test.each([copyToNewFile, linkOrCopy])('%o does not overwrite a file', async (place) => {
  const { source, target } = paths();
  writeFileSync(target, 'earlier');
  await expect(place(source, target, NEVER)).rejects.toThrow('EEXIST');
  expect(readFileSync(target, 'utf8')).toBe('earlier');
});

test("a volume that refuses the kernel's copy gets an ordinary one", async () => {
  const { source, target } = paths();
  vi.mocked(copyFile).mockRejectedValueOnce(Object.assign(new Error('not permitted'), { code: 'EPERM' }));
  await copyToNewFile(source, target, NEVER);
  expect(readFileSync(target, 'utf8')).toBe('content');
});

test('an abort does not wait for the kernel', async () => {
  const { source, target } = paths();
  const stop = new AbortController();
  vi.mocked(copyFile).mockImplementationOnce(() => new Promise(() => stop.abort()));
  await expect(copyToNewFile(source, target, stop.signal)).rejects.toThrow('aborted');
});

test('a file is linked within one file system, and copied to another', async () => {
  const { source, target } = paths();
  await linkOrCopy(source, target, NEVER);
  expect(statSync(target).ino).toBe(statSync(source).ino);
  vi.mocked(link).mockRejectedValueOnce(Object.assign(new Error('another device'), { code: 'EXDEV' }));
  await linkOrCopy(source, `${target}-2`, NEVER);
  expect([readFileSync(`${target}-2`, 'utf8'), statSync(`${target}-2`).nlink]).toEqual(['content', 1]);
});

test.runIf(process.getuid?.() === 0).each([copyToNewFile, linkOrCopy])(
  '%o gives the file the group that its directory hands down',
  async (place) => {
    const { source, folder, target } = paths();
    chownSync(folder, -1, 123);
    chmodSync(folder, 0o2770);
    await place(source, target, NEVER);
    expect(statSync(target).gid).toBe(123);
  },
);
