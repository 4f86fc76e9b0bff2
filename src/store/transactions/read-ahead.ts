import { LIMITS } from '../../base/limits.js';
import { cellKey, timerKey } from '../../state/encoding/keys.js';
import type { Operation, Timer } from '../../state/operations/operation.js';
import type { State } from '../../state/schema/descriptor.js';
import type { HashedKey } from '../../storage/key-value.js';
import type { Store } from '../store.js';
import { REQUEST_SLICE_WORK } from './operation-slice.js';

/** Enough to keep the memory system busy, and few enough to be in the processor's cache when their turn comes. */
const WINDOW_OPERATIONS = 64;
/** Decoding stops early once operations have this many values, which bounds their memory. */
const MAX_VALUES = 16_384;

export function cellKeyFor(state: State, operation: Operation): HashedKey {
  if (operation.cellKeyStateId !== state.id) {
    operation.cellKey = cellKey(state.id, operation);
    operation.cellKeyStateId = state.id;
  }
  return operation.cellKey as HashedKey;
}

export function timerKeyFor(operation: Operation, timer: Timer): HashedKey {
  operation.timerKey ??= timerKey(operation, timer);
  return operation.timerKey;
}

/** Returns the keys of the cells and timers that the operations will read first. They need not have been checked. */
function keysReadBy({ metadata }: Store, operations: Iterable<Operation>): HashedKey[] {
  const keys: HashedKey[] = [];
  let state: State | undefined;
  for (const operation of operations) {
    const { action, key, namespace } = operation;
    if (key.length + namespace.length > LIMITS.keyBytes) continue;
    if (state?.name !== operation.state) state = metadata.states.get(operation.state);
    if (state) keys.push(cellKeyFor(state, operation));
    else if (action.type === 'setTimer' || action.type === 'deleteTimer')
      keys.push(timerKeyFor(operation, action.timer));
  }
  return keys;
}

/** If stores have outgrown memory, gets the pages that the first of these operations will read from the disk. */
export function fetchPages(store: Store, operations: Iterable<Operation>): Promise<void> | undefined {
  if (!store.context.writeBuffers.pageFaults.areHappening) return undefined;
  return new ReadAhead(operations[Symbol.iterator](), store).fetchPages();
}

/**
 * Hands out a message's operations, and fetches their entries ahead of them: into the processor's cache always, and
 * from the disk on request. In a large store, waiting for those is otherwise the largest cost of an operation.
 */
export class ReadAhead implements Iterator<Operation> {
  private decoded: Operation[] = [];
  private index = 0;
  private windowEnd = 0;

  constructor(
    private readonly rest: Iterator<Operation>,
    private readonly store: Store | undefined,
  ) {}

  next(): IteratorResult<Operation> {
    if (this.index === this.windowEnd) this.startWindow();
    if (this.index === this.windowEnd) return { done: true, value: undefined };
    return { done: false, value: this.decoded[this.index++] as Operation };
  }

  /** If stores have outgrown memory, gets the pages for the next slice of operations from the disk. */
  fetchPages(): Promise<void> | undefined {
    const { store } = this;
    if (!store?.context.writeBuffers.pageFaults.areHappening) return undefined;
    this.decoded = this.decoded.slice(this.index);
    this.windowEnd -= this.index;
    this.index = 0;
    const known = this.decoded.length;
    this.decodeUpTo(REQUEST_SLICE_WORK);
    return store.engine.fetchPages(keysReadBy(store, this.decoded.slice(known)));
  }

  private startWindow(): void {
    if (this.index === this.decoded.length) {
      this.decoded = [];
      this.index = 0;
      this.decodeUpTo(WINDOW_OPERATIONS);
    }
    const window = this.decoded.slice(this.index, this.index + WINDOW_OPERATIONS);
    this.windowEnd = this.index + window.length;
    if (window.length > 1) this.store?.engine.prefetch(keysReadBy(this.store, window));
  }

  private decodeUpTo(count: number): void {
    for (let values = 0; this.decoded.length < count && values <= MAX_VALUES; ) {
      const next = this.rest.next();
      if (next.done) return;
      this.decoded.push(next.value);
      values += countValues(next.value);
    }
  }
}

function countValues({ action }: Operation): number {
  if (action.type === 'append' || action.type === 'replace') return action.values.length;
  return action.type === 'ackEvents' ? action.tokens.length : 0;
}
