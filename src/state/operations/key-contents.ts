// All that a store holds under one key, across states and namespaces: showing it, and erasing it.

import { NO_BYTES } from '../../base/bytes.js';
import { PAGE } from '../../base/limits.js';
import type { Bytes, Slice } from '../../base/slices/slice.js';
import {
  firstPairs,
  type Key,
  type KeyRange,
  prefixEnd,
  resumed,
  withPrefix,
} from '../../storage/key-value.js';
import { Cell, POINT } from '../cell.js';
import { cellKeyOf, firstCellKey, shardOf, timerKeyOf, timersOfKey, toKey } from '../encoding/keys.js';
import { pageToken, positionIn } from '../encoding/page-tokens.js';
import { decodeEntry } from '../encoding/records.js';
import { isCollection, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { queuedEvent } from '../timers/events.js';
import { removeTimer, timerAt } from '../timers/timers.js';
import { dequeueExpiry, expiriesOf } from '../ttl/expiry-queue.js';
import type { Event, KeyedEntry, Result } from './operation.js';
import { EXAMINED } from './ranges.js';
import { eventBytes, keyedEntryBytes } from './result-size.js';
import { visibleEntry } from './scan.js';
import { sizeOfStep, walkRange } from './walk.js';

export type StateEntry = KeyedEntry & { readonly state: string };

export interface KeyPage {
  readonly entries: readonly StateEntry[];
  /** The key's timers, due or not, and its queued expiries. They carry no tokens. */
  readonly events: readonly Event[];
  readonly nextPageToken: Buffer;
}

export function describeKey(session: Session, key: Buffer, token: Buffer): KeyPage {
  const thisRead = `${session.metadata.buildId}key/${toKey(key)}`;
  const page = { entries: [] as StateEntry[], events: [] as Event[], nextPageToken: NO_BYTES };
  const workLimit = session.work + EXAMINED.entries;
  let pageBytes = 0;
  for (const [at, item] of itemsOf(session, key, positionIn(token, thisRead) ?? '')) {
    if (item) pageBytes += 'token' in item ? eventBytes(item) : keyedEntryBytes(item) + item.state.length;
    const isEmpty = page.entries.length + page.events.length === 0;
    if (session.work >= workLimit || (!isEmpty && pageBytes > PAGE.bytes)) {
      return { ...page, nextPageToken: pageToken(thisRead, at) };
    }
    if (item && 'token' in item) page.events.push({ ...item, token: NO_BYTES });
    else if (item) page.entries.push(item);
  }
  return page;
}

/**
 * Erases up to a page of the key's entries, timers and queued expiries, and sets `more` if some remain. It
 * queues no expiry event, since an event would carry the last value.
 */
export function eraseKey(session: Session, key: Bytes): Result {
  const erased = { type: 'erased' as const, entries: 0, timers: 0, more: false };
  let steps = 0;
  const hasRoom = (): boolean => {
    session.spend();
    erased.more ||= steps++ >= PAGE.entries;
    return !erased.more;
  };

  const shard = shardOf(key);
  const states = keyedStates(session).filter((state) => {
    const { shardEntries, queuedExpiries } = session.statisticsOf(state);
    return (shardEntries[shard] !== 0 || queuedExpiries > 0) && state.name !== session.sparedState;
  });
  for (const state of states) {
    session.spend();
    const entriesBefore = session.statisticsOf(state).entries;
    for (let { from, to } = dataOfKey(state, key); ; ) {
      const [first] = firstPairs(session.kv, { from, to }, 1);
      if (!first) break;
      const cell = new Cell(session, state, cellKeyOf(first[0]));
      // Elements with no header are waiting to be reclaimed. Skipping them is free, so that each call makes
      // progress.
      if ((!isCollection(state) || cell.header) && !hasRoom()) break;
      if (isCollection(state)) cell.abandon();
      else cell.remove(POINT, decodeEntry(first[1]));
      from = prefixEnd(cell.key.text);
    }
    erased.entries += entriesBefore - session.statisticsOf(state).entries;
  }
  for (const [timerByKey] of firstPairs(session.kv, withPrefix(timersOfKey(key)), PAGE.entries + 1)) {
    if (!hasRoom()) break;
    removeTimer(session, timerKeyOf(timerByKey));
    erased.timers++;
  }
  for (const state of states) {
    const queued: Key[] = [];
    for (const at of expiriesOf(session, state, key)) {
      if (!hasRoom()) break;
      queued.push(at);
    }
    for (const at of queued) dequeueExpiry(session, state, at, session.kv.get(at) as Slice);
  }
  return erased;
}

/** Yields the key's items in storage order. A record with nothing to show yields only its storage key. */
function* itemsOf(
  session: Session,
  key: Buffer,
  resumeAt: Key,
): Generator<[Key, (StateEntry | Event)?], void> {
  for (const state of keyedStates(session)) {
    for (const step of walkRange(session.kv, state, resumed(dataOfKey(state, key), resumeAt))) {
      const entry = visibleEntry(session, state, step);
      yield [step.key, entry && { ...entry, state: state.name }];
      session.spend(sizeOfStep(step));
    }
  }
  for (const state of keyedStates(session)) {
    for (const at of expiriesOf(session, state, key, resumeAt)) {
      const record = session.kv.get(at) as Slice;
      yield [at, queuedEvent(state, at, record)];
      session.spend(record.length);
    }
  }
  for (const [timerByKey] of session.kv.range(resumed(withPrefix(timersOfKey(key)), resumeAt))) {
    const { namespace, timeDomain, timeMs } = timerAt(timerKeyOf(timerByKey));
    yield [timerByKey, { token: NO_BYTES, key, namespace, timer: { timeDomain, timeMs } }];
    session.spend();
  }
}

function keyedStates(session: Session): State[] {
  return [...session.metadata.states.values()]
    .filter(({ scope }) => scope === 'keyed')
    .sort((a, b) => a.id - b.id);
}

function dataOfKey(state: State, key: Bytes): KeyRange {
  return withPrefix(firstCellKey(state.id, shardOf(key), key));
}
