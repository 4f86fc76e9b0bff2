import { EbbError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Cell } from '../cell.js';
import { checkMergeable, fold, type NumericKind } from '../encoding/accumulators.js';
import type { SliceAddress } from '../encoding/keys.js';
import {
  elementBytesOf,
  elementCountOf,
  elementSubKey,
  listContent,
  type Pane,
} from '../encoding/window-records.js';
import { clear } from '../operations/clear.js';
import { DONE, LATE, type Operation, type Outcome } from '../operations/operation.js';
import { closesWindows } from '../schema/descriptor.js';
import {
  type Bounds,
  firstEndAfter,
  goneAtMs,
  MAX_WINDOW_TIME_MS,
  paneAt,
  panesPerWindow,
  type Windowing,
} from '../schema/windowing.js';
import { timeOfOperation } from '../ttl/ttl.js';
import { closeDue, queueWindow, windowContent } from './closing.js';
import { Panes } from './panes.js';
import { windowClockMs } from './window-clock.js';
import { readWindow } from './window-reads.js';

/** What an element counts towards its window's limit, besides its value, key and namespace. */
const ELEMENT_BYTES = 32;

/** A change to one pane. */
export interface PaneWrite {
  readonly timeMs: number;
  /** The pane that it belongs to, before sessions are merged. */
  readonly bounds: Bounds;
  /** Returns the pane's new content, or throws. */
  grow(content: Slice | undefined): Slice;
  /** The elements that it adds to a list. */
  readonly values?: readonly Slice[];
}

export function addToWindow(
  cell: Cell,
  kind: NumericKind,
  operation: Operation,
  term: bigint | number,
): Outcome {
  const timeMs = timeOfOperation(cell.session, cell.state, operation.eventTimeMs);
  const bounds = paneAt(cell.state.window as Windowing, timeMs);
  return write(cell, operation, { timeMs, bounds, grow: (content) => fold(kind, content, term, timeMs) });
}

export function appendToWindow(cell: Cell, operation: Operation, values: readonly Slice[]): Outcome {
  if (values.length === 0) return DONE;
  const timeMs = timeOfOperation(cell.session, cell.state, operation.eventTimeMs);
  return write(cell, operation, appending(cell.state.window as Windowing, operation, timeMs, values));
}

export function clearWindows(cell: Cell, operation: Operation): Outcome {
  const nowMs = windowClockMs(cell.session, cell.state, operation.key);
  return closeDue(cell, nowMs, (closed) => clear(closed, operation));
}

export function appending(
  window: Windowing,
  { key, namespace }: SliceAddress,
  timeMs: number,
  values: readonly Slice[],
): PaneWrite {
  const eachBytes = ELEMENT_BYTES + key.length + namespace.length;
  const sizeBytes = values.reduce((sum, { length }) => sum + length + eachBytes, 0);
  const grow = (content: Slice | undefined): Slice =>
    listContent(elementCountOf(content) + values.length, elementBytesOf(content) + sizeBytes);
  return { timeMs, bounds: paneAt(window, timeMs), grow, values };
}

/**
 * Applies the write at this time on the windows' clock, and returns its pane. Returns undefined if no window takes it.
 * If it throws, it has changed nothing.
 */
export function writePane(panes: Panes, write: PaneWrite, nowMs: number): Pane | undefined {
  const { cell, window } = panes;
  const { timeMs, values } = write;
  if (Math.abs(timeMs) >= MAX_WINDOW_TIME_MS)
    throw new EbbError('TOO_LARGE', `A window takes times below 2^52 in magnitude, and not ${timeMs}.`);
  const joined = overlapping(panes, write.bounds);
  const startMs = Math.min(write.bounds.startMs, joined[0]?.startMs ?? Infinity);
  const endMs = Math.max(write.bounds.endMs, joined[joined.length - 1]?.endMs ?? -Infinity);
  const goneMs = goneAtMs(window, { startMs, endMs });
  if (goneMs <= nowMs) return undefined;

  const old = panes.combine(undefined, joined);
  const pane = { startMs, endMs, content: write.grow(old) };
  if (values) checkSizes(panes, pane, elementBytesOf(pane.content) - elementBytesOf(old), nowMs);
  else if (window.slideMs > 0) checkMergeable(cell.state.kind, pane.content, panesPerWindow(window));

  panes.put(pane);
  for (const other of joined) if (other.startMs !== startMs) panes.remove(other);
  values?.forEach((value, index) => {
    const sub = elementSubKey(timeMs, elementCountOf(old) + index);
    cell.store(sub, undefined, { timestampMs: timeMs, ownTtlMs: undefined }, value);
  });
  const openEndMs = window.type === 'session' ? endMs : firstEndAfter(window, Math.max(startMs, nowMs));
  // Most sessions are a key's only one, and then nothing is due until its new end.
  if (window.type === 'session' && panes.count === 1) panes.dueMs = Infinity;
  const willClose = closesWindows(cell.state) && openEndMs > nowMs;
  panes.dueMs = Math.min(panes.dueMs, willClose ? openEndMs : Infinity, goneMs);
  return pane;
}

