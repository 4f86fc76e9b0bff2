import { corruptFile } from '../../base/blocks.js';
import type { Change } from '../wal/wal-format.js';
import type { StoredChange } from './run-blocks.js';
import { RUN, type Run, readRunAt, writeRun } from './run-file.js';
import { Cursor, type Groups, Tournament } from './tournament.js';

const BATCH_CHANGES = 1024;

export interface Merged {
  readonly run: Run;
  /** The bytes of the oldest run that the later ones replace or remove, for each byte that is kept. */
  readonly replacedShare: number;
}

/** Writes what `mergeRuns` yields to a file. */
export async function mergeFiles(paths: readonly string[], isBase: boolean, path: string): Promise<Merged> {
  const merged = new MergedChanges(isBase);
  const run = await writeRun(path, batchesOf(paths.map(readRunAt), merged));
  return { run, replacedShare: merged.replacedBytes / Math.max(1, merged.keptBytes) };
}

/**
 * Merges consecutive runs, given oldest first, into the changes that they make together. A key that they both add
 * and remove is left out. With `isBase`, nothing came before them, so no removal is kept.
 */
export function mergeRuns(runs: readonly Groups[], isBase: boolean): AsyncGenerator<Change[], void> {
  return batchesOf(runs, new MergedChanges(isBase));
}

async function* batchesOf(runs: readonly Groups[], merged: MergedChanges): AsyncGenerator<Change[], void> {
  if (runs.length === 0) return;
  try {
    const cursors = runs.map((groups, index) => new Cursor(groups, index));
    for (const cursor of cursors) await cursor.nextGroup();
    for (const tournament = new Tournament(cursors); !tournament.winner.hasEnded; ) {
      const isFull = merged.takeFrom(tournament);
      // A batch ends with each group, or it could keep many groups of large values in memory.
      yield merged.endBatch();
      if (isFull) continue;
      await tournament.winner.nextGroup();
      tournament.replay();
    }
    merged.endKey();
    yield merged.endBatch();
  } catch (error) {
    throw error instanceof RangeError ? corruptFile(RUN, `is wrong: ${error.message}`) : error;
  } finally {
    await Promise.allSettled(runs.map((groups) => groups.return?.()));
  }
}

/** Takes changes by key and then newest first, and keeps one for each key. */
class MergedChanges {
  replacedBytes = 0;
  keptBytes = 0;
  private batch: Change[] = [];
  /** The latest change of the last key, which is new if the earliest one was. */
  private open: StoredChange | undefined;

  constructor(private readonly isBase: boolean) {}

  /** Goes on until the batch is full. Returns false if the winner needs its next group before that. */
  takeFrom(tournament: Tournament): boolean {
    while (this.batch.length < BATCH_CHANGES) {
      const { winner } = tournament;
      this.add(winner);
      if (!winner.next()) return false;
      tournament.replay();
    }
    return true;
  }

  endKey(): void {
    const { open } = this;
    if (open && !(open.isRemoval && open.isNew)) this.batch.push(open);
  }

  endBatch(): Change[] {
    const { batch } = this;
    this.batch = [];
    return batch;
  }

  private add({ reader, index, isRepeat }: Cursor): void {
    if (!this.open || !isRepeat) {
      this.endKey();
      this.open = reader.change();
      this.keptBytes += reader.changeBytes;
    } else if (index === 0) this.replacedBytes += reader.changeBytes;
    this.open.isNew = reader.isNew || this.isBase;
  }
}
