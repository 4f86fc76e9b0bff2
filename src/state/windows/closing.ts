// Closes windows: queues their events, and drops the panes that no window needs any more.
import { sliceOfLatin1 } from '../../base/bytes.js';
import type { Pair } from '../../storage/key-value.js';
import { Cell } from '../cell.js';
import { decodeEntry } from '../encoding/records.js';
import { ELEMENT_TAG, type Element, encodeWindow } from '../encoding/window-records.js';
import type { CleanupCause } from '../metadata.js';
import type { Outcome, Unfinished } from '../operations/operation.js';
import { closesWindows } from '../schema/descriptor.js';
import { type Bounds, firstEndAfter, goneAtMs } from '../schema/windowing.js';
import { queueExpiry } from '../ttl/expiry-queue.js';
import { Panes, timeRange } from './panes.js';
import { leadMs } from './window-clock.js';

const SLICE_WORK = 1024;

/** Does what is due at the one time that the cell's head names, and names the next. */
export function closeNext(cell: Cell, cause: CleanupCause): void {
  const { session, state } = cell;
  const panes = new Panes(cell);
  const { window, dueMs } = panes;
  const bytesBefore = session.kv.sizeBytes - session.cleanupBytes;
  if (state.timeDomain === 'processing') session.reliesOnClock = true;

  const ending = closesWindows(state) ? windowEndingAt(panes, dueMs) : undefined;
  if (ending) fire(panes, ending, false);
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
}

/** Closes the cell's windows that are due at the time, in slices, and then goes on with `then`. */
export function closeDue(cell: Cell, nowMs: number, then: (cell: Cell) => Outcome): Outcome {
  const { session, state, key } = cell;
  for (
    const workLimit = session.work + SLICE_WORK;
    new Panes(cell).dueMs <= nowMs;
    closeNext(cell, 'access')
  ) {
    if (session.work < workLimit) continue;
    const resume: Unfinished['resume'] = () => closeDue(new Cell(session, state, key), nowMs, then);
    return { type: 'unfinished', isCleanup: true, resume };
  }
  return then(cell);
}

/** Queues the window's event, unless it is empty. */
export function fire(panes: Panes, bounds: Bounds, isLate: boolean): void {
  const { cell } = panes;
  const { session, state } = cell;
  const { startMs, endMs } = bounds;
  const elements = contentOf(panes, bounds);
  if (elements.length === 0) return;
  const payload = encodeWindow(state, { endMs, isLate, elements }).asBuffer();
  const bytesBefore = session.kv.sizeBytes;
  const event = { dataKey: cell.key.text, timestampMs: startMs, expiresAtMs: endMs - leadMs(state), payload };
  queueExpiry(session, state, event, isLate);
  session.cleanupBytes += session.kv.sizeBytes - bytesBefore;
}

function contentOf(panes: Panes, bounds: Bounds): Element[] {
  if (panes.cell.state.kind.type === 'list') {
    return elementsIn(panes.cell, bounds).map(([, record]) => {
      const { timestampMs, payload } = decodeEntry(record);
      return { timeMs: timestampMs, payload };
    });
  }
  const total = panes.total(bounds.startMs, bounds.endMs);
  return total ? [{ timeMs: bounds.startMs, payload: total }] : [];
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
  if (window.type === 'session') {
    const current = panes.lastBefore(afterMs);
    return (current && current.endMs > afterMs ? current : panes.firstFrom(afterMs))?.endMs ?? Infinity;
  }
  const endMs = firstEndAfter(window, afterMs);
  const pane = panes.firstFrom(endMs - window.sizeMs);
  return pane ? Math.max(endMs, firstEndAfter(window, pane.startMs)) : Infinity;
}
