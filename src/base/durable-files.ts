import { mkdir, open, rename } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';

/**
 * Modes that give other users no access. The server's umask removes the group's access too, unless it runs with
 * --shared-group.
 */
export const PRIVATE_FILE = 0o660;
export const PRIVATE_DIRECTORY = 0o770;

/** Syncs a file or a directory. A new, renamed or removed name survives a power cut only after its directory's sync. */
export async function syncPath(path: string): Promise<void> {
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export async function makeDirectoryDurably(path: string): Promise<void> {
  const deepest = resolve(path);
  const firstCreated = await mkdir(deepest, { recursive: true, mode: PRIVATE_DIRECTORY });
  if (firstCreated === undefined) return;
  for (let created = deepest; created !== dirname(firstCreated); created = dirname(created)) {
    await syncPath(dirname(created));
  }
}

export async function renameDurably(from: string, to: string): Promise<void> {
  await rename(from, to);
  for (const directory of new Set([dirname(to), dirname(from)])) await syncPath(directory);
}

/** Replaces the file atomically: after a crash it has either its old content or all of the new. */
export async function writeFileDurably(path: string, content: string): Promise<void> {
  const temporary = `${path}.draft`;
  const file = await open(temporary, 'w', PRIVATE_FILE);
  try {
    await file.writeFile(content);
    await file.sync();
  } finally {
    await file.close();
  }
  await renameDurably(temporary, path);
}
