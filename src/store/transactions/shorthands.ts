// The calls that stand for one read or write.
import { EbbError, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { describeKey, type KeyPage } from '../../state/operations/key-contents.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import { type ScanPage, type ScanQuery, scan } from '../../state/operations/scan.js';
import type { Encoding } from '../../state/schema/descriptor.js';
import { checkDeclared } from '../../state/schema/mismatch.js';
import type { Session } from '../../state/session.js';
import type { Store } from '../store.js';
import { apply } from './apply.js';
import { checkSize } from './check-operation.js';
import type { Admit } from './execute.js';

export async function executeOnValue(store: Store, operation: Operation, admit: Admit): Promise<Result> {
  const work = (session: Session): Result => {
    const { name, kind } = session.state(operation.state);
    if (kind.type !== 'value') {
      throw new EbbError(
        'WRONG_KIND',
        `State ${quote(name)} is a ${kind.type} state, not a value. Use Execute.`,
      );
    }
    const result = apply(store, session, operation);
    admit(resultBytes(result));
    return result;
  };
  const release = store.isClaimed ? undefined : await store.takeTurn();
  try {
    return store.isClaimed ? store.peek(work) : store.transact(work);
  } finally {
    release?.();
    await store.durableForAnswer();
  }
}

export async function scanState(
  store: Store,
  name: string,
  query: ScanQuery,
  declared?: Encoding,
): Promise<ScanPage> {
  checkSize('key_prefix', query.keyPrefix.length, LIMITS.keyBytes);
  const page = store.peek((session) => {
    const state = session.state(name);
    checkDeclared(state, declared);
    return scan(session, state, query);
  });
  await store.durableForAnswer();
  return page;
}

export async function showKey(store: Store, key: Buffer, pageToken: Buffer): Promise<KeyPage> {
  checkSize('The key', key.length, LIMITS.keyBytes);
  const page = store.peek((session) => describeKey(session, key, pageToken));
  await store.durableForAnswer();
  return page;
}
