import { createReadStream, createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { PRIVATE_FILE } from '../base/durable-files.js';
import { KIB } from '../base/limits.js';
import { writeSnapshot } from '../snapshot/file.js';
import type { Source } from '../snapshot/source.js';
import type { ChangeRecord } from '../state/changes.js';

const CHUNK_BYTES = 256 * KIB;

/** A snapshot in a scratch file. A store is pinned only while that is written, however slowly it is read. */
export class Spool {
  sizeBytes = 0;

  constructor(private readonly path: string) {}

  async fill(source: Source<ChangeRecord>, signal: AbortSignal): Promise<void> {
    const file = createWriteStream(this.path, { mode: PRIVATE_FILE });
    await pipeline(writeSnapshot(source), file, { signal });
    this.sizeBytes = file.bytesWritten;
  }

  read(): AsyncIterable<Buffer> {
    return createReadStream(this.path, { highWaterMark: CHUNK_BYTES });
  }

  discard(): Promise<void> {
    return rm(this.path, { force: true });
  }
}
