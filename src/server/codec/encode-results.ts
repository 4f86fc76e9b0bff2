// Results of reads and writes are encoded by hand: the general encoder makes a dozen objects for each entry.
import { ByteWriter } from '../../base/bytes.js';
import type { Result as ResultMessage } from '../../gen/ebbstore/v1/Result.js';
import type { Entry, Result } from '../../state/operations/operation.js';
import { directEncoder } from './contract.js';
import { resultMessage } from './messages.js';
import { BYTES, VARINT } from './wire-reader.js';

/** Where each response has its results. */
export const RESULTS_FIELD = { execute: 1, pipeline: 1, own: 2 } as const;

const RESULT = { entry: 1, page: 2 } as const;
const PAGE = { entries: 1, count: 2, nextPageToken: 3 } as const;
const ENTRY = { value: 1, mapKey: 5, timestampMs: 6, expiresAtMs: 7 } as const;

type PlainEntry = Entry & { readonly content: Uint8Array };

const encodeResult = directEncoder<ResultMessage>('Result');

/** A response that holds these results and nothing else. */
export function encodeResults(field: number, results: readonly Result[], expectedBytes?: number): Buffer {
  const writer = new WireWriter(expectedBytes);
  for (const result of results) {
    if (result.type === 'done') writer.fieldHeader(field, 0);
    else if (result.type === 'entry' && isPlain(result.entry)) {
      const sizeBytes = entryBytes(result.entry);
      writer.fieldHeader(field, fieldBytes(sizeBytes)).fieldHeader(RESULT.entry, sizeBytes);
      writeEntry(writer, result.entry);
    } else if (result.type === 'page' && result.entries.every(isPlain)) {
      writePage(writer, field, result.entries, result.count, result.nextPageToken);
    } else writer.bytesField(field, encodeResult(resultMessage(result)));
  }
  return writer.finish();
}

/** It holds bytes, and its times need no sign. */
function isPlain(entry: Entry): entry is PlainEntry {
  return ArrayBuffer.isView(entry.content) && entry.timestampMs >= 0 && (entry.expiresAtMs ?? 0) >= 0;
}

function writePage(
  writer: WireWriter,
  field: number,
  entries: readonly PlainEntry[],
  count: number,
  nextPageToken: Uint8Array,
): void {
  const sizes = entries.map(entryBytes);
  const restBytes = 1 + varintBytes(count) + fieldBytes(nextPageToken.length);
  const sizeBytes = sizes.reduce((sum, each) => sum + fieldBytes(each), restBytes);
  writer.fieldHeader(field, fieldBytes(sizeBytes)).fieldHeader(RESULT.page, sizeBytes);
  for (let index = 0; index < entries.length; index++) {
    writeEntry(writer.fieldHeader(PAGE.entries, sizes[index] as number), entries[index] as PlainEntry);
  }
  writer.numberField(PAGE.count, count).bytesField(PAGE.nextPageToken, nextPageToken);
}

function writeEntry(writer: WireWriter, { content, mapKey, timestampMs, expiresAtMs }: PlainEntry): void {
  writer.bytesField(ENTRY.value, content);
  if (mapKey) writer.bytesField(ENTRY.mapKey, mapKey);
  writer.numberField(ENTRY.timestampMs, timestampMs);
  if (expiresAtMs !== undefined) writer.numberField(ENTRY.expiresAtMs, expiresAtMs);
}

function entryBytes({ content, mapKey, timestampMs, expiresAtMs }: PlainEntry): number {
  const timeBytes =
    1 + varintBytes(timestampMs) + (expiresAtMs === undefined ? 0 : 1 + varintBytes(expiresAtMs));
  return fieldBytes(content.length) + (mapKey ? fieldBytes(mapKey.length) : 0) + timeBytes;
}

function fieldBytes(contentBytes: number): number {
  return 1 + varintBytes(contentBytes) + contentBytes;
}

function varintBytes(value: number): number {
  let count = 1;
  for (let limit = 128; value >= limit; limit *= 128) count++;
  return count;
}

/** For fields up to 15, whose tags take one byte, and for numbers with no sign. */
class WireWriter extends ByteWriter {
  /** What comes before a field's bytes. */
  fieldHeader(field: number, sizeBytes: number): this {
    return this.uint8((field << 3) | BYTES).varint(sizeBytes);
  }

  bytesField(field: number, value: Uint8Array): this {
    return this.fieldHeader(field, value.length).raw(value);
  }

  numberField(field: number, value: number): this {
    return this.uint8((field << 3) | VARINT).varint(value);
  }

  private varint(value: number): this {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.uint8(rest | 128);
    return this.uint8(rest);
  }
}
