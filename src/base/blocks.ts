// The container of snapshots and checkpoint files: compressed blocks with checksums, as
// `docs/internals/snapshot-format.md` describes it.
import { promisify } from 'node:util';
import { isMainThread } from 'node:worker_threads';
import {
  brotliCompress,
  brotliCompressSync,
  brotliDecompress,
  brotliDecompressSync,
  constants,
  crc32,
} from 'node:zlib';
import { ByteWriter, NO_BYTES } from './bytes.js';
import { checkFormatVersion, EbbError } from './errors.js';
import { KIB, MIB } from './limits.js';

const BLOCK_HEADER_BYTES = 9;
/** The limit on a block's content, both compressed and uncompressed. */
const MAX_BLOCK_BYTES = 16 * MIB;
/** Brotli's output gets about the room that it needs: less takes more calls, and more makes V8 collect sooner. */
const SPARE_BYTES = 16 * KIB;

export const BlockType = { header: 1, records: 2, end: 3, tails: 4 } as const;

export interface Block {
  readonly type: number;
  readonly content: Buffer;
}

/** What a file of blocks holds. */
export interface FileKind {
  /** For messages. */
  readonly name: string;
  readonly magic: Buffer;
  readonly version: number;
}

// A worker thread does its own packing. Node's thread pool is shared, and the journals' syncs would wait behind it there.
const compress = isMainThread
  ? promisify(brotliCompress)
  : async (...call: Parameters<typeof brotliCompressSync>) => brotliCompressSync(...call);
const decompress = isMainThread
  ? promisify(brotliDecompress)
  : async (...call: Parameters<typeof brotliDecompressSync>) => brotliDecompressSync(...call);

export function corruptFile({ name }: FileKind, problem: string, cause?: unknown): EbbError {
  return new EbbError('CORRUPT_SNAPSHOT', `The ${name} ${problem}. Use another copy of it.`, {}, { cause });
}

/** Yields the bytes of one file. Each block is compressed on another thread while the next is produced. */
export async function* encodeBlocks(
  kind: FileKind,
  blocks: AsyncIterable<Block>,
): AsyncGenerator<Buffer, void> {
  yield Buffer.concat([kind.magic, new ByteWriter().uint32(kind.version).finish()]);
  let checksum = 0;
  const frame = ({ type, content }: Block): Buffer => {
    const blockHeader = new ByteWriter().uint8(type).uint32(content.length);
    // The checksums are chained, so that a missing, repeated or reordered block fails the check too.
    checksum = crc32(content, crc32(blockHeader.finish(), checksum));
    return Buffer.concat([blockHeader.uint32(checksum).finish(), content]);
  };
  let packing: Promise<Block> | undefined;
  for await (const { type, content } of blocks) {
    const packed = await packing;
    const options = {
      chunkSize: content.length + SPARE_BYTES,
      params: { [constants.BROTLI_PARAM_QUALITY]: 1 },
    };
    packing = compress(content, options).then((bytes) => ({ type, content: bytes }));
    if (packed) yield frame(packed);
  }
  if (packing) yield frame(await packing);
}

/** Yields the blocks of the next file in the input, up to and including its end block. */
export async function* decodeBlocks(kind: FileKind, input: ChunkReader): AsyncGenerator<Block, undefined> {
  const readExactly = async (sizeBytes: number): Promise<Buffer> => {
    const bytes = await input.read(sizeBytes);
    if (bytes.length < sizeBytes) throw corruptFile(kind, `is cut short at byte ${input.offset}`);
    return bytes;
  };
  if (!(await input.read(kind.magic.length)).equals(kind.magic))
    throw corruptFile(kind, 'does not start as one should');
  checkFormatVersion(`The ${kind.name}`, (await readExactly(4)).readUInt32BE(), kind.version);
  let checksum = 0;
  const lastSizes = new Map<number, number>();
  const next = async (): Promise<Block> => {
    const damaged = `is damaged in the block at byte ${input.offset}`;
    const blockHeader = await readExactly(BLOCK_HEADER_BYTES);
    if (blockHeader.readUInt32BE(1) > MAX_BLOCK_BYTES) throw corruptFile(kind, damaged);
    const packed = await readExactly(blockHeader.readUInt32BE(1));
    checksum = crc32(packed, crc32(blockHeader.subarray(0, 5), checksum));
    if (checksum !== blockHeader.readUInt32BE(5)) throw corruptFile(kind, damaged);
    const type = blockHeader.readUInt8(0);
    try {
      const content = await decompress(packed, {
        chunkSize: Math.max(packed.length, lastSizes.get(type) ?? 0) + SPARE_BYTES,
        maxOutputLength: MAX_BLOCK_BYTES,
      });
      lastSizes.set(type, content.length);
      return { type, content };
    } catch (cause) {
      throw corruptFile(kind, damaged, cause);
    }
  };
  let block = await next();
  while (block.type !== BlockType.end) {
    // The next block is decompressed on another thread while the caller handles the current one.
    const following = next();
    following.catch(() => {});
    yield block;
    block = await following;
  }
  yield block;
}

/** Reads a given number of bytes at a time from a stream of chunks of any size. */
export class ChunkReader {
  offset = 0;
  private rest = NO_BYTES;

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  async isAtEnd(): Promise<boolean> {
    while (this.rest.length === 0) {
      const next = await this.chunks.next();
      if (next.done) return true;
      this.rest = next.value;
    }
    return false;
  }

  /** Returns fewer than `sizeBytes` bytes only at the end of the input. */
  async read(sizeBytes: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(sizeBytes);
    let filled = 0;
    while (filled < sizeBytes && !(await this.isAtEnd())) {
      const copied = this.rest.copy(bytes, filled);
      this.rest = this.rest.subarray(copied);
      filled += copied;
    }
    this.offset += filled;
    return bytes.subarray(0, filled);
  }
}
