// The file that lists a change log's cuts and runs, so that they outlive a restart.
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { makeDirectoryDurably, writeFileDurably } from '../../base/durable-files.js';
import { checkedJson, withChecksum } from '../checksummed-json.js';
import type { JournalPosition } from '../wal/wal-format.js';
import type { Run } from './run-file.js';

export const SPANS_FILE = 'spans.json';

export interface LoggedRun extends Run {
  /** It holds the journal from the end of the run before it up to here. */
  readonly end: JournalPosition;
}

/** The changes from one cut up to the next, as far as they are folded. */
export interface Span {
  readonly cut: string;
  readonly start: JournalPosition;
  runs: LoggedRun[];
}

export function changesFolder(storeDirectory: string): string {
  return join(storeDirectory, 'changes');
}

export async function saveSpans(folder: string, spans: readonly Span[]): Promise<void> {
  const text = JSON.stringify(spans, (name, value) => (name === 'path' ? basename(value) : value));
  await makeDirectoryDurably(folder);
  await writeFileDurably(join(folder, SPANS_FILE), withChecksum(text));
}

/** A list that is missing or damaged counts as empty. That costs one whole checkpoint, and loses nothing. */
export async function loadSpans(folder: string): Promise<Span[]> {
  const text = checkedJson(await readFile(join(folder, SPANS_FILE), 'utf8').catch(() => '')) ?? '[]';
  return JSON.parse(text, (name, value) => (name === 'path' ? join(folder, value) : value)) as Span[];
}

/** Gives a store that is being built a change log that starts at `cut`, the checkpoint whose content it has. */
export function startChangeLog(storeDirectory: string, cut: string): Promise<void> {
  return saveSpans(changesFolder(storeDirectory), [{ cut, start: { segment: 1, offset: 0 }, runs: [] }]);
}
