// The files that commands read and write. `-` is standard input or output.
import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, rmSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { makeDirectoryDurably, renameDurably, syncPath } from '../base/durable-files.js';
import { quote } from '../base/errors.js';
import { KIB } from '../base/limits.js';
import { CommandFailure, ExitCode, usageError } from './failure.js';
import { withProgress } from './progress.js';

const CHUNK_BYTES = 256 * KIB;
const INTERRUPTS = ['SIGINT', 'SIGTERM'] as const;

/** Returns the files' bytes, one file after another. Throws for a missing file before any is read. */
export async function readAll(
  label: string | undefined,
  paths: readonly string[],
): Promise<AsyncIterable<Buffer>> {
  const sizes = await Promise.all(paths.map(sizeOf));
  const totalBytes = sizes.reduce((sum, size) => sum + size, 0);
  async function* chunks(): AsyncGenerator<Buffer, void> {
    for (const path of paths)
      yield* path === '-' ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
  }
  // A bar would draw over what is being typed.
  const isTyped = paths.includes('-') && process.stdin.isTTY;
  return label && !isTyped ? withProgress(label, totalBytes || undefined, chunks()) : chunks();
}

/**
 * Parses the name of a file to write. /dev/stdout and /dev/fd/1 become `-`: they are symlinks, which a new file must
 * not replace.
 */
export function outputPath(text: string): string {
  return text === '/dev/stdout' || text === '/dev/fd/1' ? '-' : text;
}

/**
 * Writes a file atomically, and returns its size. Standard output, a device or a pipe is written directly, and
 * returns 0.
 */
export async function writeWhole(path: string, chunks: AsyncIterable<Buffer | string>): Promise<number> {
  const existing = path === '-' ? undefined : await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw usageError(`${quote(path)} is a directory. Name a file.`);
  // A device or a pipe must not be replaced by a file.
  if (path === '-' || (existing && !existing.isFile())) {
    await pipeline(chunks, path === '-' ? process.stdout : createWriteStream(path), { end: path !== '-' });
    return 0;
  }
  await checkDirectoryOf(path);
  const temporary = `${path}.${randomUUID()}.partial`;
  const forget = removeIfInterrupted(temporary);
  try {
    const file = createWriteStream(temporary, { mode: 0o600 });
    await pipeline(chunks, file);
    await syncPath(temporary);
    await renameDurably(temporary, path);
    return file.bytesWritten;
  } finally {
    await rm(temporary, { force: true });
    forget();
  }
}

/**
 * Removes `path` on SIGINT, SIGTERM or `process.exit`, which run no `finally` block. Returns a function that cancels
 * this: call it once the path is gone.
 */
export function removeIfInterrupted(path: string): () => void {
  const remove = (): void => rmSync(path, { recursive: true, force: true });
  const forget = (): void => {
    process.off('exit', remove);
    for (const signal of INTERRUPTS) process.off(signal, onSignal);
  };
  const onSignal = (signal: NodeJS.Signals): void => {
    remove();
    forget();
    // Raise the signal again after the other listeners have run, so that the process ends by it, as its shell
    // expects.
    process.nextTick(() => process.kill(process.pid, signal));
  };
  process.on('exit', remove);
  for (const signal of INTERRUPTS) process.on(signal, onSignal);
  return forget;
}

export async function checkDirectoryOf(path: string): Promise<void> {
  const found = await stat(dirname(path)).catch(() => undefined);
  if (!found?.isDirectory())
    throw new CommandFailure(`There is no directory ${quote(dirname(path))}.`, ExitCode.notFound);
}

/** Creates the directory unless it exists. Its parent must exist. */
export async function makeOutputDirectory(path: string): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isDirectory()) throw usageError(`${quote(path)} is a file. Name a directory.`);
  await checkDirectoryOf(path);
  if (!existing) await makeDirectoryDurably(path);
}

export function checkNotTerminal(path: string, what = 'A snapshot'): void {
  if (path === '-' && process.stdout.isTTY)
    throw usageError(`${what} is not fit for a terminal. Send it to a file or a pipe.`);
}

/** Returns a file's size, or NaN for standard input, a pipe or a device. */
async function sizeOf(path: string): Promise<number> {
  if (path === '-') return Number.NaN;
  const found = await stat(path).catch(() => undefined);
  if (!found || found.isDirectory())
    throw new CommandFailure(`There is no file ${quote(path)}.`, ExitCode.notFound);
  return found.isFile() ? found.size : Number.NaN;
}
