import { EbbError, invalidOperation, quote } from '../../base/errors.js';
import type { Slice } from '../../base/slices/slice.js';
import { Cell, POINT } from '../../state/cell.js';
import { type NumericKind, numericKindOf } from '../../state/encoding/accumulators.js';
import { clear } from '../../state/operations/clear.js';
import { add, expect, get, put, remove, touch } from '../../state/operations/entries.js';
import { eraseKey } from '../../state/operations/key-contents.js';
import { append, replace } from '../../state/operations/lists.js';
import {
  DONE,
  type Operation,
  type Outcome,
  type Result,
  type StateAction,
  type StoreAction,
} from '../../state/operations/operation.js';
import { range } from '../../state/operations/ranges.js';
import { setPosition } from '../../state/positions.js';
import type { Session } from '../../state/session.js';
import { ackEvents, findDueEvents, pollEvents } from '../../state/timers/events.js';
import { deleteTimer, setTimer } from '../../state/timers/timers.js';
import { advanceInput, moveEventClock } from '../../state/timers/watermarks.js';
import { sweep } from '../../state/ttl/sweep.js';
import { touchWhole, writeWhole } from '../../state/ttl/whole-collections.js';
import { getWindow } from '../../state/windows/window-reads.js';
import { addToWindow, appendToWindow, clearWindows } from '../../state/windows/window-writes.js';
import { SLICE_WORK } from '../maintenance/slices.js';
import type { Store } from '../store.js';
import {
  checkStateOperation,
  checkStoreOperation,
  isPeek,
  isRead,
  isStateAction,
  storesEntries,
} from './check-operation.js';
import { cellKeyFor } from './read-ahead.js';

/** The approximate space that a list element takes besides its value. */
const ELEMENT_BYTES = 128;

/** Runs one operation in the session. An operation that is refused has written nothing. */
export function apply(store: Store, session: Session, operation: Operation): Outcome {
  const { action } = operation;
  session.spend();
  if (!isStateAction(action)) {
    checkStoreOperation(store.context, operation, action);
    return applyToStore(store, session, operation, action);
  }
  const state = session.state(operation.state);
  checkStateOperation(store.context, state, operation, action, session.clockOf(state));
  if (!isRead(action)) {
    checkWritable(store, session);
    const sizeBytes = addedBytes(action);
    if (sizeBytes !== undefined) checkRoom(store, session, sizeBytes);
  }
  const cell = new Cell(session, state, cellKeyFor(state, operation));
  const result = applyToState(cell, operation, action);
  store.skew.of(state).note(operation.key, cell);
  if (state.timeDomain === 'event' && storesEntries(action)) {
    const lateMs = session.clockOf(state) - (operation.eventTimeMs ?? Infinity);
    if (lateMs > 0) session.lateWrites.push({ state: state.name, lateMs, isDropped: result.type === 'late' });
  }

  const maxExpired = state.ttl?.incrementalEntries ?? 0;
  if (maxExpired > 0 && !session.isReadOnly && !isPeek(operation) && session.hasRoomForCleanup) {
    // Other keys may be behind the session's own event clock, but none is behind the store's.
    const throughMs =
      state.timeDomain === 'event' ? (session.metadata.progress.eventClockMs ?? -Infinity) : Infinity;
    sweep(session, state, {
      workLimit: session.work + SLICE_WORK,
      maxExpired,
      throughMs,
      cause: 'incremental',
    });
  }
  if (state.timeDomain === 'processing' || operation.eventTimeMs !== undefined) return result;
  const asOfMs = session.clockOf(state);
  return (result.type === 'entry' || result.type === 'page') && asOfMs > -Infinity
    ? { ...result, asOfMs }
    : result;
}

function applyToState(cell: Cell, operation: Operation, action: StateAction): Outcome {
  const { window, expiresWhole } = cell.state;
  if (window) return applyToWindows(cell, operation, action);
  if (expiresWhole && action.type === 'touch') return touchWhole(cell, operation);
  if (expiresWhole && action.type !== 'replace' && addedBytes(action) !== undefined)
    return writeWhole(cell, operation, (current) => applyToCell(current, operation, action) as Result);
  return applyToCell(cell, operation, action);
}

function applyToWindows(cell: Cell, operation: Operation, action: StateAction): Outcome {
  switch (action.type) {
    case 'add':
      return addToWindow(cell, cell.state.kind as NumericKind, operation, action.term);
    case 'append':
      return appendToWindow(cell, operation, action.values);
    case 'range':
      return range(cell, operation, action);
    case 'clear':
      return clearWindows(cell, operation);
    default:
      return getWindow(cell, operation);
  }
}

