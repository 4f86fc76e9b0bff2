import { chmodSync, chownSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { testDirectory } from '../../../test/support/storage.js';
import { copyToNewFile } from './copy-file.js';

vi.mock('node:fs/promises', { spy: true });

const NEVER = new AbortController().signal;

function paths(): { source: string; folder: string; target: string } {
  const directory = testDirectory();
  const [source, folder] = [join(directory, 'source'), join(directory, 'folder')];
  writeFileSync(source, 'content');
  mkdirSync(folder);
  return { source, folder, target: join(folder, 'target') };
}

test('a file that exists is not overwritten', async () => {
  const { source, target } = paths();
  writeFileSync(target, 'earlier');
  await expect(copyToNewFile(source, target, NEVER)).rejects.toThrow('EEXIST');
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

test.runIf(process.getuid?.() === 0)('the copy has the group that its directory hands down', async () => {
  const { source, folder, target } = paths();
  chownSync(folder, -1, 123);
  chmodSync(folder, 0o2770);
  await copyToNewFile(source, target, NEVER);
  expect(statSync(target).gid).toBe(123);
});
