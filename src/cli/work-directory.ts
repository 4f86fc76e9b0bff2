import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { removeIfInterrupted } from './files.js';

/**
 * Calls `work` with a new directory, and removes it afterwards. It lies beside the output file if there is one, since
 * that needs about as much room, and the usual temporary directory may be in memory.
 */
export async function withWorkDirectory<T>(
  command: string,
  output: string,
  work: (directory: string) => Promise<T>,
): Promise<T> {
  const directory = await mkdtemp(join(output === '-' ? tmpdir() : dirname(output), `.ebbstore-${command}-`));
  const forget = removeIfInterrupted(directory);
  try {
    return await work(directory);
  } finally {
    await rm(directory, { recursive: true, force: true });
    forget();
  }
}
