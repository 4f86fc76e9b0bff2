// Refuses a bad operation before it has changed anything.
import { EbbError, invalidOperation, permissionDenied, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Action, Operation, StateAction, StoreAction } from '../../state/operations/operation.js';
import type { Kind, State } from '../../state/schema/descriptor.js';
import { checkDeclared } from '../../state/schema/mismatch.js';
import type { StoreContext } from '../store.js';

/** An upper bound on what a list element adds to a transaction besides its value, key and namespace. */
const ELEMENT_OVERHEAD_BYTES = 208;

/** Returns whether a state of this kind takes the action, or undefined for an action on the store. */
function takes(kind: Kind['type'], type: Action['type']): boolean | undefined {
  switch (type) {
    case 'get':
      return kind !== 'list';
    case 'put':
    case 'expect':
      return kind === 'value' || kind === 'map';
    case 'add':
      return kind === 'reducing' || kind === 'stats' || kind === 'decay';
    case 'append':
    case 'replace':
      return kind === 'list';
    case 'range':
      return kind === 'list' || kind === 'map';
    case 'remove':
      return kind === 'map';
    case 'clear':
      return true;
    default:
      return undefined;
  }
}

export function isStateAction(action: Action): action is StateAction {
  return takes('value', action.type) !== undefined;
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
  checkContent(operation, action);

  const { ttlMs, eventTimeMs } = operation;
  if (ttlMs !== undefined && !storesEntries(action)) {
    throw invalidOperation(`ttl_ms goes with put, add, append and replace, and not with ${action.type}.`);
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
  } else if (storesEntries(action) && !(action.type === 'replace' && action.values.length === 0)) {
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

function checkKind({ name, kind }: State, action: StateAction): void {
  const isMap = kind.type === 'map';
  const isOfKind = takes(kind.type, action.type);
  if (!isOfKind || (!isMap && mapKeyBytes(action) >= 0)) {
    const what = isOfKind ? 'a map key' : action.type;
    throw new EbbError(
      'WRONG_KIND',
      `State ${quote(name)} is a ${kind.type} state, which does not take ${what}.`,
    );
  }
  if (isMap && action.type !== 'range' && action.type !== 'clear' && mapKeyBytes(action) < 0) {
    throw invalidOperation(`State ${quote(name)} is a map. Give ${action.type} a map_key.`);
  }
}

/** Returns the length of the action's longest map key, or -1 if it has none. */
function mapKeyBytes(action: StateAction): number {
  switch (action.type) {
    case 'get':
    case 'put':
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

function checkContent({ key, namespace }: Operation, action: StateAction): void {
  if (action.type === 'put') checkSize('The value', action.value.length, LIMITS.valueBytes);
  if (action.type === 'add' && typeof action.term === 'number' && !Number.isFinite(action.term)) {
    throw invalidOperation('NaN and infinity cannot be added. Send a finite number.');
  }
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
