import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { onTestFinished } from 'vitest';
import { testDirectory } from '../support/storage.js';

const NAMESPACE = ['--user', '--map-root-user', '--mount'];

export const canMount = spawnSync('unshare', [...NAMESPACE, 'true'], { cwd: tmpdir() }).status === 0;

/** A real file system of this size, which lives in a mount namespace of its own until the test ends. */
export async function smallDisk(sizeMib: number): Promise<string> {
  const directory = testDirectory();
  const script = `mount -t tmpfs -o size=${sizeMib}m,mode=700 tmpfs "$0" && echo mounted && exec cat`;
  const holder = spawn('unshare', [...NAMESPACE, 'sh', '-c', script, directory], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(holder, 'close');
  await Promise.race([
    once(holder.stdout, 'data'),
    exited.then(() => Promise.reject(new Error('mount failed'))),
  ]);
  onTestFinished(async () => {
    holder.stdin.end();
    await exited;
  });
  return `/proc/${holder.pid}/root${directory}`;
}
