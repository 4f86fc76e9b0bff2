import { z } from 'zod';
import { EbbError, quote } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import type { Slice } from '../base/slices/slice.js';
import { type Reader, withPrefix } from '../storage/key-value.js';
import { metaKey, metaNameOf } from './encoding/keys.js';
import type { Position, SetPosition } from './operations/operation.js';
import { label } from './schema/descriptor.js';
import type { Session } from './session.js';

const PREFIX = 'position/';
const OFFSET_BYTES = 8;

/** The fields of a position in JSON, besides its source and offset. */
export const logFields = { logId: label.optional(), logEpoch: z.uint32().optional() };

export function setPosition(session: Session, position: SetPosition): void {
  const { source, offset, expectedOffset } = position;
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
  session.kv.put(key, encodePosition(position));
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
    ...(record.length > OFFSET_BYTES &&
      (JSON.parse(record.from(OFFSET_BYTES).toString()) as Partial<Position>)),
  }));
}

/** The offset, and then JSON for what is known of its log. */
function encodePosition({ offset, logId, logEpoch }: Position): Buffer {
  const log = logId === undefined && logEpoch === undefined ? '' : JSON.stringify({ logId, logEpoch });
  const record = Buffer.concat([Buffer.alloc(OFFSET_BYTES), Buffer.from(log)]);
  record.writeBigInt64BE(offset);
  return record;
}

/** Returns the position as files have it. JSON's numbers do not hold 64 bits. */
export function positionToJson({
  source,
  offset,
  ...log
}: Position): Omit<Position, 'offset'> & { offset: string } {
  return { source, offset: String(offset), ...log };
}
