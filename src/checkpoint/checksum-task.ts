// What the thread of `downloads.ts` runs.
import { crc32 } from 'node:zlib';
import { handler, lowerThreadPriority } from '../base/concurrency/threads.js';
import { chunksAt } from '../storage/runs/run-file.js';
import type { Fingerprint } from './files.js';

lowerThreadPriority();

export default handler(async (path: string): Promise<Fingerprint> => {
  const found = { sizeBytes: 0, crc32: 0 };
  for await (const chunk of chunksAt(path)) {
    found.sizeBytes += chunk.length;
    found.crc32 = crc32(chunk, found.crc32);
  }
  return found;
});
