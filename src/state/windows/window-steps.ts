// Shows a cell's records as what they mean: a step for each pane of an aggregate, or for each element of a list.
import type { Slice } from '../../base/slices/slice.js';
import type { Key, KeyRange, Reader } from '../../storage/key-value.js';
import { Cell } from '../cell.js';
import { addressIn, cellKeyOf, elementPrefix, SERIAL_BYTES, timeKey } from '../encoding/keys.js';
import { type CollectionHeader, decodeEntry } from '../encoding/records.js';
import { decodeHead, decodePane, ELEMENT_TAG, PANE_TAG } from '../encoding/window-records.js';
import type { Entry } from '../operations/operation.js';
import type { Step } from '../operations/walk.js';
import type { State } from '../schema/descriptor.js';
import { type Bounds, goneAtMs, paneAt, type Windowing } from '../schema/windowing.js';
import type { Session } from '../session.js';
import { dueMsOf, Panes } from './panes.js';
import { windowClockMs } from './window-clock.js';
import { elementEntry, windowEntry } from './window-reads.js';

/** The bounds are a pane's, or an element's one millisecond. */
export interface WindowStep extends Bounds {
  readonly type: 'window';
  readonly key: Key;
  readonly cell: Key;
  readonly payload: Slice;
  /** See `Panes.dueMs`. */
  readonly dueMs: number;
}

/** A pane in the head has no key, so it gets one between the head's and the next, at which a walk can resume. */
const IN_HEAD = '\x00';
const IN_HEAD_BYTES = IN_HEAD.length + timeKey(0).length;

export function* windowSteps(
  reader: Reader,
  state: State,
  keys: KeyRange,
  walk: (keys: KeyRange) => Iterable<Step>,
): Generator<Step, void> {
  const headBytes = cellKeyOf(keys.from).length + SERIAL_BYTES;
  const isInHead = keys.from.length === headBytes + IN_HEAD_BYTES && keys.from[headBytes] === IN_HEAD;
  let [cell, dueMs] = ['', 0];
  for (const step of walk(isInHead ? { ...keys, from: keys.from.slice(0, headBytes) } : keys)) {
    if (step.type !== 'entry') {
      yield step;
      continue;
    }
    const { key, entry } = step;
    if (step.cell !== cell) {
      const head = reader.get(elementPrefix(step.cell, (step.header as CollectionHeader).generation));
      [cell, dueMs] = [step.cell, dueMsOf(state, decodeEntry(head as Slice))];
    }
    const tag = step.sub.latin1()[0];
    const shared = { type: 'window', key, cell, dueMs } as const;
    if (tag === ELEMENT_TAG)
      yield { ...shared, startMs: entry.timestampMs, endMs: entry.timestampMs + 1, payload: entry.payload };
    else if (state.kind.type === 'list') yield { type: 'bookkeeping', key };
    else {
      const panes = tag === PANE_TAG ? [decodePane(entry.payload)] : decodeHead(state, entry.payload).newest;
      for (const { startMs, endMs, content } of panes) {
        const at = tag === PANE_TAG ? key : key + IN_HEAD + timeKey(startMs);
        if (at >= keys.from) yield { ...shared, key: at, startMs, endMs, payload: content };
      }
    }
  }
}

/** Returns the step as clients see it, unless all its windows are gone. */
export function visibleInWindow(session: Session, state: State, step: WindowStep): Entry | undefined {
  const window = state.window as Windowing;
  const nowMs = windowClockMs(session, state, addressIn(step.cell).key);
  const isList = state.kind.type === 'list';
  let pane: Bounds | undefined = isList ? paneAt(window, step.startMs) : step;
  // Later writes may have kept an element's session open.
  if (isList && window.type === 'session' && goneAtMs(window, pane) <= nowMs)
    pane = new Panes(new Cell(session, state, step.cell)).lastBefore(step.endMs);
  if (!pane || goneAtMs(window, pane) <= nowMs) {
    session.reliesOnClock ||= state.timeDomain === 'processing';
    return undefined;
  }
  return isList ? elementEntry(step.startMs, step.payload) : windowEntry(state, step, step.payload);
}
