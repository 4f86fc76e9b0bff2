// `format/` turns a Source into a snapshot file, and back, as `docs/internals/snapshot-format.md` describes. To write,
// this file has `header-format.ts` and `record-format.ts` encode the content, and `base/blocks.ts` compress and
// checksum it. Reading goes the other way, and `check-record.ts` validates each decoded record.

import { type Block, BlockType, ChunkReader, decodeBlocks, encodeBlocks } from '../../base/blocks.js';
import { ByteReader, ByteWriter } from '../../base/bytes.js';
import { invalidOperation } from '../../base/errors.js';
import { KIB } from '../../base/limits.js';
import type { State } from '../../state/schema/descriptor.js';
import { type ChangeRecord, isLogical } from '../../state/transfer/changes.js';
import type { LogicalRecord } from '../../state/transfer/logical-records.js';
import type { Header, Source } from '../source.js';
import { checkRecord } from './check-record.js';
import { headerFromJson, headerToJson } from './header-format.js';
import { corruptSnapshot, SNAPSHOT, versionFor } from './kind.js';
import { decodeRecord, encodeBatches } from './record-format.js';

const BLOCK_BYTES = 256 * KIB;
/**
 * Limits how many records are decoded into objects at a time. An upload advances by only 64 KiB with each turn of the
 * event loop, so larger batches would run ahead of it, and then wait.
 */
const BATCH_RECORDS = 256;

export function writeSnapshot(source: Source): AsyncGenerator<Buffer, void> {
  return encodeBlocks({ ...SNAPSHOT, version: versionFor(source.header.states) }, blocksOf(source));
}

/** Yields a source for each snapshot or delta in the chunks. Read each to its end before you ask for the next. */
export async function* readFiles(chunks: AsyncIterable<Buffer>): AsyncGenerator<Source<ChangeRecord>, void> {
  const iterator = chunks[Symbol.asyncIterator]();
  const input = new ChunkReader(iterator);
  try {
    if (await input.isAtEnd()) throw corruptSnapshot('is empty');
    do {
      const blocks = decodeBlocks(SNAPSHOT, input);
      const header = headerIn((await blocks.next()).value);
      yield { header, batches: recordsIn(header, blocks) };
    } while (!(await input.isAtEnd()));
  } finally {
    // Not awaited, because a read-ahead may still be waiting for a chunk that never comes.
    iterator.return?.().catch(() => {});
  }
}

/** Yields a source for each snapshot in the chunks. Throws on a delta, which is useless without its base. */
export async function* readSnapshots(chunks: AsyncIterable<Buffer>): AsyncGenerator<Source, void> {
  for await (const { header, batches } of readFiles(chunks)) {
    if (header.delta)
      throw invalidOperation('This file is one delta of a checkpoint. Use the whole checkpoint.');
    // The cast is safe: `recordsIn` refuses all but logical records unless the file is a delta.
    yield { header, batches: batches as AsyncIterable<readonly LogicalRecord[]> };
  }
}

async function* blocksOf({ header, batches, encoded }: Source): AsyncGenerator<Block, void> {
  yield { type: BlockType.header, content: Buffer.from(JSON.stringify(headerToJson(header))) };
  let held: Buffer[] = [];
  let heldBytes = 0;
  let total = 0;
  for await (const { bytes, count } of encoded ?? encodeBatches(batches)) {
    total += count;
    held.push(bytes);
    heldBytes += bytes.length;
    if (heldBytes < BLOCK_BYTES) continue;
    yield { type: BlockType.records, content: Buffer.concat(held) };
    [held, heldBytes] = [[], 0];
  }
  if (heldBytes > 0) yield { type: BlockType.records, content: Buffer.concat(held) };
  yield { type: BlockType.end, content: new ByteWriter().double(total).finish() };
}

function headerIn(block: Block | undefined): Header {
  if (block?.type !== BlockType.header) throw corruptSnapshot('has no header');
  try {
    return headerFromJson(JSON.parse(block.content.toString()));
  } catch (cause) {
    throw corruptSnapshot('has a header that cannot be read', cause);
  }
}

async function* recordsIn(
  header: Header,
  blocks: AsyncIterable<Block>,
): AsyncGenerator<ChangeRecord[], void> {
  const states = new Map(header.states.map((state) => [state.id, state]));
  let count = 0;
  try {
    for await (const { type, content } of blocks) {
      const reader = new ByteReader(content);
      if (type === BlockType.end) {
        if (reader.double() !== count) throw new RangeError('its end counts other records than it holds');
        return;
      }
      if (type !== BlockType.records) throw new RangeError('a block is of no known type');
      while (!reader.isAtEnd) {
        const batch = nextBatch(reader, header, states);
        count += batch.length;
        yield batch;
      }
    }
  } catch (error) {
    throw error instanceof RangeError ? corruptSnapshot(`is wrong: ${error.message}`) : error;
  }
}

function nextBatch(reader: ByteReader, header: Header, states: ReadonlyMap<number, State>): ChangeRecord[] {
  const batch: ChangeRecord[] = [];
  while (!reader.isAtEnd && batch.length < BATCH_RECORDS) {
    const record = decodeRecord(reader, states);
    if (!header.delta && !isLogical(record)) throw new RangeError('a record belongs in a delta');
    checkRecord(record);
    batch.push(record);
  }
  return batch;
}
