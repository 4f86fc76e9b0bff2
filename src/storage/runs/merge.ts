import { corruptFile } from '../../base/blocks.js';
import { ByteReader, NO_BYTES } from '../../base/bytes.js';
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import { type Change, decodeWrite } from '../wal/wal-format.js';
import { RUN } from './run-file.js';

const BATCH_CHANGES = 4096;

/** The blocks of one run, as `readRun` yields them. */
export type RunBlocks = AsyncIterator<Buffer, void>;

/**
 * Merges consecutive runs, given oldest first, into the changes that they make together. A key that they both add
 * and remove is left out. With `isBase`, nothing came before them, so no removal is kept.
 */
export async function* mergeRuns(
  runs: readonly RunBlocks[],
  isBase: boolean,
): AsyncGenerator<Change[], void> {
  const heap = new CursorHeap();
  const merged = new Merged(isBase);
  try {
    for (const [age, blocks] of runs.entries()) {
      const cursor = new Cursor(blocks, age);
      if (await cursor.nextBlock()) heap.add(cursor);
    }
    while (heap.top) {
      const spent = takeChanges(heap, merged);
      // A batch ends with each block, or it could keep many blocks of large values in memory.
      yield merged.take();
      if (!spent) continue;
      if (await spent.nextBlock()) heap.topMoved();
      else heap.removeTop();
    }
    merged.endKey();
    yield merged.take();
  } catch (error) {
    throw error instanceof RangeError ? corruptFile(RUN, `is wrong: ${error.message}`) : error;
  } finally {
    await Promise.allSettled(runs.map((blocks) => blocks.return?.()));
  }
}

/** Goes on until the batch is full, or the top cursor needs its next block. Returns that cursor. */
function takeChanges(heap: CursorHeap, merged: Merged): Cursor | undefined {
  while (merged.count < BATCH_CHANGES) {
    const cursor = heap.top as Cursor;
    merged.add(cursor.change);
    if (!cursor.next()) return cursor;
    heap.topMoved();
  }
  return undefined;
}

class Cursor {
  change: Change = { key: EMPTY_SLICE, value: null, isNew: false };
  private reader = new ByteReader(NO_BYTES);

  constructor(
    private readonly blocks: RunBlocks,
    private readonly age: number,
  ) {}

  /** Returns false at the end of the block. */
  next(): boolean {
    if (this.reader.isAtEnd) return false;
    this.change = decodeWrite(this.reader);
    return true;
  }

  /** Returns false at the end of the run. */
  async nextBlock(): Promise<boolean> {
    const { done, value } = await this.blocks.next();
    if (done) return false;
    this.reader = new ByteReader(value);
    return this.next() || this.nextBlock();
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
class Merged {
  private batch: Change[] = [];
  /** The changes so far of the last key. */
  private open: Change | undefined;

  constructor(private readonly isBase: boolean) {}

  get count(): number {
    return this.batch.length;
  }

  add(change: Change): void {
    const { open } = this;
    const order = open ? open.key.compare(change.key) : -1;
    if (order > 0) throw new RangeError('its keys are out of order');
    if (open && order === 0) this.open = { key: change.key, value: change.value, isNew: open.isNew };
    else {
      this.endKey();
      this.open =
        this.isBase && !change.isNew ? { key: change.key, value: change.value, isNew: true } : change;
    }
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
