import { corruptFile } from '../../base/blocks.js';
import { NO_BYTES } from '../../base/bytes.js';
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import type { Change } from '../wal/wal-format.js';
import { type Group, GroupReader, StoredChange } from './run-blocks.js';
import { RUN } from './run-file.js';

const BATCH_CHANGES = 4096;

/** One run, as `readRun` yields it. */
type Groups = AsyncIterator<Group, void>;

/**
 * Merges consecutive runs, given oldest first, into the changes that they make together. A key that they both add
 * and remove is left out. With `isBase`, nothing came before them, so no removal is kept.
 */
export async function* mergeRuns(runs: readonly Groups[], isBase: boolean): AsyncGenerator<Change[], void> {
  const heap = new CursorHeap();
  const merged = new MergedChanges(isBase);
  try {
    for (const [age, groups] of runs.entries()) {
      const cursor = new Cursor(groups, age);
      if (await cursor.nextGroup()) heap.add(cursor);
    }
    while (heap.top) {
      const spent = takeChanges(heap, merged);
      // A batch ends with each group, or it could keep many groups of large values in memory.
      yield merged.take();
      if (!spent) continue;
      if (await spent.nextGroup()) heap.topMoved();
      else heap.removeTop();
    }
    merged.endKey();
    yield merged.take();
  } catch (error) {
    throw error instanceof RangeError ? corruptFile(RUN, `is wrong: ${error.message}`) : error;
  } finally {
    await Promise.allSettled(runs.map((groups) => groups.return?.()));
  }
}

/** Goes on until the batch is full, or the top cursor needs its next group. Returns that cursor. */
function takeChanges(heap: CursorHeap, merged: MergedChanges): Cursor | undefined {
  while (merged.count < BATCH_CHANGES) {
    const cursor = heap.top as Cursor;
    merged.add(cursor.change);
    if (!cursor.next()) return cursor;
    heap.topMoved();
  }
  return undefined;
}

class Cursor {
  change = new StoredChange(EMPTY_SLICE, null, undefined, false);
  private reader = new GroupReader({ heads: NO_BYTES, tails: NO_BYTES });

  constructor(
    private readonly groups: Groups,
    private readonly age: number,
  ) {}

  /** Returns false at the end of the group. */
  next(): boolean {
    if (this.reader.isAtEnd) return false;
    this.change = this.reader.next();
    return true;
  }

  /** Returns false at the end of the run. */
  async nextGroup(): Promise<boolean> {
    const { done, value } = await this.groups.next();
    if (done) return false;
    this.reader = new GroupReader(value);
    return this.next() || this.nextGroup();
  }

  /** Among changes of one key, the oldest comes first. */
  precedes(other: Cursor): boolean {
    return (this.change.key.compare(other.change.key) || this.age - other.age) < 0;
  }
}

/** A binary heap. A general one would take a removal and an insertion for each change, where this takes one step. */
class CursorHeap {
  private readonly cursors: Cursor[] = [];

  get top(): Cursor | undefined {
    return this.cursors[0];
  }

  add(cursor: Cursor): void {
    // A sorted array is a heap.
    this.cursors.push(cursor);
    this.cursors.sort((a, b) => (a.precedes(b) ? -1 : 1));
  }

  removeTop(): void {
    const last = this.cursors.pop() as Cursor;
    if (this.cursors.length === 0) return;
    this.cursors[0] = last;
    this.topMoved();
  }

  topMoved(): void {
    const { cursors } = this;
    const moved = cursors[0] as Cursor;
    let at = 0;
    for (let child = 1; child < cursors.length; child = 2 * at + 1) {
      if (child + 1 < cursors.length && (cursors[child + 1] as Cursor).precedes(cursors[child] as Cursor))
        child++;
      if (moved.precedes(cursors[child] as Cursor)) break;
      cursors[at] = cursors[child] as Cursor;
      at = child;
    }
    cursors[at] = moved;
  }
}

/** Takes changes by key and then by age, and keeps one for each key. */
class MergedChanges {
  private batch: Change[] = [];
  /** The latest change of the last key, which is new if the first one was. */
  private open: Change | undefined;

  constructor(private readonly isBase: boolean) {}

  get count(): number {
    return this.batch.length;
  }

  add(change: StoredChange): void {
    const { open } = this;
    const order = open ? open.key.compare(change.key) : -1;
    if (order > 0) throw new RangeError('its keys are out of order');
    if (open && order === 0) change.isNew = open.isNew;
    else {
      this.endKey();
      change.isNew ||= this.isBase;
    }
    this.open = change;
  }

  endKey(): void {
    const { open } = this;
    if (open && (open.value || !open.isNew)) this.batch.push(open);
  }

  take(): Change[] {
    const { batch } = this;
    this.batch = [];
    return batch;
  }
}
