// Windows, by the rules in `docs/guides/windows.md`. This file keeps a cell's panes in order. window-writes.ts adds to
// a pane, window-reads.ts combines panes, and closing.ts makes events and drops panes. The expiry index calls
// closing.ts at the time that the cell's head names, so whatever finds an expired entry also finds a window that is
// due.
import { sliceOfLatin1 } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import { type Key, type KeyRange, prefixEnd } from '../../storage/key-value.js';
import type { Cell } from '../cell.js';
import { merge } from '../encoding/accumulators.js';
import { timeKey } from '../encoding/keys.js';
import { decodeEntry, type Stamp, type StoredEntry } from '../encoding/records.js';
import {
  decodeHead,
  decodePane,
  elementBytesOf,
  elementCountOf,
  encodeHead,
  encodePane,
  HEAD,
  type Head,
  listContent,
  PANE_TAG,
  type Pane,
  paneKey,
} from '../encoding/window-records.js';
import type { State } from '../schema/descriptor.js';
import type { Windowing } from '../schema/windowing.js';
import { removeFromIndex } from '../ttl/expiry-index.js';
import { deadlineOf, stampExpiringAt } from '../ttl/ttl.js';
import { leadMs } from './window-clock.js';

/** The head holds this many panes itself. Most keys have no more, and so need no range. */
const MAX_NEWEST = 8;

/** A cell's panes, which never overlap. Call `save` after any change, and then drop it. */
export class Panes {
  readonly window: Windowing;
  /** The next time at which a window may end or a pane may go, on the windows' clock. All before it is done. */
  dueMs: number;
  private readonly stored: StoredEntry | undefined;
  private readonly head: Head;

  constructor(readonly cell: Cell) {
    const { state } = cell;
    this.window = state.window as Windowing;
    this.stored = cell.load(HEAD);
    this.head = decodeHead(state, this.stored?.payload);
    this.dueMs = this.stored ? dueMsOf(state, this.stored) : Infinity;
  }

  get count(): number {
    return this.head.olderCount + this.head.newest.length;
  }

  at(startMs: number): Pane | undefined {
    const { newest, olderThroughMs } = this.head;
    if (startMs > olderThroughMs) return newest[this.indexOf(startMs)];
    const entry = this.cell.load(sliceOfLatin1(paneKey(startMs)));
    return entry && decodePane(entry.payload.copy());
  }

  /** Returns up to `limit` of the panes that start from one time up to another, in time order. */
  between(fromMs: number, toMs: number, limit = Infinity): Pane[] {
    const panes = this.older(fromMs, toMs, limit, false);
    for (const pane of this.head.newest)
      if (pane.startMs >= fromMs && pane.startMs < toMs && panes.length < limit) panes.push(pane);
    return panes;
  }

  firstFrom(fromMs: number): Pane | undefined {
    return this.between(fromMs, Infinity, 1)[0];
  }

  lastBefore(toMs: number): Pane | undefined {
    return (
      this.head.newest.findLast(({ startMs }) => startMs < toMs) ?? this.older(-Infinity, toMs, 1, true)[0]
    );
  }

  /** Returns the pane that starts before this time, and ends after it. */
  across(timeMs: number): Pane | undefined {
    const pane = this.lastBefore(timeMs);
    return pane && pane.endMs > timeMs ? pane : undefined;
  }

  /** Combines the panes that start from one time up to another. */
  total(fromMs: number, toMs: number): Slice | undefined {
    const { head } = this;
    const isCached = this.window.type === 'rolling' && toMs > head.olderThroughMs;
    let total = isCached && head.olderTotal?.fromMs === fromMs ? head.olderTotal.content : undefined;
    if (!total) {
      total = this.combine(undefined, this.older(fromMs, toMs, Infinity, false));
      if (isCached) head.olderTotal = total && { fromMs, content: total };
    }
    return this.combine(total, this.between(Math.max(fromMs, head.olderThroughMs + 1), toMs));
  }

  combine(first: Slice | undefined, panes: readonly Pane[]): Slice | undefined {
    let total = first;
    for (const { content } of panes) total = total ? combined(this.cell.state, total, content) : content;
    return total;
  }

