import { createReadStream, createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { crc32 } from 'node:zlib';
import { PRIVATE_FILE } from '../base/durable-files.js';
import { KIB } from '../base/limits.js';
import type { ChangeRecord } from '../state/changes.js';
import { writeSnapshot } from './file.js';
import type { Source } from './source.js';

const CHUNK_BYTES = 256 * KIB;

/** A snapshot in a scratch file. A store is pinned only while that is written, however slowly it is read. */
export class Spool {
  sizeBytes = 0;
  crc32 = 0;

  /** Lends an empty one, and removes its file afterwards. */
  static async at<T>(path: string, work: (spool: Spool) => Promise<T>): Promise<T> {
    try {
      return await work(new Spool(path));
    } finally {
      await rm(path, { force: true });
    }
  }

  private constructor(readonly path: string) {}

  async fill(source: Source<ChangeRecord>, signal: AbortSignal): Promise<void> {
    const file = createWriteStream(this.path, { mode: PRIVATE_FILE });
    await pipeline(this.measured(writeSnapshot(source)), file, { signal });
  }

  read(): AsyncIterable<Buffer> {
    return createReadStream(this.path, { highWaterMark: CHUNK_BYTES });
  }

  private async *measured(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
    this.sizeBytes = 0;
    this.crc32 = 0;
    for await (const chunk of chunks) {
      this.sizeBytes += chunk.length;
      this.crc32 = crc32(chunk, this.crc32);
      yield chunk;
    }
  }
}
