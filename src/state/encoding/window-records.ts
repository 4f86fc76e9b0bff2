// The records of a state with windows. Each cell is a collection, with three kinds of sub-key:
//   head     (empty)          older count, older through, [sum from, sum], then the newest panes
//   pane     01 start         start end content
//   element  02 time serial   a list's value
// A pane's content is an accumulator or, for a list, the count and size of its elements. A queued event's payload is
//   end late, then an accumulator, or the time and value of each element

import { ByteReader, ByteWriter, sliceOfLatin1 } from '../../base/bytes.js';
import { EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import type { Key } from '../../storage/key-value.js';
import type { Descriptor } from '../schema/descriptor.js';
import type { Bounds } from '../schema/windowing.js';
import { accumulatorBytes, doubles, fitsKind } from './accumulators.js';
import { serialKey, timeKey } from './keys.js';

export const HEAD: Slice = EMPTY_SLICE;
export const PANE_TAG = '\x01';
export const ELEMENT_TAG = '\x02';

export interface Pane extends Bounds {
  readonly content: Slice;
}

export interface Head {
  /** How many panes have records of their own. */
  olderCount: number;
  /** None of those starts later, and all of `newest` do. */
  olderThroughMs: number;
  /** For a rolling aggregate: the total of the older panes from a time on, which spares most answers a range. */
  olderTotal: { readonly fromMs: number; readonly content: Slice } | undefined;
  /** In time order. */
  newest: Pane[];
}

export interface Element {
  readonly timeMs: number;
  readonly payload: Slice;
}

export interface WindowContent extends Bounds {
  readonly isLate: boolean;
  /** An aggregate has one, at the window's start. */
  readonly elements: readonly Element[];
}

const BOUNDS_BYTES = 16;
const HEAD_BYTES = 13;

export function paneKey(startMs: number): Key {
  return PANE_TAG + timeKey(startMs);
}

export function elementSubKey(timeMs: number, serial: number): Slice {
  return sliceOfLatin1(ELEMENT_TAG + timeKey(timeMs) + serialKey(serial));
}

export function listContent(count: number, sizeBytes: number): Slice {
  return doubles(count, sizeBytes);
}

export function elementCountOf(content: Slice | undefined): number {
  return content?.doubleAt(0) ?? 0;
}

export function elementBytesOf(content: Slice | undefined): number {
  return content?.doubleAt(8) ?? 0;
}

export function encodePane(pane: Pane): Slice {
  const record = Slice.allocate(BOUNDS_BYTES + pane.content.length);
  writePane(record, 0, pane);
  return record;
}

export function decodePane(record: Slice): Pane {
  return paneIn(record, 0, record.length - BOUNDS_BYTES);
}

export function encodeHead({ olderCount, olderThroughMs, olderTotal, newest }: Head): Slice {
  let at = HEAD_BYTES + (olderTotal ? 8 + olderTotal.content.length : 0);
  const paneBytes = BOUNDS_BYTES + (newest[0]?.content.length ?? 0);
  const record = Slice.allocate(at + newest.length * paneBytes);
  record.setUint32(0, olderCount);
  record.setDouble(4, olderThroughMs);
  record.setByte(12, olderTotal ? 1 : 0);
  if (olderTotal) {
    record.setDouble(HEAD_BYTES, olderTotal.fromMs);
    record.setBytes(HEAD_BYTES + 8, olderTotal.content);
  }
  for (const pane of newest) {
    writePane(record, at, pane);
    at += paneBytes;
  }
  return record;
}

/** The panes' contents lie in `record`. */
export function decodeHead(state: Descriptor, record: Slice | undefined): Head {
  const head: Head = { olderCount: 0, olderThroughMs: -Infinity, olderTotal: undefined, newest: [] };
  if (!record) return head;
  const sizeBytes = contentBytes(state);
  let at = HEAD_BYTES;
  head.olderCount = record.uint32At(0);
  head.olderThroughMs = record.doubleAt(4);
  if (record.byteAt(12) === 1) {
    head.olderTotal = { fromMs: record.doubleAt(at), content: record.part(at + 8, sizeBytes) };
    at += 8 + sizeBytes;
  }
  const paneBytes = BOUNDS_BYTES + sizeBytes;
  head.newest = new Array<Pane>(Math.ceil((record.length - at) / paneBytes));
  for (let index = 0; at < record.length; at += paneBytes)
    head.newest[index++] = paneIn(record, at, sizeBytes);
  return head;
}

export function encodeWindow({ kind }: Descriptor, { endMs, isLate, elements }: WindowContent): Slice {
  const writer = new ByteWriter(64).double(endMs).uint8(isLate ? 1 : 0);
  for (const { timeMs, payload } of elements) {
    if (kind.type === 'list') writer.double(timeMs).bytes(payload);
    else writer.slice(payload);
  }
  return writer.written();
}

export function decodeWindow({ kind }: Descriptor, startMs: number, record: Slice): WindowContent {
  const reader = new ByteReader(record);
  const [endMs, isLate] = [reader.double(), reader.uint8() === 1];
  const elements: Element[] = [];
  if (kind.type !== 'list') elements.push({ timeMs: startMs, payload: record.from(9) });
  else while (!reader.isAtEnd) elements.push({ timeMs: reader.double(), payload: reader.slice() });
  return { startMs, endMs, isLate, elements };
}

/** Whether a queued event of the state can have this payload. Throws a RangeError if it is cut short. */
export function fitsEvent(state: Descriptor, timestampMs: number, payload: Slice): boolean {
  if (!state.window) return fitsKind(state.kind, payload);
  const { endMs, elements } = decodeWindow(state, timestampMs, payload);
  const fits = ({ timeMs, payload }: Element): boolean =>
    Number.isSafeInteger(timeMs) && timeMs >= timestampMs && timeMs < endMs && fitsKind(state.kind, payload);
  return Number.isSafeInteger(endMs) && elements.length > 0 && elements.every(fits);
}

function contentBytes({ kind }: Descriptor): number {
  return accumulatorBytes(kind) ?? 16;
}

function writePane(record: Slice, at: number, { startMs, endMs, content }: Pane): void {
  record.setDouble(at, startMs);
  record.setDouble(at + 8, endMs);
  record.setBytes(at + BOUNDS_BYTES, content);
}

function paneIn(record: Slice, at: number, sizeBytes: number): Pane {
  return {
    startMs: record.doubleAt(at),
    endMs: record.doubleAt(at + 8),
    content: record.part(at + BOUNDS_BYTES, sizeBytes),
  };
}
