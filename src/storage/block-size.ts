import { spawnSync } from 'node:child_process';
import { type StatsFs, statfsSync } from 'node:fs';

/**
 * Returns the unit in which `statfs` counts blocks. On Linux that is `frsize`, while `bsize` is only the best
 * size for a transfer: 256 times as large on Docker Desktop's bind mounts. Older Node releases do not report
 * `frsize`, so on those the `stat` program supplies it.
 */
export function blockBytesOf(path: string): number {
  const { bsize, frsize }: StatsFs & { frsize?: number } = statfsSync(path);
  if (frsize || process.platform !== 'linux') return frsize || bsize;
  const { stdout } = spawnSync('stat', ['-f', '-c', '%S', '--', path], {
    encoding: 'utf8',
    env: { ...process.env, PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
  });
  return Number(stdout) || bsize;
}
