import { EbbError, quote } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import type { Slice } from '../base/slices/slice.js';
import { type Reader, withPrefix } from '../storage/key-value.js';
import { metaKey, metaNameOf } from './encoding/keys.js';
import type { Position, SetPosition } from './operations/operation.js';
import type { Session } from './session.js';

const PREFIX = 'position/';

export function setPosition(session: Session, { source, offset, expectedOffset }: SetPosition): void {
  const key = metaKey(PREFIX + source);
  const stored = session.kv.get(key)?.int64At(0);
  const isInOrder =
    expectedOffset === undefined
      ? stored === undefined || offset > stored
      : expectedOffset === (stored ?? 0n);
  if (!isInOrder) {
    const wanted = expectedOffset === undefined ? `before ${offset}` : `at ${expectedOffset}`;
    throw new EbbError(
      'POSITION_MISMATCH',
      `Source ${quote(source)} is at offset ${stored ?? 0n}, not ${wanted}. Resume from the stored offset.`,
      { stored_offset: String(stored ?? 0n) },
    );
  }
  if (stored === undefined) {
    if (session.metadata.counters.positions >= LIMITS.positions) {
      throw new EbbError(
        'LIMIT_REACHED',
        `A store keeps at most ${LIMITS.positions} positions. Use more stores.`,
      );
    }
    session.changeCounters().positions++;
  }
  const record = Buffer.allocUnsafe(8);
  record.writeBigInt64BE(offset);
  session.kv.put(key, record);
}

/** The source `from` must have a position, and `to` must have none. */
export function renamePosition({ kv }: Session, from: string, to: string): void {
  kv.put(metaKey(PREFIX + to), kv.get(metaKey(PREFIX + from)) as Slice);
  kv.delete(metaKey(PREFIX + from));
}

export function listPositions(reader: Reader): Position[] {
  return Array.from(reader.range(withPrefix(metaKey(PREFIX))), ([key, record]) => ({
    source: metaNameOf(key).slice(PREFIX.length),
    offset: record.int64At(0),
  }));
}
