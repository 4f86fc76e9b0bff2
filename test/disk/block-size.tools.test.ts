import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Fixture } from '../server/fixture.js';
import { testDirectory } from '../support/storage.js';
import { canMount, smallDisk } from './small-disk.js';

/** Makes every file system report a transfer size of 1 MiB, as Docker Desktop's bind mounts do. */
const LARGE_TRANSFERS = `
  #define _GNU_SOURCE
  #include <dlfcn.h>
  #include <sys/statfs.h>
  #include <sys/statvfs.h>
  #define WRAP(name) int name(const char *path, struct name *found) { \\
    int result = ((int (*)(const char *, struct name *)) dlsym(RTLD_NEXT, #name))(path, found); \\
    found->f_bsize = 1 << 20; \\
    return result; \\
  }
  WRAP(statfs) WRAP(statfs64) WRAP(statvfs) WRAP(statvfs64)`;

test.runIf(canMount)('free space is right where blocks are smaller than transfers', async () => {
  const env = { LD_PRELOAD: join(testDirectory(), 'large-transfers.so') };
  execFileSync('gcc', ['-shared', '-fPIC', '-xc', '-', '-o', env.LD_PRELOAD], { input: LARGE_TRANSFERS });
  const seen = execFileSync(process.execPath, ['-p', 'fs.statfsSync(".").bsize'], { env, encoding: 'utf8' });
  expect(Number(seen)).toBe(1 << 20);

  const { client } = await Fixture.forTest({
    directory: await smallDisk(64),
    listen: ['127.0.0.1:0'],
    args: ['--min-free-mib', '100'],
    env,
  });
  await expect(client.call('Open', { store: 's' })).rejects.toMatchObject({
    reason: 'DISK_FULL',
    details: expect.stringContaining(': 63 MiB are free'),
  });
});
