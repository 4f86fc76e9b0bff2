// Uploads a file in few requests and little memory, by streaming each request's body from the disk. The SDK's own
// uploader copies and hashes whole parts on the main thread, so its parts must be small and many.
import { createHash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import {
  type $Command,
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  type S3Client,
  type S3ClientResolvedConfig,
  type ServiceInputTypes,
  type ServiceOutputTypes,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { MIB } from '../../base/limits.js';
import { CHUNK_BYTES } from './repository.js';
import type { S3Object } from './s3-requests.js';

/** A file up to this size takes one request. */
export const PART_BYTES = 64 * MIB;
const MAX_PARTS = 10_000;
const PARTS_AT_ONCE = 2;
/** A failed upload does not wait long to remove its parts, since `abortUploads` finds them later. */
const ABORT_MS = 2000;

interface HttpRequest {
  readonly protocol: string;
  readonly headers: Record<string, string>;
}

export async function uploadTo(
  client: S3Client,
  object: S3Object,
  path: string,
  signal: AbortSignal,
): Promise<void> {
  const file = await open(path);
  const ending = new AbortController();
  const abort = (): void => ending.abort(signal.reason);
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    await new Upload(client, object, file, ending).run();
  } catch (error) {
    throw ending.signal.aborted ? ending.signal.reason : error;
  } finally {
    signal.removeEventListener('abort', abort);
    // A request that was answered early may still be sending.
    ending.abort();
    await file.close();
  }
}

class Upload {
  private readonly options: { readonly abortSignal: AbortSignal };

  /** `ending` stops all requests, and its reason is the upload's error. */
  constructor(
    private readonly client: S3Client,
    private readonly object: S3Object,
    private readonly file: FileHandle,
    private readonly ending: AbortController,
  ) {
    this.options = { abortSignal: ending.signal };
  }

  async run(): Promise<void> {
    const { client, object, options } = this;
    const { size } = await this.file.stat();
    if (size <= PART_BYTES) {
      await this.sendWithBody(new PutObjectCommand({ ...object, ContentLength: size }), 0, size);
      return;
    }
    const { UploadId } = await client.send(new CreateMultipartUploadCommand(object), options);
    try {
      const MultipartUpload = { Parts: await this.sendParts(UploadId, size) };
      await client.send(
        new CompleteMultipartUploadCommand({ ...object, UploadId, MultipartUpload }),
        options,
      );
    } catch (error) {
      this.ending.abort(error);
      const abortSignal = AbortSignal.timeout(ABORT_MS);
      await Promise.allSettled([
        client.send(new AbortMultipartUploadCommand({ ...object, UploadId }), { abortSignal }),
      ]);
      throw error;
    }
  }

  /** All parts but the last have the same size, as Cloudflare R2 requires. */
  private async sendParts(UploadId: string | undefined, sizeBytes: number): Promise<CompletedPart[]> {
    const partBytes = Math.max(PART_BYTES, Math.ceil(sizeBytes / MAX_PARTS));
    const parts: CompletedPart[] = [];
    const sendRest = async (): Promise<void> => {
      for (let start = parts.length * partBytes; start < sizeBytes; start = parts.length * partBytes) {
        const end = Math.min(start + partBytes, sizeBytes);
        const part: CompletedPart = { PartNumber: parts.length + 1 };
        parts.push(part);
        const input = { ...this.object, UploadId, PartNumber: part.PartNumber, ContentLength: end - start };
        part.ETag = (await this.sendWithBody(new UploadPartCommand(input), start, end)).ETag;
      }
    };
    await Promise.all(Array.from({ length: PARTS_AT_ONCE }, sendRest));
    return parts;
  }

  /** Gives each attempt a new stream at the last moment, because the SDK never repeats a request that it sees stream. */
  private sendWithBody<Input extends ServiceInputTypes, Output extends ServiceOutputTypes>(
    command: $Command<Input, Output, S3ClientResolvedConfig, ServiceInputTypes, ServiceOutputTypes>,
    start: number,
    end: number,
  ): Promise<Output> {
    command.middlewareStack.add(
      (next) => async (args) => {
        const { protocol, headers } = args.request as HttpRequest;
        // TLS guards the bytes already. Without it, the service checks them against this hash.
        headers['x-amz-content-sha256'] =
          protocol === 'https:' ? 'UNSIGNED-PAYLOAD' : await this.hash(start, end);
        return next(args);
      },
      { step: 'build' },
    );
    command.middlewareStack.add(
      (next) => (args) => {
        const body = Readable.from(this.chunks(start, end), { objectMode: false });
        body.once('error', (error) => this.ending.abort(error));
        return next({ ...args, request: { ...(args.request as HttpRequest), body } });
      },
      { step: 'deserialize', priority: 'low' },
    );
    return this.client.send(command, this.options);
  }

  private async hash(start: number, end: number): Promise<string> {
    const hash = createHash('sha256');
    const reused = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - start));
    for await (const chunk of this.chunks(start, end, reused)) hash.update(chunk);
    return hash.digest('hex');
  }

  private async *chunks(start: number, end: number, reused?: Buffer): AsyncGenerator<Buffer, void> {
    for (let at = start; at < end; ) {
      this.ending.signal.throwIfAborted();
      const length = Math.min(CHUNK_BYTES, end - at);
      const { buffer, bytesRead } = await this.file.read(reused ?? Buffer.allocUnsafe(length), 0, length, at);
      if (bytesRead === 0) throw new Error('a file became shorter while it was uploaded');
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }
}
