import type { Slice } from '../../base/slices/slice.js';
import type { KeyRange } from '../../storage/key-value.js';
import type { Cell } from '../cell.js';
import { contentOf } from '../encoding/accumulators.js';
import { ELEMENT_TAG, type WindowContent } from '../encoding/window-records.js';
import {
  type ClosedWindow,
  DONE,
  type Entry,
  type Operation,
  type Range,
  type Result,
} from '../operations/operation.js';
import type { State } from '../schema/descriptor.js';
import { type Bounds, firstEndAfter, goneAtMs } from '../schema/windowing.js';
import { timeOfOperation } from '../ttl/ttl.js';
import { Panes, timeRange } from './panes.js';
import { windowClockMs } from './window-clock.js';

export function getWindow(cell: Cell, operation: Operation): Result {
  const { session, state } = cell;
  const timeMs = timeOfOperation(session, state, operation.eventTimeMs);
  if (timeMs === -Infinity) return DONE;
  return readWindow(new Panes(cell), timeMs, clockForRead(cell, operation));
}

/** Returns the aggregate of the first window to end that holds the time, and is not gone. */
export function readWindow(panes: Panes, timeMs: number, nowMs: number): Result {
  const bounds = windowAt(panes, timeMs, nowMs);
  const total = bounds && panes.total(bounds.startMs, bounds.endMs);
  return total ? { type: 'entry', entry: windowEntry(panes.cell.state, bounds, total) } : DONE;
}

/** Returns the keys of a list's elements that the range asks for, and that are in a window which is not gone. */
export function elementRange(cell: Cell, operation: Operation, action: Range): KeyRange {
  const panes = new Panes(cell);
  const fromMs = firstKeptMs(panes, clockForRead(cell, operation) - panes.window.allowedLatenessMs);
  const { fromTimeMs = -Infinity, toTimeMs = Infinity } = action;
  return timeRange(cell.prefix + ELEMENT_TAG, Math.max(fromMs, fromTimeMs), toTimeMs);
}

/** Returns an aggregate as clients see it. */
export function windowEntry({ kind }: State, { startMs, endMs }: Bounds, accumulator: Slice): Entry {
  return {
    content: contentOf(kind, accumulator, startMs),
    mapKey: undefined,
    timestampMs: startMs,
    expiresAtMs: undefined,
    window: { startMs, endMs },
  };
}

export function elementEntry(timestampMs: number, content: Slice): Entry {
  return { content, mapKey: undefined, timestampMs, expiresAtMs: undefined };
}

/** Returns a window as clients see it. */
export function closedWindow(
  state: State,
  { startMs, endMs, isLate, elements }: WindowContent,
): ClosedWindow {
  const entries = elements.map(({ timeMs, payload }) =>
    state.kind.type === 'list'
      ? elementEntry(timeMs, payload)
      : windowEntry(state, { startMs, endMs }, payload),
  );
  return { state: state.name, startMs, endMs, entries, isLate };
}

/** What a read in processing time has seen to be gone must stay so after a restart. */
function clockForRead({ session, state, header }: Cell, { key }: Operation): number {
  if (state.timeDomain === 'processing' && header) session.reliesOnClock = true;
  return windowClockMs(session, state, key);
}

function windowAt(panes: Panes, timeMs: number, nowMs: number): Bounds | undefined {
  const { window } = panes;
  if (window.type === 'session') {
    const pane = panes.lastBefore(timeMs + 1);
    return pane && pane.endMs > timeMs && goneAtMs(window, pane) > nowMs ? pane : undefined;
  }
  const endMs = firstEndAfter(window, Math.max(timeMs, nowMs - window.allowedLatenessMs));
  const startMs = endMs - window.sizeMs;
  return startMs <= timeMs || window.type === 'rolling' ? { startMs, endMs } : undefined;
}

/** Returns the earliest time in any window that ends after `endedMs`. */
function firstKeptMs(panes: Panes, endedMs: number): number {
  const { window } = panes;
  if (endedMs === -Infinity) return endedMs;
  if (window.type !== 'session') return firstEndAfter(window, endedMs) - window.sizeMs;
  return panes.across(endedMs)?.startMs ?? endedMs;
}
