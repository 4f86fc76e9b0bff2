import { rmSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { Pacer } from '../../src/base/concurrency/pacer.js';
import { shuttingDown } from '../../src/base/errors.js';
import { Engine } from '../../src/storage/engine.js';
import { type Reader, withPrefix } from '../../src/storage/key-value.js';
import { LmdbFile } from '../../src/storage/lmdb/lmdb-file.js';
import { WriteBatch } from '../../src/storage/memtable/write-batch.js';
import type { WriteAheadLog } from '../../src/storage/wal/write-ahead-log.js';
import { WriteBufferManager } from '../../src/storage/write-buffer-manager.js';
import { temporaryDirectory } from './server.js';

/** A whole table prefix. */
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

/** On real time, since a job that rests on a manual clock would wait until the test moves it. */
export function testPacer(): Pacer {
  return new Pacer(systemClock);
}

export function testWriteBuffers(memoryBytes?: number): WriteBufferManager {
  return new WriteBufferManager(testPacer(), memoryBytes);
}

export async function testEngine(directory?: string, writeBuffers = testWriteBuffers()): Promise<Engine> {
  const engine = await Engine.open(directory ?? (await emptyStore()), writeBuffers);
  onTestFinished(() => engine.close(shuttingDown()));
  return engine;
}

export function changesOf(changes: Record<string, string | null>): WriteBatch {
  return WriteBatch.of(writesOf(changes));
}

export function appendTo(journal: WriteAheadLog, writes): void {
  const { table, offsets } = WriteBatch.of(writes);
  journal.append(table, offsets);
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
