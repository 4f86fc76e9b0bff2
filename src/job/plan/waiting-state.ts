// The records of ordered inputs wait in a state of the store, so snapshots and rescaling carry them like any other.
// Each is an entry under its own key, whose deadline is its time.
//   namespace  time, and a serial that orders the key's records of that time
//   value      the input's name, the offset, and the client's payload
import { ByteReader, ByteWriter, sliceOfLatin1 } from '../../base/bytes.js';
import { LIMITS } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import { timeKey, timeOf } from '../../state/encoding/keys.js';
import { parseDescriptor } from '../../state/schema/descriptor.js';
import { TABLE_PREFIX_BYTES } from '../../storage/key-value.js';
import type { Offset } from './task.js';

const DECLARED = {
  name: 'ebbstore.waiting',
  kind: { type: 'value' },
  timeDomain: 'event',
  scope: 'keyed',
  notifyOnExpiry: true,
  codec: '',
};
export const WAITING_STATE = parseDescriptor(DECLARED);

const TIME_BYTES = timeKey(0).length;
export const WAITING_KEY_BYTES = LIMITS.keyBytes - 2 * TIME_BYTES;

/** As many offsets as leave room for the number of any input in a safe integer. */
const OFFSET_BITS = 42;

export interface WaitingRecord {
  readonly input: string;
  readonly offset: Offset;
  readonly payload: Slice;
}

export function serialFor(inputIndex: number, offset: Offset): number {
  return inputIndex * 2 ** OFFSET_BITS + Number(BigInt.asUintN(OFFSET_BITS, BigInt(offset)));
}

export function waitingNamespace(timeMs: number, serial: number): Slice {
  return sliceOfLatin1(timeKey(timeMs) + timeKey(serial));
}

/** Reads the serial at the end of a waiting record's storage key. */
export function serialIn(dataKey: string): number {
  return timeOf(dataKey.slice(-TABLE_PREFIX_BYTES - TIME_BYTES));
}

export function encodeWaiting({ input, offset, payload }: WaitingRecord): Slice {
  const writer = new ByteWriter(64 + payload.length);
  return writer.bytes(Buffer.from(input)).latin1(String(offset)).slice(payload).written();
}

export function decodeWaiting(value: Slice): WaitingRecord {
  const reader = new ByteReader(value);
  const [name, digits] = [reader.slice(), reader.latin1()];
  const offset = Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
  return { input: name.toString(), offset, payload: value.from(8 + name.length + digits.length).copy() };
}
