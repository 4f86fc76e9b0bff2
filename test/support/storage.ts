import { rmSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { shuttingDown } from '../../src/base/errors.js';
import { Engine } from '../../src/storage/engine.js';
import { type Reader, withPrefix } from '../../src/storage/key-value.js';
import { LmdbFile } from '../../src/storage/lmdb/lmdb-file.js';
import { Transaction } from '../../src/storage/memtable/write-batch.js';
import type { Journal } from '../../src/storage/wal/write-ahead-log.js';
import { BufferPool } from '../../src/storage/write-buffer-manager.js';
import { temporaryDirectory } from './server.js';

/** A whole partition's prefix. */
export const PART = 'part-a';

/** Removed when the test ends. */
export function testDirectory(): string {
  const directory = temporaryDirectory();
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function testFile(directory = testDirectory(), mode?: 'bulk'): LmdbFile {
  const file = new LmdbFile(directory, mode);
  onTestFinished(() => file.close());
  return file;
}

/** A directory with an empty data file. */
export async function emptyStore(): Promise<string> {
  const directory = testDirectory();
  await new LmdbFile(directory).close();
  return directory;
}

export async function testEngine(directory?: string, pool = new BufferPool()): Promise<Engine> {
  const engine = await Engine.open(directory ?? (await emptyStore()), pool);
  onTestFinished(() => engine.close(shuttingDown()));
  return engine;
}

export function changesOf(changes: Record<string, string | null>): Transaction {
  return Transaction.of(writesOf(changes));
}

export function appendTo(journal: Journal, writes): void {
  const { table, places } = Transaction.of(writes);
  for (const place of places) journal.append(table, place, table.valueAt(place));
}

/** Writes within PART, from names and texts. */
export function writesOf(changes: Record<string, string | null>) {
  return Object.entries(changes).map(([name, text]) => [
    PART + name,
    text === null ? null : Buffer.from(text),
  ]);
}

export function contentOf(reader: Reader): Record<string, string> {
  const pairs = [...reader.range(withPrefix(PART))];
  return Object.fromEntries(pairs.map(([key, value]) => [key.slice(PART.length), value.toString()]));
}
