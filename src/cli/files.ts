// The files that commands read and write. `-` is standard input or output.
import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { PRIVATE_FILE, renameDurably, syncPath } from '../base/durable-files.js';
import { quote } from '../base/errors.js';
import { KIB } from '../base/limits.js';
import { CommandFailure, ExitCode, usageError } from './failure.js';
import { withProgress } from './progress.js';

const CHUNK_BYTES = 256 * KIB;

/** The files' bytes, one after another. A missing one is found before any is read. */
export async function readAll(label: string, paths: readonly string[]): Promise<AsyncIterable<Buffer>> {
  const sizes = await Promise.all(paths.map(sizeOf));
  const totalBytes = sizes.reduce((sum, size) => sum + size, 0);
  async function* chunks(): AsyncGenerator<Buffer, void> {
    for (const path of paths)
      yield* path === '-' ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
  }
  return withProgress(label, totalBytes || undefined, chunks());
}

/** The file appears whole or not at all. Gives its size. */
export async function writeWhole(path: string, chunks: AsyncIterable<Buffer | string>): Promise<number> {
  const existing = path === '-' ? undefined : await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw usageError(`${quote(path)} is a directory. Name a file.`);
  // A device or a pipe must not be replaced by a file.
  if (path === '-' || (existing && !existing.isFile())) {
    await pipeline(chunks, path === '-' ? process.stdout : createWriteStream(path), { end: path !== '-' });
    return 0;
  }
  const draft = `${path}.${randomUUID()}.partial`;
  try {
    const file = createWriteStream(draft, { mode: PRIVATE_FILE });
    await pipeline(chunks, file);
    await syncPath(draft);
    await renameDurably(draft, path);
    return file.bytesWritten;
  } finally {
    await rm(draft, { force: true });
  }
}

export function checkNotTerminal(path: string): void {
  if (path === '-' && process.stdout.isTTY)
    throw usageError('A snapshot is binary. Name a file, or pipe it on.');
}

/** NaN where it cannot be known. */
async function sizeOf(path: string): Promise<number> {
  if (path === '-') return Number.NaN;
  const found = await stat(path).catch(() => undefined);
  if (!found || found.isDirectory())
    throw new CommandFailure(`There is no file ${quote(path)}.`, ExitCode.notFound);
  return found.isFile() ? found.size : Number.NaN;
}
