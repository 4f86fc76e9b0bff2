import { LIMITS } from '../../base/limits.js';
import { fitsKind } from '../../state/encoding/accumulators.js';
import { fitsEvent } from '../../state/encoding/window-records.js';
import { paneAt, type Windowing } from '../../state/schema/windowing.js';
import { type ChangeRecord, isLogical } from '../../state/transfer/changes.js';
import type { EntryRecord, ExpiryRecord } from '../../state/transfer/logical-records.js';

/** Sequence numbers are stored in 48 bits, and a restored list must have room to grow. */
const MAX_SEQUENCE = 2 ** 47;

/** Throws a RangeError for a record that no store could have held. A valid checksum does not rule such records out. */
export function checkRecord(record: ChangeRecord): void {
  if (record.type === 'collection') checkSequence(0, record.appended + 1);
  if (!isLogical(record)) return;
  const keyBytes =
    record.key.length + record.namespace.length + (record.type === 'timer' ? 0 : record.mapKey.length);
  if (keyBytes > LIMITS.keyBytes) {
    throw new RangeError(
      `a key with its namespace and map key takes ${keyBytes} bytes, over ${LIMITS.keyBytes}`,
    );
  }
  if (record.type === 'timer') checkTime(record.timeMs);
  else checkEntry(record);
}

function checkEntry(record: EntryRecord | ExpiryRecord): void {
  const { state, payload } = record;
  if (payload.length > LIMITS.valueBytes) {
    throw new RangeError(`a value takes ${payload.length} bytes, over ${LIMITS.valueBytes}`);
  }
  if (
    !(record.type === 'expiry'
      ? fitsEvent(state, record.timestampMs, payload)
      : fitsKind(state.kind, payload))
  )
    throw new RangeError(`a value does not fit the kind of state ${state.name}`);
  if (state.scope !== 'keyed' && record.key.length > 0) {
    throw new RangeError(`an entry has a key, but state ${state.name} is not keyed`);
  }
  checkTime(record.timestampMs);
  if (record.type === 'expiry') checkTime(record.expiresAtMs);
  else if (record.ownTtlMs !== undefined && !(Number.isSafeInteger(record.ownTtlMs) && record.ownTtlMs > 0)) {
    throw new RangeError('a TTL is not a whole number above 0');
  } else if (record.ownTtlMs !== undefined && (state.window || state.expiresWhole)) {
    throw new RangeError(`an entry has a TTL of its own, which state ${state.name} does not take`);
  } else if (state.window) checkPane(state.window, record);
  else {
    if (state.kind.type === 'list') checkSequence(record.sequence, record.appended);
    checkTime(record.renewedMs ?? 0);
  }
}

function checkPane(windowing: Windowing, { timestampMs, window }: EntryRecord): void {
  if (!window) return;
  checkTime(window.endMs);
  checkTime(window.dueMs);
  if (windowing.type !== 'session' && window.endMs > paneAt(windowing, timestampMs).endMs)
    throw new RangeError('an entry reaches past the end of its pane');
}

function checkTime(timeMs: number): void {
  if (!Number.isSafeInteger(timeMs)) throw new RangeError('a time is not a whole number below 2^53');
}

function checkSequence(sequence: number, appended: number): void {
  const isWhole = Number.isInteger(sequence) && Number.isInteger(appended);
  if (isWhole && sequence >= 0 && sequence < appended && appended <= MAX_SEQUENCE) return;
  throw new RangeError('an element is numbered outside its list');
}