function applyToCell(cell: Cell, operation: Operation, action: StateAction): Outcome {
  switch (action.type) {
    case 'get':
      return get(cell, subKey(action.mapKey), operation);
    case 'put':
      return put(cell, subKey(action.mapKey), operation, action);
    case 'add':
      return add(
        cell,
        subKey(action.mapKey),
        numericKindOf(cell.state.kind) as NumericKind,
        operation,
        action.term,
      );
    case 'touch':
      return touch(cell, subKey(action.mapKey), operation);
    case 'append':
      return append(cell, operation, action.values);
    case 'replace':
      return replace(cell, operation, action.values);
    case 'range':
      return range(cell, operation, action);
    case 'remove':
      return remove(cell, subKey(action.mapKey), operation);
    case 'clear':
      return clear(cell, operation);
    case 'expect':
      return expect(cell, subKey(action.mapKey), operation, action.value);
  }
}

function applyToStore(store: Store, session: Session, operation: Operation, action: StoreAction): Result {
  if (action.type === 'commit' || action.type === 'rollback') {
    throw invalidOperation(`${action.type} is valid only on an Own stream.`);
  }
  if (action.type !== 'setClock') checkWritable(store, session);
  switch (action.type) {
    case 'setTimer':
      checkRoom(store, session, 0);
      setTimer(session, operation, action.timer);
      break;
    case 'deleteTimer':
      deleteTimer(session, operation, action.timer);
      break;
    case 'eraseKey':
      store.skew.forgetKey(operation.key);
      return eraseKey(session, operation.key);
    case 'pollEvents':
      return pollEvents(session, action.limit);
    case 'ackEvents':
      ackEvents(session, action.tokens);
      break;
    case 'advanceWatermark': {
      advanceInput(session, action.input, believable(store, action.progress));
      moveEventClock(session);
      const { watermarkMs, eventClockMs } = session.metadata.progress;
      return { type: 'clocks', watermarkMs, eventClockMs, eventsDue: findDueEvents(session) };
    }
    case 'setClock':
      setClock(store, session, action.timeMs);
      break;
    case 'setPosition':
      setPosition(session, action);
      break;
  }
  return DONE;
}

/**
 * Replaces a watermark that is too far ahead of the server's clock with the present time. Such a watermark
 * passes validation only while a jump of the wall clock is in doubt, and would expire state for good.
 */
function believable({ context }: Store, progress: number | 'idle'): number | 'idle' {
  const nowMs = context.clock.nowMs();
  return progress !== 'idle' && progress > nowMs + context.futureMs ? nowMs : progress;
}

function setClock(store: Store, session: Session, timeMs: number): void {
  if (!store.clock.isManual) {
    throw invalidOperation('The store follows the wall clock. Create one with manual_clock to use SetClock.');
  }
  const currentMs = Math.max(session.nowMs, store.clock.read());
  if (timeMs < currentMs)
    throw invalidOperation(`The clock is at ${currentMs}, and cannot go back to ${timeMs}.`);
  session.clockSetToMs = timeMs;
  // A peek keeps reading at the time of the open transaction, if one holds the clock.
  if (!session.isReadOnly || !store.clock.isHeld) session.nowMs = timeMs;
}

function checkWritable(store: Store, session: Session): void {
  if (!session.isReadOnly) return;
  store.fence?.checkHeld();
  throw new EbbError(
    'STORE_OWNED',
    `The store ${quote(store.name)} was claimed, and takes writes only from an owner. Write through Own.`,
  );
}

/** Returns about how many bytes the action stores, or undefined if it can only remove data. */
function addedBytes(action: StateAction): number | undefined {
  if (action.type === 'put') return action.value.length;
  if (action.type === 'add') return 0;
  if ((action.type !== 'append' && action.type !== 'replace') || action.values.length === 0) return undefined;
  return action.values.reduce((sum, { length }) => sum + length + ELEMENT_BYTES, 0);
}

export function checkRoom({ context, engine }: Store, { kv }: Session, sizeBytes: number): void {
  // `openTransactions` includes this transaction, unless it is a Pipeline slice or a single call.
  context.disk.checkWrite(engine, sizeBytes + Math.max(kv.sizeBytes, context.openTransactions.sizeBytes));
}

function subKey(mapKey: Slice | undefined): Slice {
  return mapKey ?? POINT;
}
