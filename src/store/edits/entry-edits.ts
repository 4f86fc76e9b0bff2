// `edits/` has the changes that an operator makes by hand. Each runs under the lock of `Store.withAdminLock`, so it
// works on a claimed store, but never beside a connected owner. Each commits as a write that no source can replay, so
// a repair or a takeover never discards it unnoticed. This file changes entries and timers, and `store-edits.ts` a TTL
// and the ownership. `job/plan/progress-edits.ts` moves positions and watermarks, and `host/edit-store.ts` runs them all.
import { EbbError, invalidOperation, quote } from '../../base/errors.js';
import { OWN_PREFIX } from '../../base/names.js';
import { EMPTY_SLICE, type Slice } from '../../base/slices/slice.js';
import { Cell, POINT } from '../../state/cell.js';
import {
  checkTerm,
  doubles,
  fitsKind,
  fold,
  type NumericKind,
  numericKindOf,
} from '../../state/encoding/accumulators.js';
import { cellKey } from '../../state/encoding/keys.js';
import type { StoredEntry } from '../../state/encoding/records.js';
import { present } from '../../state/operations/entries.js';
import type { Operation, Result, Stats, Timer } from '../../state/operations/operation.js';
import type { State } from '../../state/schema/descriptor.js';
import { checkJson } from '../../state/schema/json-codec.js';
import type { Session } from '../../state/session.js';
import { timeOfOperation } from '../../state/ttl/ttl.js';
import type { WriteLock } from '../transactions/write-lock.js';

export interface Target extends Pick<Operation, 'state' | 'key' | 'namespace' | 'eventTimeMs' | 'ttlMs'> {
  readonly mapKey?: Slice;
}

export function checkNotOwn(name: string): void {
  if (name.startsWith(OWN_PREFIX))
    throw invalidOperation(`ebbstore keeps ${quote(name)} for itself, so it cannot be changed by hand.`);
}

export function putEntry(lock: WriteLock, target: Target, value: Slice, ifAbsent: boolean): Promise<Result> {
  const { mapKey } = target;
  return inTransaction(lock, (session, run) => {
    checkJson(editable(session, target), value, mapKey);
    return run({ ...target, peek: false, action: { type: 'put', value, mapKey, ifAbsent, ifNewer: false } });
  });
}

/** Removes a map entry, or the whole cell. The result counts only the entries that had not expired. */
export function deleteEntries(lock: WriteLock, target: Target): Promise<Result> {
  const { mapKey } = target;
  return inTransaction(lock, async (session, run) => {
    const state = editable(session, target);
    const held = (): number => session.statisticsOf(state).entries + session.statisticsOf(state).cleanedUp;
    const before = held();
    await run({ ...target, peek: false, action: mapKey ? { type: 'remove', mapKey } : { type: 'clear' } });
    return { type: 'erased', entries: before - held(), timers: 0, more: false };
  });
}

export function addToCounter(lock: WriteLock, target: Target, term: bigint | number): Promise<Result> {
  return inTransaction(lock, (session, run) => {
    editable(session, target);
    return run(adding(target, term));
  });
}

export function setCounter(
  lock: WriteLock,
  target: Target,
  content: bigint | number | Stats,
): Promise<Result> {
  return inTransaction(lock, async (session, run) => {
    const state = editable(session, target);
    if (state.window)
      throw new EbbError('WRONG_KIND', `State ${quote(state.name)} has windows, which can only be added to.`);
    // Adding 0 applies every rule of a write: the checks, the TTL, and the event of an entry that has expired.
    const added = await run(adding(target, 0n));
    if (added.type !== 'entry') return added;
    const timeMs = timeOfOperation(session, state, target.eventTimeMs);
    const payload = payloadOf(numericKindOf(state.kind) as NumericKind, content, timeMs);
    const cell = new Cell(session, state, cellKey(state.id, target));
    const sub = target.mapKey ?? POINT;
    const stored = cell.load(sub) as StoredEntry;
    cell.store(sub, stored, stored, payload);
    return { type: 'entry', entry: present(state, sub, stored, payload, timeMs) };
  });
}

export function removeTimer(lock: WriteLock, key: Slice, namespace: Slice, timer: Timer): Promise<Result> {
  return inTransaction(lock, async (session, run) => {
    const before = session.metadata.counters.timers;
    await run({ state: '', key, namespace, peek: false, action: { type: 'deleteTimer', timer } });
    return { type: 'erased', entries: 0, timers: before - session.metadata.counters.timers, more: false };
  });
}

/** Commits a page at a time, and keeps the lock throughout, so that no owner sees half of the key. */
export async function eraseWholeKey(lock: WriteLock, key: Slice): Promise<Result> {
  const erase: Operation = {
    state: '',
    key,
    namespace: EMPTY_SLICE,
    peek: false,
    action: { type: 'eraseKey' },
  };
  const total = { type: 'erased' as const, entries: 0, timers: 0, more: false };
  for (; ; await lock.store.betweenSlices()) {
    const page = (await inTransaction(lock, (_session, run) => run(erase))) as typeof total;
    total.entries += page.entries;
    total.timers += page.timers;
    if (!page.more) return total;
  }
}

function editable(session: Session, { state }: Target): State {
  checkNotOwn(state);
  return session.state(state);
}

function adding(target: Target, term: bigint | number): Operation {
  return { ...target, peek: false, action: { type: 'add', term, mapKey: target.mapKey } };
}

function payloadOf(kind: NumericKind, content: bigint | number | Stats, timeMs: number): Slice {
  if ((kind.type === 'stats') !== (typeof content === 'object'))
    throw new EbbError('WRONG_KIND', 'Give stats for a state that holds stats, and a number for any other.');
  if (typeof content !== 'object') {
    checkTerm(kind, content);
    return fold(kind, undefined, content, timeMs);
  }
  const { count, sum, min, max, mean, variance } = content;
  const payload = doubles(count, sum, min, max, mean, variance * count);
  if (fitsKind(kind, payload) && min <= max && variance >= 0) return payload;
  throw invalidOperation(
    'Stats need a count above 0, a min of at most the max, and a variance of at least 0.',
  );
}

/** Commits if `work` succeeds. Its `run` applies one operation, however many slices that takes. */
async function inTransaction(
  lock: WriteLock,
  work: (session: Session, run: (operation: Operation) => Promise<Result>) => Promise<Result>,
): Promise<Result> {
  const transaction = lock.begin('write');
  const run = async (operation: Operation): Promise<Result> => {
    for (; ; await lock.store.betweenSlices()) {
      const result = transaction.apply(operation);
      if (result) return result;
    }
  };
  try {
    const result = await work(transaction.session, run);
    transaction.commit(result);
    return result;
  } finally {
    transaction.end();
  }
}