  /** Adds the pane, or replaces the one with its start. */
  put(pane: Pane): void {
    const { newest, olderThroughMs } = this.head;
    const index = this.indexOf(pane.startMs);
    if (pane.startMs <= olderThroughMs) this.putOlder(pane);
    else if (index >= 0) newest[index] = pane;
    else {
      newest.splice(newest.findLastIndex(({ startMs }) => startMs < pane.startMs) + 1, 0, pane);
      if (newest.length > MAX_NEWEST) this.putOlder(newest.shift() as Pane);
    }
  }

  remove({ startMs }: Pane): void {
    const { head, cell } = this;
    if (startMs > head.olderThroughMs) return void head.newest.splice(this.indexOf(startMs), 1);
    const sub = sliceOfLatin1(paneKey(startMs));
    cell.remove(sub, cell.load(sub) as StoredEntry);
    this.forgetTotalFrom(startMs);
    if (--head.olderCount === 0) head.olderThroughMs = -Infinity;
  }

  /** A later `dueMs` leaves the head's index record where it is, as a renewal does, unless that record has been met. */
  save(wasDue = false): void {
    const { cell, head, stored } = this;
    if (this.count === 0) {
      if (stored) cell.remove(HEAD, stored);
      return;
    }
    const stamp = stampExpiringAt(this.dueMs - leadMs(cell.state));
    if (wasDue && stored) removeFromIndex(cell.session, cell.dataKey(HEAD), stored);
    cell.store(
      HEAD,
      wasDue && stored ? { ...stored, indexedAtMs: undefined } : stored,
      stamp,
      encodeHead(head),
    );
  }

  private indexOf(startMs: number): number {
    const { newest } = this.head;
    let index = newest.length - 1;
    while (index >= 0 && (newest[index] as Pane).startMs !== startMs) index--;
    return index;
  }

  private older(fromMs: number, toMs: number, limit: number, reverse: boolean): Pane[] {
    const panes: Pane[] = [];
    if (this.head.olderCount === 0 || fromMs > this.head.olderThroughMs) return panes;
    const { session, prefix } = this.cell;
    for (const [, record] of session.kv.range({ ...timeRange(prefix + PANE_TAG, fromMs, toMs), reverse })) {
      session.spend();
      if (panes.push(decodePane(decodeEntry(record).payload)) >= limit) break;
    }
    return panes;
  }

  private putOlder(pane: Pane): void {
    const { head, cell } = this;
    const sub = sliceOfLatin1(paneKey(pane.startMs));
    const previous = cell.load(sub);
    cell.store(sub, previous, { timestampMs: pane.startMs, ownTtlMs: undefined }, encodePane(pane));
    if (!previous) head.olderCount++;
    head.olderThroughMs = Math.max(head.olderThroughMs, pane.startMs);
    this.forgetTotalFrom(pane.startMs);
  }

  private forgetTotalFrom(startMs: number): void {
    if (startMs >= (this.head.olderTotal?.fromMs ?? Infinity)) this.head.olderTotal = undefined;
  }
}

export function dueMsOf(state: State, head: Stamp): number {
  return deadlineOf(state, head) + leadMs(state);
}

/** Returns the range of the keys that go on from the prefix with a time from `fromMs` up to `toMs`. */
export function timeRange(prefix: Key, fromMs: number, toMs: number): KeyRange {
  const { MAX_SAFE_INTEGER } = Number;
  const keyAt = (timeMs: number): Key =>
    timeMs > MAX_SAFE_INTEGER ? prefixEnd(prefix) : prefix + timeKey(Math.max(timeMs, -MAX_SAFE_INTEGER));
  return { from: keyAt(fromMs), to: keyAt(Math.max(fromMs, toMs)) };
}

export function combined({ kind }: State, a: Slice, b: Slice): Slice {
  if (kind.type === 'reducing' || kind.type === 'stats') return merge(kind, a, b);
  return listContent(elementCountOf(a) + elementCountOf(b), elementBytesOf(a) + elementBytesOf(b));
}
