// Closes windows: queues their events, and drops the panes that no window needs any more.
import { sliceOfLatin1 } from '../../base/bytes.js';
import type { Pair } from '../../storage/key-value.js';
import { Cell } from '../cell.js';
import { decodeEntry } from '../encoding/records.js';
import { ELEMENT_TAG, type Element, encodeWindow, type WindowContent } from '../encoding/window-records.js';
import type { CleanupCause } from '../metadata.js';
import type { Outcome } from '../operations/operation.js';
import { closesWindows } from '../schema/descriptor.js';
import { type Bounds, firstEndAfter, goneAtMs } from '../schema/windowing.js';
import { queueExpiry } from '../ttl/expiry-queue.js';
import { Panes, timeRange } from './panes.js';
import { leadMs } from './window-clock.js';

const SLICE_WORK = 1024;

/**
 * Does what is due at the one time that the cell's head names, and names the next. Returns the window that has closed, if
 * any. The caller must queue it, or handle it in the same transaction.
 */
export function closeNext(cell: Cell, cause: CleanupCause): WindowContent | undefined {
  const { session, state } = cell;
  const panes = new Panes(cell);
  const { window, dueMs } = panes;
  const bytesBefore = session.kv.sizeBytes - session.cleanupBytes;
  if (state.timeDomain === 'processing') session.reliesOnClock = true;

  const ending = closesWindows(state) ? windowEndingAt(panes, dueMs) : undefined;
  const closed = ending && windowContent(panes, ending, false);
  let first = panes.firstFrom(-Infinity);
  for (; first && goneAtMs(window, first) <= dueMs; first = panes.firstFrom(first.endMs)) {
    for (const [key, record] of elementsIn(cell, first))
      cell.remove(sliceOfLatin1(key, cell.prefix?.length), decodeEntry(record));
    panes.remove(first);
    session.countCleanup(state, cause);
  }
  if (first)
    panes.dueMs = Math.min(goneAtMs(window, first), closesWindows(state) ? nextEnd(panes, dueMs) : Infinity);
  panes.save(true);
  session.cleanupBytes = session.kv.sizeBytes - bytesBefore;
  return closed;
}

/** Closes the cell's windows that are due at the time, in slices, and then goes on with `then`. */
export function closeDue(cell: Cell, nowMs: number, then: (cell: Cell) => Outcome): Outcome {
  const { session, state, key } = cell;
  const workLimit = session.work + SLICE_WORK;
  while (new Panes(cell).dueMs <= nowMs) {
    if (session.work >= workLimit) {
      const resume = (): Outcome => closeDue(new Cell(session, state, key), nowMs, then);
      return { type: 'unfinished', isCleanup: true, resume };
    }
    queueWindow(cell, closeNext(cell, 'access'));
  }
  return then(cell);
}

export function queueWindow({ session, state, key }: Cell, content: WindowContent | undefined): void {
  if (!content) return;
  const { startMs, endMs, isLate } = content;
  const payload = encodeWindow(state, content).asBuffer();
  const bytesBefore = session.kv.sizeBytes;
  const event = { dataKey: key.text, timestampMs: startMs, expiresAtMs: endMs - leadMs(state), payload };
  queueExpiry(session, state, event, isLate);
  session.cleanupBytes += session.kv.sizeBytes - bytesBefore;
}

/** Returns a copy of what the window holds, or undefined if it is empty. */
export function windowContent(panes: Panes, bounds: Bounds, isLate: boolean): WindowContent | undefined {
  const { startMs, endMs } = bounds;
  const total = panes.cell.state.kind.type === 'list' ? undefined : panes.total(startMs, endMs);
  const elements: Element[] = total ? [{ timeMs: startMs, payload: total.copy() }] : [];
  for (const [, record] of elementsIn(panes.cell, bounds)) {
    const { timestampMs, payload } = decodeEntry(record);
    elements.push({ timeMs: timestampMs, payload });
  }
  return elements.length > 0 ? { startMs, endMs, isLate, elements } : undefined;
}

function elementsIn({ session, state, prefix }: Cell, { startMs, endMs }: Bounds): Pair[] {
  if (state.kind.type !== 'list') return [];
  const pairs = [...session.kv.range(timeRange(prefix + ELEMENT_TAG, startMs, endMs))];
  for (const [, record] of pairs) session.spend(record.length);
  return pairs;
}

function windowEndingAt(panes: Panes, endMs: number): Bounds | undefined {
  const { window } = panes;
  if (window.type !== 'session')
    return firstEndAfter(window, endMs - 1) === endMs ? { startMs: endMs - window.sizeMs, endMs } : undefined;
  const session = panes.lastBefore(endMs);
  return session?.endMs === endMs ? session : undefined;
}

/** Returns the first time after this one at which a window with content ends. */
function nextEnd(panes: Panes, afterMs: number): number {
  const { window } = panes;
  if (window.type === 'session')
    return (panes.across(afterMs) ?? panes.firstFrom(afterMs))?.endMs ?? Infinity;
  const endMs = firstEndAfter(window, afterMs);
  const pane = panes.firstFrom(endMs - window.sizeMs);
  return pane ? Math.max(endMs, firstEndAfter(window, pane.startMs)) : Infinity;
}
