import { NO_BYTES } from '../../base/bytes.js';
import { PAGE } from '../../base/limits.js';
import { type Key, withPrefix } from '../../storage/key-value.js';
import { timerPrefix } from '../encoding/keys.js';
import { pageToken, positionIn } from '../encoding/page-tokens.js';
import type { Event } from '../operations/operation.js';
import { eventBytes } from '../operations/result-size.js';
import type { Session } from '../session.js';
import { dueRange, TIME_DOMAINS, timerAt } from './timers.js';

export interface TimerQuery {
  readonly due: boolean;
  /** 0 for a full page. */
  readonly limit: number;
  readonly pageToken: Buffer;
}

export interface TimerPage {
  /** They carry no tokens. */
  readonly timers: readonly Event[];
  readonly nextPageToken: Buffer;
}

/** Returns a page of the store's timers: those in event time first, and the earliest first. */
export function listTimers(session: Session, query: TimerQuery): TimerPage {
  const thisRead = `${session.metadata.buildId}timers`;
  const limit = Math.min(query.limit || PAGE.entries, PAGE.entries);
  const timers: Event[] = [];
  let pageBytes = 0;
  for (const at of timerKeys(session, query.due, positionIn(query.pageToken, thisRead))) {
    const { key, namespace, ...timer } = timerAt(at);
    const event = { token: NO_BYTES, key, namespace, timer };
    pageBytes += eventBytes(event);
    if (timers.length >= limit || pageBytes > PAGE.bytes)
      return { timers, nextPageToken: pageToken(thisRead, at) };
    timers.push(event);
  }
  return { timers, nextPageToken: NO_BYTES };
}

function* timerKeys(session: Session, isDueOnly: boolean, resumeAt: Key | undefined): Generator<Key, void> {
  const resumed = TIME_DOMAINS.findIndex((domain) => resumeAt?.startsWith(timerPrefix(domain)));
  for (const [index, domain] of TIME_DOMAINS.entries()) {
    const range = isDueOnly ? dueRange(session, domain) : withPrefix(timerPrefix(domain));
    if (!range || index < resumed) continue;
    const from = index === resumed ? (resumeAt as Key) : range.from;
    if (from >= range.to) continue;
    for (const [key] of session.kv.range({ from, to: range.to })) yield key;
  }
}
