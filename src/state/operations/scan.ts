import { NO_BYTES } from '../../base/bytes.js';
import { PAGE } from '../../base/limits.js';
import { addressOf, serialKey, toKey } from '../encoding/keys.js';
import { pageToken, positionIn } from '../encoding/page-tokens.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { isVisible, livenessOf } from '../ttl/ttl.js';
import { visibleInWindow } from '../windows/window-steps.js';
import { present } from './entries.js';
import type { KeyedEntry } from './operation.js';
import { EXAMINED } from './ranges.js';
import { keyedEntryBytes } from './result-size.js';
import { type Step, sizeOfStep, walk } from './walk.js';

export interface ScanQuery {
  readonly keyPrefix: Buffer;
  readonly limit: number;
  readonly pageToken: Buffer;
}

export interface ScanPage {
  readonly entries: readonly KeyedEntry[];
  readonly nextPageToken: Buffer;
}

/** Returns one page of a state's entries across keys. It renews and removes nothing. */
export function scan(session: Session, state: State, query: ScanQuery): ScanPage {
  const thisRead = session.metadata.buildId + serialKey(state.id) + toKey(query.keyPrefix);
  const maxEntries = Math.min(query.limit || Infinity, PAGE.entries);
  const workLimit = session.work + EXAMINED.entries;
  const entries: KeyedEntry[] = [];
  let pageBytes = 0;
  for (const step of walk(session.kv, state, positionIn(query.pageToken, thisRead), query.keyPrefix)) {
    const entry = visibleEntry(session, state, step);
    if (entry) pageBytes += keyedEntryBytes(entry);
    const isFull = entries.length >= maxEntries || (entries.length > 0 && pageBytes > PAGE.bytes);
    if ((entry && isFull) || session.work >= workLimit) {
      return { entries, nextPageToken: pageToken(thisRead, step.key) };
    }
    session.spend(sizeOfStep(step));
    if (entry) entries.push(entry);
  }
  return { entries, nextPageToken: NO_BYTES };
}

export function visibleEntry(session: Session, state: State, step: Step): KeyedEntry | undefined {
  if (step.type === 'window') {
    const entry = visibleInWindow(session, state, step);
    return entry && { ...addressOf(step.cell), entry };
  }
  if (step.type !== 'entry' || !isVisible(state, livenessOf(session, state, step.entry))) return undefined;
  const entry = present(state, step.sub, step.entry, step.entry.payload.copy(), session.clockOf(state));
  return { ...addressOf(step.cell), entry };
}
