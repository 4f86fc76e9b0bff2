import { createRequire } from 'node:module';
import { type Key, type KeyRange, keyAfter, type Layer, type Pair } from '../key-value.js';

// Node and vitest disagree on what the default import of this CommonJS package is.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof import('sorted-btree');

/** Stepping over fewer removed keys than this is cheaper than starting a new read behind them. */
const LEAST_RUN_KEYS = 8;

/**
 * Remembers stretches of a base in which an overlay has removed every key, so that a read jumps over them.
 * Otherwise each read of a queue would step over all that was consumed since the last flush. A stretch stays
 * true when one of its keys is put again, since the overlay then has that key itself.
 */
export class RemovedRuns {
  /** Maps the inclusive start of each stretch to its exclusive end. */
  private runs: InstanceType<typeof BTree<Key, Key>> | undefined;

  constructor(private readonly isRemoved: (key: Key) => boolean) {}

  /** Yields the base's pairs in the range, but none that is removed. */
  *read(base: Layer, range: KeyRange): Generator<Pair, void> {
    const { reverse } = range;
    /** The last key that was yielded. All that was passed since then is removed. */
    let last: Key | undefined;
    let passed = 0;
    let rest = this.behindRunAt(range, reverse ? range.to : range.from) ?? range;
    for (let hasJumped = true; hasJumped; ) {
      hasJumped = false;
      for (const pair of base.range(rest)) {
        const key = pair[0];
        if (!this.isRemoved(key)) {
          if (passed >= LEAST_RUN_KEYS || (passed > 0 && rest !== range)) this.remember(range, last, key);
          last = key;
          passed = 0;
          yield pair;
          continue;
        }
        passed++;
        const behind = this.behindRunAt(range, reverse ? keyAfter(key) : key);
        if (!behind) continue;
        rest = behind;
        hasJumped = true;
        break;
      }
    }
    if (passed >= LEAST_RUN_KEYS || (passed > 0 && rest !== range)) this.remember(range, last, undefined);
  }

  /** Returns what is left of the range behind the stretch that a read would enter at this bound, if there is one. */
  private behindRunAt({ from, to, reverse }: KeyRange, bound: Key): KeyRange | undefined {
    const run = reverse ? this.runs?.nextLowerPair(bound) : this.runs?.getPairOrNextLower(bound);
    if (!run || (reverse ? run[1] < bound : run[1] <= bound)) return undefined;
    return reverse ? { from, to: run[0], reverse } : { from: run[1], to };
  }

  /** Remembers the stretch between two keys that a read of the range met. Undefined stands for the range's own bound. */
  private remember({ from, to, reverse }: KeyRange, earlier: Key | undefined, later: Key | undefined): void {
    const [below, above = to] = reverse ? [later, earlier] : [earlier, later];
    let [start, end] = [below === undefined ? from : keyAfter(below), above];
    this.runs ??= new BTree<Key, Key>(undefined, (a, b) => (a < b ? -1 : a === b ? 0 : 1));
    // Stretches that overlap it are merged into it.
    const lower = this.runs.getPairOrNextLower(start);
    if (lower && lower[1] >= start) start = lower[0];
    for (const [, otherEnd] of this.runs.getRange(start, end, true)) if (otherEnd > end) end = otherEnd;
    this.runs.deleteRange(start, end, true);
    this.runs.set(start, end);
  }
}
