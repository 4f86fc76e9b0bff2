// `runs/` tells what has changed in a store, for its checkpoints. A run is a file of changes in key order, with one
// change for each key. This file reads and writes runs, as `run-blocks.ts` lays them out. `fold.ts` makes one from a
// stretch of the journal, and `merge.ts` makes one from several with a `tournament.ts`, when `merge-policy.ts` says so.
// `run-workers.ts` does both off the main thread, through `run-tasks.ts`. `change-log.ts` keeps the runs that no
// checkpoint has yet, and lists them in `spans.ts`.
import { closeSync, fdatasync, openSync, readSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import {
  type Block,
  BlockType,
  ChunkReader,
  corruptFile,
  decodeBlocks,
  encodeBlocks,
  type FileKind,
} from '../../base/blocks.js';
import { ByteWriter, NO_BYTES } from '../../base/bytes.js';
import { PRIVATE_FILE } from '../../base/durable-files.js';
import { KIB, MIB } from '../../base/limits.js';
import type { Change } from '../wal/wal-format.js';
import { type Changes, type Group, groupsOf } from './run-blocks.js';

/** A run holds records as the data file has them, so its version is that of the data format. */
export const RUN: FileKind = { name: 'file', magic: Buffer.from('EBBRUN\r\n'), version: 2 };

const CHUNK_BYTES = 128 * KIB;
/** A large run is synced as it grows. One sync of it all would hold up the journals' syncs, and the next checkpoint's. */
const SYNC_BYTES = 32 * MIB;

/** What a run holds. */
export interface RunSummary {
  readonly sizeBytes: number;
  readonly crc32: number;
  readonly records: number;
  /** About how many records a merge with all earlier runs would save: those that it replaces, and its removals. */
  readonly staleRecords: number;
  /** The same in bytes, supposing that a value is as large as the one that it replaces. */
  readonly staleBytes: number;
}

export interface Run extends RunSummary {
  readonly path: string;
}

/** The file's end is not synced. Its writes block, as its reads do, since all but small runs have a thread to themselves. */
export async function writeRun(path: string, changes: Changes): Promise<Run> {
  const count = { records: 0, staleRecords: 0, plainBytes: 0, stalePlainBytes: 0 };
  const tally = ({ key, isNew }: Change, valueBytes: number): void => {
    const sizeBytes = key.length + Math.max(0, valueBytes);
    count.records++;
    count.plainBytes += sizeBytes;
    if (isNew) return;
    count.staleRecords += valueBytes < 0 ? 2 : 1;
    count.stalePlainBytes += sizeBytes;
  };
  async function* blocks(): AsyncGenerator<Block, void> {
    for await (const { heads, tails } of groupsOf(changes, tally)) {
      if (tails.length > 0) yield { type: BlockType.tails, content: tails };
      yield { type: BlockType.records, content: heads };
    }
    yield { type: BlockType.end, content: new ByteWriter().double(count.records).finish() };
  }

  let [sizeBytes, syncedBytes, checksum] = [0, 0, 0];
  const file = openSync(path, 'wx', PRIVATE_FILE);
  try {
    for await (const chunk of encodeBlocks(RUN, blocks())) {
      writeFileSync(file, chunk);
      sizeBytes += chunk.length;
      checksum = crc32(chunk, checksum);
      if (sizeBytes - syncedBytes < SYNC_BYTES) continue;
      await promisify(fdatasync)(file);
      syncedBytes = sizeBytes;
    }
  } finally {
    closeSync(file);
  }
  const { records, staleRecords, plainBytes, stalePlainBytes } = count;
  const staleBytes = Math.floor((sizeBytes * stalePlainBytes) / Math.max(1, plainBytes));
  return { path, sizeBytes, crc32: checksum, records, staleRecords, staleBytes };
}

export async function* readRun(chunks: AsyncIterable<Buffer>): AsyncGenerator<Group, void> {
  const iterator = chunks[Symbol.asyncIterator]();
  let tails = NO_BYTES;
  try {
    for await (const { type, content } of decodeBlocks(RUN, new ChunkReader(iterator))) {
      if (type === BlockType.records) yield { heads: content, tails };
      else if (type !== BlockType.tails && type !== BlockType.end)
        throw corruptFile(RUN, 'has a block of no known type');
      tails = type === BlockType.tails ? content : NO_BYTES;
    }
  } finally {
    // Not awaited, because a read-ahead may still be waiting for a chunk.
    iterator.return?.().catch(() => {});
  }
}

export function readRunAt(path: string): AsyncGenerator<Group, void> {
  return readRun(chunksAt(path));
}

/** Each chunk overwrites the one before. */
export async function* chunksAt(path: string): AsyncGenerator<Buffer, void> {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const file = openSync(path, 'r');
  try {
    for (let sizeBytes = readSync(file, chunk); sizeBytes > 0; sizeBytes = readSync(file, chunk))
      yield chunk.subarray(0, sizeBytes);
  } finally {
    closeSync(file);
  }
}
