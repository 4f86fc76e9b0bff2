// Streams an object, and resumes with a range request when the connection breaks.
import type { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { GetObjectCommand, type GetObjectCommandOutput, type S3Client } from '@aws-sdk/client-s3';
import { CHUNK_BYTES } from './repository.js';
import { type S3Object, statusOf } from './s3-requests.js';

/** The pause before each try to resume. A try that brings a byte starts the list anew. */
const RESUME_PAUSES_MS = [0, 250, 1000, 2000];

/** `first` is the response to a request for the whole object. */
export function downloadFrom(
  client: S3Client,
  object: S3Object,
  first: GetObjectCommandOutput,
): AsyncIterable<Buffer> {
  return inLargeChunks(resuming(client, object, first));
}

async function* resuming(
  client: S3Client,
  object: S3Object,
  { Body, ETag, ContentLength }: GetObjectCommandOutput,
): AsyncGenerator<Buffer, void> {
  let offset = 0;
  let fruitlessTries = 0;
  for (let isFirst = true; ; isFirst = false) {
    try {
      // If-Match pins the version. Asking by version id would need a permission of its own.
      const range = { ...object, IfMatch: ETag, Range: `bytes=${offset}-` };
      const rest = isFirst ? undefined : await client.send(new GetObjectCommand(range));
      const body = (rest?.Body ?? Body) as Readable;
      if (rest && (rest.ETag !== ETag || !rest.ContentRange?.startsWith(`bytes ${offset}-`))) {
        body.destroy();
        break;
      }
      for await (const chunk of body as AsyncIterable<Buffer>) {
        offset += chunk.length;
        fruitlessTries = 0;
        yield chunk;
      }
      return;
    } catch (error) {
      if (offset === ContentLength) return;
      const status = statusOf(error);
      if (status === 412) break;
      const pauseMs = RESUME_PAUSES_MS[fruitlessTries++];
      if (pauseMs === undefined || !ETag || (status !== undefined && status < 500)) throw error;
      await delay(pauseMs);
    }
  }
  throw new Error(`the download of ${object.Key} broke, and the rest of the same file is not to be had`);
}

/** A socket gives 64 KiB at most, and over TLS 16 KiB. */
async function* inLargeChunks(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  for await (const piece of pieces) {
    held.push(piece);
    heldBytes += piece.length;
    if (heldBytes < CHUNK_BYTES) continue;
    yield Buffer.concat(held, heldBytes);
    [held, heldBytes] = [[], 0];
  }
  if (heldBytes > 0) yield Buffer.concat(held, heldBytes);
}
