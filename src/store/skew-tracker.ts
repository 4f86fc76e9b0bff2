// Which keys are hot and which collections are large, from bounded sketches that are kept in memory only.

import type { Clock } from '../base/clock.js';
import type { Slice } from '../base/slices/slice.js';
import type { Cell } from '../state/cell.js';
import { addressIn, toBytes } from '../state/encoding/keys.js';
import type { State } from '../state/schema/descriptor.js';
import { HashedKey, type Key } from '../storage/key-value.js';

/** A key with more than one in this many of the sampled operations is sure to be found. */
const HOT_COUNTERS = 64;
const LARGE_COLLECTIONS = 32;
const HALF_LIFE_MS = 60_000;
/**
 * Up to this many operations, each one is counted. Beyond that they are sampled, and weighted by the stride.
 */
const EXACT_OPERATIONS = 4096;
const MAX_STRIDE = 256;

export interface HotKey {
  readonly key: Buffer;
  /** An estimate that errs low. Recent operations count in full, and their weight halves each minute. */
  readonly operations: number;
}

/** One state's sketches. */
export class StateSkew {
  operations = 0;
  /** The counters of the Misra-Gries heavy-hitters algorithm. */
  private readonly hot = new Map<Key, number>();
  /** The element counts last seen, by cell. They may be stale, so read the headers before reporting. */
  readonly large = new Map<Key, number>();
  /** The hashes of those cells, which are much cheaper to look for than their keys. */
  private largeHashes: number[] = [];
  private smallestLarge = 0;
  private stride = 1;
  private untilSample = 1;
  private agedAtMs: number;

  constructor(private readonly clock: Clock) {
    this.agedAtMs = clock.nowMs();
  }

  note(key: Slice, cell: Cell): void {
    if (--this.untilSample <= 0) this.sample(key);
    const count = cell.header?.count ?? 0;
    if (count > this.smallestLarge || (this.large.size > 0 && this.largeHashes.includes(cell.key.hash)))
      this.noteSize(cell.key.text, count);
  }

  hottest(): HotKey[] {
    this.age();
    return [...this.hot]
      .sort(([, a], [, b]) => b - a)
      .map(([key, operations]) => ({ key: toBytes(key), operations }));
  }

  noteSize(cell: Key, count: number): void {
    const { large } = this;
    const wasLarge = large.has(cell);
    if (count > 0) large.set(cell, count);
    else large.delete(cell);
    if (large.has(cell) === wasLarge) return;
    if (large.size > LARGE_COLLECTIONS) {
      large.delete([...large].reduce((a, b) => (b[1] < a[1] ? b : a))[0]);
      this.smallestLarge = Math.min(...large.values());
    } else if (large.size < LARGE_COLLECTIONS) this.smallestLarge = 0;
    this.largeHashes = Array.from(large.keys(), (key) => HashedKey.of(key).hash);
  }

  forget(key: Slice): void {
    this.hot.delete(key.latin1());
    for (const cell of this.large.keys()) if (addressIn(cell).key.equals(key)) this.noteSize(cell, 0);
  }

  private sample(bytes: Slice): void {
    this.age();
    const { hot, stride } = this;
    const key = bytes.latin1();
    this.operations += stride;
    hot.set(key, (hot.get(key) ?? 0) + stride);
    // Pruning many counters at once, and seldom, still finds every key that HOT_COUNTERS promises.
    if (hot.size > 2 * HOT_COUNTERS) {
      const median = Float64Array.from(hot.values()).sort()[HOT_COUNTERS] as number;
      this.rescale((count) => count - median);
    }
    this.stride = Math.min(MAX_STRIDE, Math.ceil(this.operations / EXACT_OPERATIONS));
    // The gap between samples is random, since a fixed stride could keep step with a pattern in the traffic.
    this.untilSample = 1 + Math.floor(Math.random() * (2 * this.stride - 1));
  }

  private age(): void {
    const nowMs = this.clock.nowMs();
    const halvings = Math.floor(Math.abs(nowMs - this.agedAtMs) / HALF_LIFE_MS);
    if (halvings === 0) return;
    this.agedAtMs = nowMs;
    const halved = (count: number): number => Math.floor(count / 2 ** halvings);
    this.operations = halved(this.operations);
    this.rescale(halved);
  }

  private rescale(change: (count: number) => number): void {
    for (const [key, count] of this.hot) {
      if (change(count) > 0) this.hot.set(key, change(count));
      else this.hot.delete(key);
    }
  }
}

export class SkewTracker {
  private readonly states = new Map<number, StateSkew>();

  constructor(private readonly clock: Clock) {}

  of({ id }: State): StateSkew {
    let skew = this.states.get(id);
    if (!skew) {
      skew = new StateSkew(this.clock);
      this.states.set(id, skew);
    }
    return skew;
  }

  forgetKey(key: Slice): void {
    for (const skew of this.states.values()) skew.forget(key);
  }

  forgetState({ id }: State): void {
    this.states.delete(id);
  }
}