function write(cell: Cell, operation: Operation, change: PaneWrite): Outcome {
  const { session, state } = cell;
  const nowMs = windowClockMs(session, state, operation.key);
  const panes = new Panes(cell);
  const isBehind = change.timeMs < nowMs && closesWindows(state);
  // The windows that were due must fire without this write.
  if (isBehind && panes.dueMs <= nowMs)
    return closeDue(cell, nowMs, (closed) => write(closed, operation, change));
  const pane = writePane(panes, change, nowMs);
  if (!pane) return LATE;
  if (isBehind)
    for (const bounds of windowsOf(panes.window, pane, nowMs)) {
      if (bounds.endMs > nowMs) break;
      queueWindow(cell, windowContent(panes, bounds, true));
    }
  const result = closesWindows(state) ? DONE : readWindow(panes, change.timeMs, nowMs);
  panes.save();
  return result;
}

function overlapping(panes: Panes, { startMs, endMs }: Bounds): Pane[] {
  if (panes.window.type !== 'session') {
    const pane = panes.at(startMs);
    return pane ? [pane] : [];
  }
  const found: Pane[] = [];
  for (let pane = panes.lastBefore(endMs); pane && pane.endMs > startMs; ) {
    found.push(pane);
    pane = pane.startMs > startMs ? panes.lastBefore(pane.startMs) : undefined;
  }
  return found.reverse();
}

/** Yields the windows that hold the pane and are not gone, in time order. */
function* windowsOf(window: Windowing, pane: Bounds, nowMs: number): Generator<Bounds, void> {
  if (window.type === 'session') return yield pane;
  let endMs = firstEndAfter(window, Math.max(pane.startMs, nowMs - window.allowedLatenessMs));
  for (; endMs - window.sizeMs <= pane.startMs; endMs = firstEndAfter(window, endMs))
    yield { startMs: endMs - window.sizeMs, endMs };
}

/** Refuses elements that would make a window too large for its event, or fire more than a transaction holds. */
function checkSizes(panes: Panes, pane: Pane, addedBytes: number, nowMs: number): void {
  const { window, cell } = panes;
  checkWindowBytes(elementBytesOf(pane.content));
  if (window.type !== 'hopping') return;
  // An element counts less than twice what it takes in the store, so a small cell needs no look at its panes.
  if (2 * (cell.header?.sizeBytes ?? 0) + addedBytes <= LIMITS.transactionBytes / LIMITS.refiredWindows)
    return;
  const near = panes.between(pane.startMs - window.sizeMs, pane.startMs + window.sizeMs);
  let [first, next, sizeBytes, firedBytes] = [0, 0, addedBytes, 0];
  for (const { startMs, endMs } of windowsOf(window, pane, nowMs)) {
    while ((near[next]?.startMs ?? Infinity) < endMs) sizeBytes += elementBytesOf(near[next++]?.content);
    while ((near[first]?.startMs ?? Infinity) < startMs) sizeBytes -= elementBytesOf(near[first++]?.content);
    checkWindowBytes(sizeBytes);
    if (endMs <= nowMs) firedBytes += sizeBytes;
  }
  if (firedBytes <= LIMITS.transactionBytes) return;
  throw new EbbError(
    'TOO_LARGE',
    `This late write would fire ${firedBytes} bytes of windows, and the limit is ${LIMITS.transactionBytes}.`,
  );
}

function checkWindowBytes(sizeBytes: number): void {
  if (sizeBytes <= LIMITS.valueBytes) return;
  throw new EbbError(
    'TOO_LARGE',
    `A window would hold ${sizeBytes} bytes, and the limit is ${LIMITS.valueBytes}. Use an aggregate, or shorter windows.`,
  );
}
