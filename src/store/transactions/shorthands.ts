// The calls that are shorthand for one read or write.

import { EbbError, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { describeKey, type KeyPage } from '../../state/operations/key-contents.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import { type ScanPage, type ScanQuery, scan } from '../../state/operations/scan.js';
import type { Encoding } from '../../state/schema/descriptor.js';
import { checkDeclared } from '../../state/schema/mismatch.js';
import { listTimers, type TimerPage, type TimerQuery } from '../../state/timers/timer-listing.js';
import type { Store } from '../store.js';
import { checkSize } from './check-operation.js';
import type { Admit } from './execute.js';
import type { PendingAnswer } from './pending-answer.js';
import { fetchPages } from './read-ahead.js';
import { runShared } from './shared-access.js';

export async function executeOnValue(
  store: Store,
  operation: Operation,
  admit: Admit,
): Promise<PendingAnswer<Result>> {
  await fetchPages(store, [operation]);
  return runShared(store, (transaction) => () => {
    const { name, kind } = transaction.session.state(operation.state);
    if (kind.type !== 'value') {
      throw new EbbError(
        'WRONG_KIND',
        `State ${quote(name)} is a ${kind.type} state, not a value. Use Execute.`,
      );
    }
    const result = transaction.apply(operation);
    if (result) admit(resultBytes(result));
    return result;
  });
}

export function scanState(
  store: Store,
  name: string,
  query: ScanQuery,
  declared?: Encoding,
): PendingAnswer<ScanPage> {
  checkSize('key_prefix', query.keyPrefix.length, LIMITS.keyBytes);
  return store.peek().run((session) => {
    const state = session.state(name);
    checkDeclared(state, declared);
    return scan(session, state, query);
  });
}

export function showTimers(store: Store, query: TimerQuery): PendingAnswer<TimerPage> {
  return store.peek().run((session) => listTimers(session, query));
}

export function showKey(store: Store, key: Buffer, pageToken: Buffer): PendingAnswer<KeyPage> {
  checkSize('The key', key.length, LIMITS.keyBytes);
  return store.peek().run((session) => describeKey(session, key, pageToken));
}
