// Refuses a bad operation before it has changed anything.
import { EbbError, invalidOperation, permissionDenied, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { checkTerm, type NumericKind, numericKindOf } from '../../state/encoding/accumulators.js';
import type { Action, Operation, StateAction, StoreAction } from '../../state/operations/operation.js';
import type { State } from '../../state/schema/descriptor.js';
import { checkDeclared } from '../../state/schema/mismatch.js';
import type { StoreContext } from '../store.js';

/** An upper bound on what a list element adds to a transaction besides its value, key and namespace. */
const ELEMENT_OVERHEAD_BYTES = 208;

function takes({ kind, window, expiresWhole }: State, type: StateAction['type']): boolean {
  switch (type) {
    case 'get':
      return kind.type !== 'list';
    case 'put':
    case 'expect':
      return kind.type === 'value' || (kind.type === 'map' && !kind.reducing);
    case 'add':
      return numericKindOf(kind) !== undefined;
    case 'append':
      return kind.type === 'list';
    case 'replace':
      return kind.type === 'list' && !window;
    case 'range':
      return kind.type === 'list' || kind.type === 'map';
    case 'remove':
      return kind.type === 'map';
    case 'touch':
      return !window && (kind.type !== 'list' || expiresWhole === true);
    case 'clear':
      return true;
  }
}

export function isStateAction(action: Action): action is StateAction {
  switch (action.type) {
    case 'get':
    case 'put':
    case 'expect':
    case 'add':
    case 'append':
    case 'replace':
    case 'range':
    case 'remove':
    case 'clear':
    case 'touch':
      return true;
    default:
      return false;
  }
}

export function isRead({ type }: Action): boolean {
  return type === 'get' || type === 'range' || type === 'expect';
}

export function storesEntries({ type }: Action): boolean {
  return type === 'put' || type === 'add' || type === 'append' || type === 'replace';
}

/** Whether the operation leaves even expired entries as they are. */
export function isPeek({ action, peek }: Operation): boolean {
  return (
    isRead(action) && (peek || action.type === 'expect' || (action.type === 'range' && action.countOnly))
  );
}

/** `clockMs` is the state's clock. A time that it has reached is never in the future. */
export function checkStateOperation(
  context: StoreContext,
  state: State,
  operation: Operation,
  action: StateAction,
  clockMs: number,
): void {
  checkDeclared(state, operation.declared);
  checkKind(state, action);
  if (state.scope !== 'keyed' && operation.key.length > 0) {
    throw invalidOperation(`State ${quote(state.name)} is not keyed. Leave the key empty.`);
  }
  if (operation.peek && !isRead(action))
    throw invalidOperation(`Only reads can peek, and not ${action.type}.`);
  checkKeyBytes(operation, mapKeyBytes(action));
  checkContent(state, operation, action);

  const { ttlMs, eventTimeMs } = operation;
  const stamps = storesEntries(action) || action.type === 'touch';
  if (ttlMs !== undefined && !stamps) {
    throw invalidOperation(
      `ttl_ms goes with put, add, append, replace and touch, and not with ${action.type}.`,
    );
  }
  if (ttlMs !== undefined && (state.window || state.expiresWhole)) {
    const cause = state.window ? 'has windows' : 'expires whole';
    throw invalidOperation(`State ${quote(state.name)} ${cause}, so an entry cannot have a TTL of its own.`);
  }
  if (ttlMs !== undefined && !(Number.isSafeInteger(ttlMs) && ttlMs > 0)) {
    throw invalidOperation('ttl_ms must be above 0 and below 2^53.');
  }
  if (state.timeDomain === 'processing') {
    if (action.type !== 'put' || !action.ifNewer) return;
    throw invalidOperation(
      `if_newer compares event times, and state ${quote(state.name)} is in processing time.`,
    );
  }
  if (eventTimeMs !== undefined) {
    if (eventTimeMs <= clockMs) checkTime('event_time_ms', eventTimeMs);
    else checkEventTime(context, 'event_time_ms', eventTimeMs);
  } else if (stamps && !(action.type === 'replace' && action.values.length === 0)) {
    throw new EbbError(
      'EVENT_TIME_REQUIRED',
      `State ${quote(state.name)} is in event time. Set event_time_ms to the time of the record.`,
    );
  }
}

export function checkStoreOperation(context: StoreContext, operation: Operation, action: StoreAction): void {
  if (action.type === 'malformed') throw action.error;
  if (action.type === 'denied') throw permissionDenied();
  if (operation.state !== '' || operation.peek || operation.ttlMs !== undefined) {
    throw invalidOperation(`${action.type} acts on the store. Leave state, ttl_ms and peek unset.`);
  }
  switch (action.type) {
    case 'setTimer':
    case 'deleteTimer':
      checkKeyBytes(operation, 0);
      checkTime('time_ms', action.timer.timeMs);
      break;
    case 'eraseKey':
      checkKeyBytes(operation, 0);
      if (operation.namespace.length > 0)
        throw invalidOperation('eraseKey covers all namespaces. Leave namespace empty.');
      break;
    case 'advanceWatermark':
      if (action.progress !== 'idle') checkEventTime(context, 'The watermark', action.progress);
      break;
    case 'setClock':
      checkTime('time_ms', action.timeMs);
      break;
    case 'setPosition':
      checkSize("A source's name", Buffer.byteLength(action.source), LIMITS.labelBytes);
      break;
  }
}

export function checkSize(what: string, sizeBytes: number, limitBytes: number): void {
  if (sizeBytes <= limitBytes) return;
  throw new EbbError(
    'TOO_LARGE',
    `${what} takes ${sizeBytes} bytes, and the limit is ${limitBytes}. Send less.`,
  );
}

function checkKind(state: State, action: StateAction): void {
  const { name, kind, expiresWhole } = state;
  const isMap = kind.type === 'map';
  const isOfKind = takes(state, action.type);
  const hasMapKey = mapKeyBytes(action) >= 0;
  if (!isOfKind || (!isMap && hasMapKey)) {
    const what = isOfKind ? 'a map key' : action.type;
    throw new EbbError(
      'WRONG_KIND',
      `State ${quote(name)} is ${describeKind(state)}, which does not take ${what}.`,
    );
  }
  if (expiresWhole && action.type === 'touch') {
    if (hasMapKey) throw invalidOperation(`State ${quote(name)} expires whole. Give touch no map_key.`);
  } else if (isMap && action.type !== 'range' && action.type !== 'clear' && !hasMapKey) {
    throw invalidOperation(`State ${quote(name)} is a map. Give ${action.type} a map_key.`);
  }
}

function describeKind({ kind, window }: State): string {
  if (kind.type === 'map' && kind.reducing) return 'a map of counters';
  return `a ${kind.type} state${window ? ' with windows' : ''}`;
}

/** Returns the length of the action's longest map key, or -1 if it has none. */
function mapKeyBytes(action: StateAction): number {
  switch (action.type) {
    case 'get':
    case 'put':
    case 'add':
    case 'touch':
    case 'remove':
    case 'expect':
      return action.mapKey?.length ?? -1;
    case 'range':
      return Math.max(action.fromMapKey?.length ?? -1, action.toMapKey?.length ?? -1);
    default:
      return -1;
  }
}

function checkKeyBytes({ key, namespace }: Operation, mapKeyBytes: number): void {
  const sizeBytes = key.length + namespace.length + Math.max(0, mapKeyBytes);
  checkSize('The key, with namespace and map key,', sizeBytes, LIMITS.keyBytes);
}

function checkContent({ kind }: State, { key, namespace }: Operation, action: StateAction): void {
  if (action.type === 'put') checkSize('The value', action.value.length, LIMITS.valueBytes);
  if (action.type === 'add') checkTerm(numericKindOf(kind) as NumericKind, action.term);
  if (action.type !== 'append' && action.type !== 'replace') return;
  let sizeBytes = action.values.length * (ELEMENT_OVERHEAD_BYTES + 2 * (key.length + namespace.length));
  for (const value of action.values) {
    checkSize('A value', value.length, LIMITS.valueBytes);
    sizeBytes += value.length;
  }
  checkSize(`Storing ${action.values.length} elements at once`, sizeBytes, LIMITS.transactionBytes);
}

function checkTime(what: string, timeMs: number): void {
  if (!Number.isSafeInteger(timeMs)) throw invalidOperation(`${what} must be below 2^53 in magnitude.`);
}

export function checkEventTime({ clock, futureMs }: StoreContext, what: string, timeMs: number): void {
  // Records are not refused while the server doubts a step of the wall clock, which may be a true correction.
  if (timeMs > clock.wallMs() + futureMs && timeMs > clock.nowMs() + futureMs) {
    throw new EbbError(
      'TIME_IN_FUTURE',
      `${what} is ${timeMs}, more than ${futureMs} ms ahead of the server's clock. Times are in milliseconds.`,
    );
  }
  checkTime(what, timeMs);
}
