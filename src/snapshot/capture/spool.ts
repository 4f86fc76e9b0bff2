import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { Deferred } from '../../base/concurrency/deferred.js';
import { PRIVATE_FILE } from '../../base/durable-files.js';
import { KIB } from '../../base/limits.js';
import { writeSnapshot } from '../format/file.js';
import type { Source } from '../source.js';

const CHUNK_BYTES = 512 * KIB;

/** A snapshot in a scratch file. The store is pinned only while the file is written, however slow its reader is. */
export class Spool {
  sizeBytes = 0;
  crc32 = 0;
  private grown = new Deferred();

  /** The caller removes the file. */
  constructor(readonly path: string) {}

  async fill(source: Source, signal: AbortSignal): Promise<void> {
    const file = await open(this.path, 'a', PRIVATE_FILE);
    try {
      for await (const chunk of writeSnapshot(source)) {
        signal.throwIfAborted();
        await file.appendFile(chunk);
        this.sizeBytes += chunk.length;
        this.crc32 = crc32(chunk, this.crc32);
        this.grown.resolve();
      }
    } finally {
      await file.close();
    }
  }

  /** Streams the file while a `fill` is still writing it. Throws if `filling` rejects. */
  async *follow(filling: Promise<void>): AsyncGenerator<Buffer, void> {
    let isOver = false;
    const end = (): void => {
      isOver = true;
      this.grown.resolve();
    };
    filling.then(end, end);
    for (let start = 0; !isOver || start < this.sizeBytes; ) {
      const { sizeBytes } = this;
      this.grown = new Deferred();
      if (start === sizeBytes) await this.grown.promise;
      else yield* createReadStream(this.path, { start, end: sizeBytes - 1, highWaterMark: CHUNK_BYTES });
      start = sizeBytes;
    }
    await filling;
  }
}
