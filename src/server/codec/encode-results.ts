// Results of reads and writes are encoded by hand: the general encoder makes a dozen objects for each entry.

import { MAX_POOLED_BYTES } from '../../base/slices/block.js';
import { Slice } from '../../base/slices/slice.js';
import type { Bounds as BoundsMessage } from '../../gen/ebbstore/v1/Bounds.js';
import type { Entry as EntryMessage } from '../../gen/ebbstore/v1/Entry.js';
import type { ExecuteResponse } from '../../gen/ebbstore/v1/ExecuteResponse.js';
import type { OwnResponse } from '../../gen/ebbstore/v1/OwnResponse.js';
import type { Page as PageMessage } from '../../gen/ebbstore/v1/Page.js';
import type { PipelineResponse } from '../../gen/ebbstore/v1/PipelineResponse.js';
import type { Result as ResultMessage } from '../../gen/ebbstore/v1/Result.js';
import type { Entry, Result } from '../../state/operations/operation.js';
import type { Bounds } from '../../state/schema/windowing.js';
import { directEncoder, tagsOf } from './contract.js';
import { entryMessage, resultMessage } from './messages.js';
import { varintBytes, WireWriter } from './wire-writer.js';

/** The wire tag of the `results` field in each response. */
export const RESULTS_TAG = {
  execute: tagsOf<ExecuteResponse>('ExecuteResponse').results,
  pipeline: tagsOf<PipelineResponse>('PipelineResponse').results,
  own: tagsOf<OwnResponse>('OwnResponse').results,
} as const;

const RESULT = tagsOf<ResultMessage>('Result');
const PAGE = tagsOf<PageMessage>('Page');
const ENTRY = tagsOf<EntryMessage>('Entry');
const BOUNDS = tagsOf<BoundsMessage>('Bounds');

type PlainEntry = Entry & { readonly content: Slice | number | bigint };

/** Below this, a double holds an integer's zigzag form exactly. */
const MAX_PLAIN_INTEGER = 2 ** 52;

const encodeResult = directEncoder<ResultMessage>('Result');
export const encodeEntry = directEncoder<EntryMessage>('Entry');

/** Encodes a response that holds these results and nothing else. */
export function encodeResults(tag: number, results: readonly Result[], expectedBytes?: number): Buffer {
  const writer = new WireWriter(expectedBytes);
  for (const result of results) writeResult(writer, tag, result);
  // A small response may wait long for its reader, and must not keep a whole block of the pool alive meanwhile.
  return writer.length > MAX_POOLED_BYTES ? writer.finish() : Buffer.from(writer.finish());
}

export function writeResult(writer: WireWriter, tag: number, result: Result): void {
  const { asOfMs } = result;
  const isUsual = asOfMs === undefined || asOfMs >= 0;
  const asOfBytes = asOfMs === undefined ? 0 : 1 + varintBytes(asOfMs);
  if (isUsual && result.type === 'done') writer.fieldHeader(tag, asOfBytes);
  else if (isUsual && result.type === 'entry' && isPlain(result.entry)) {
    const sizeBytes = entryBytes(result.entry);
    writer.fieldHeader(tag, fieldBytes(sizeBytes) + asOfBytes).fieldHeader(RESULT.entry, sizeBytes);
    writeEntry(writer, result.entry);
  } else if (isUsual && result.type === 'page' && result.entries.every(isPlain)) {
    writePage(writer, tag, result.entries, result.count, Slice.of(result.nextPageToken), asOfBytes);
  } else return void writer.bytesField(tag, Slice.of(encodeResult(resultMessage(result))));
  if (asOfMs !== undefined) writer.numberField(RESULT.asOfMs, asOfMs);
}

export function writeEntryField(writer: WireWriter, tag: number, entry: Entry): void {
  if (isPlain(entry)) writeEntry(writer.fieldHeader(tag, entryBytes(entry)), entry);
  else writer.bytesField(tag, Slice.of(encodeEntry(entryMessage(entry))));
}

/** Whether `writeEntry` can encode the entry: its content is bytes or a usual number, and no time is negative. */
function isPlain(entry: Entry): entry is PlainEntry {
  const { content } = entry;
  const isUsual =
    typeof content === 'bigint'
      ? Math.abs(Number(content)) < MAX_PLAIN_INTEGER
      : typeof content === 'number' || content instanceof Slice;
  return isUsual && entry.timestampMs >= 0 && (entry.expiresAtMs ?? 0) >= 0;
}

function writePage(
  writer: WireWriter,
  tag: number,
  entries: readonly PlainEntry[],
  count: number,
  nextPageToken: Slice,
  asOfBytes: number,
): void {
  const sizes = entries.map(entryBytes);
  const restBytes = 1 + varintBytes(count) + fieldBytes(nextPageToken.length);
  const sizeBytes = sizes.reduce((sum, each) => sum + fieldBytes(each), restBytes);
  writer.fieldHeader(tag, fieldBytes(sizeBytes) + asOfBytes).fieldHeader(RESULT.page, sizeBytes);
  for (let index = 0; index < entries.length; index++) {
    writeEntry(writer.fieldHeader(PAGE.entries, sizes[index] as number), entries[index] as PlainEntry);
  }
  writer.numberField(PAGE.count, count).bytesField(PAGE.nextPageToken, nextPageToken);
}

function writeEntry(
  writer: WireWriter,
  { content, mapKey, timestampMs, expiresAtMs, window }: PlainEntry,
): void {
  if (typeof content === 'object') writer.bytesField(ENTRY.value, content);
  else if (typeof content === 'number') writer.uint8(ENTRY.doubleValue).double(content, true);
  else writer.numberField(ENTRY.int64Value, zigzag(content));
  if (mapKey) writer.bytesField(ENTRY.mapKey, mapKey);
  writer.numberField(ENTRY.timestampMs, timestampMs);
  if (expiresAtMs !== undefined) writer.numberField(ENTRY.expiresAtMs, expiresAtMs);
  if (!window) return;
  writer.fieldHeader(ENTRY.window, boundsBytes(window));
  writer.numberField(BOUNDS.startMs, window.startMs).numberField(BOUNDS.endMs, window.endMs);
}

function entryBytes({ content, mapKey, timestampMs, expiresAtMs, window }: PlainEntry): number {
  const timeBytes =
    1 + varintBytes(timestampMs) + (expiresAtMs === undefined ? 0 : 1 + varintBytes(expiresAtMs));
  const windowBytes = window ? fieldBytes(boundsBytes(window)) : 0;
  return contentBytes(content) + (mapKey ? fieldBytes(mapKey.length) : 0) + timeBytes + windowBytes;
}

function boundsBytes({ startMs, endMs }: Bounds): number {
  return 2 + varintBytes(startMs) + varintBytes(endMs);
}

function contentBytes(content: PlainEntry['content']): number {
  if (typeof content === 'object') return fieldBytes(content.length);
  return 1 + (typeof content === 'number' ? 8 : varintBytes(zigzag(content)));
}

function zigzag(integer: bigint): number {
  const value = Number(integer);
  return value < 0 ? -2 * value - 1 : 2 * value;
}

function fieldBytes(sizeBytes: number): number {
  return 1 + varintBytes(sizeBytes) + sizeBytes;
}
