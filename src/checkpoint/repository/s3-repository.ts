import { open, stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  AbortMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListMultipartUploadsCommand,
  type ListMultipartUploadsCommandOutput,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { MIB } from '../../base/limits.js';
import { guarded, guardedStream, type Repository, type Versioned } from './repository.js';

const CONNECT_MS = 5000;
/** A transfer may take any time, but may not be silent for longer than this. */
const SILENCE_MS = 30_000;
/** The timeout for a call on one small object, including its retries. */
const SMALL_CALL_MS = 15_000;
/** S3 allows 10,000 parts, so this size suits files of about 70 GiB. Larger files get larger parts. */
const PART_BYTES = 8 * MIB;

/** S3 has no empty folders, so this object marks a repository that holds no store yet. */
const MARKER = 'repository.json';

export interface S3Location {
  readonly bucket: string;
  /** Empty, or ending with a slash. */
  readonly prefix: string;
  /** If unset, the AWS SDK uses its own configuration. */
  readonly endpoint: string | undefined;
  readonly region: string | undefined;
}

export class S3Repository implements Repository {
  readonly url: string;
  readonly identity: string;
  private readonly client: S3Client;

  constructor(private readonly location: S3Location) {
    const { AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL } = process.env;
    const endpoint = location.endpoint || AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL;
    this.url = `s3://${location.bucket}/${location.prefix}`;
    this.identity = JSON.stringify({ ...location, endpoint });
    this.client = new S3Client({
      endpoint: location.endpoint,
      region: location.region,
      // S3-compatible servers seldom have a host name for each bucket.
      forcePathStyle: Boolean(endpoint),
      // Some S3-compatible servers refuse the SDK's checksums, and our files carry their own.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: SILENCE_MS },
    });
  }

  async exists(): Promise<boolean> {
    return (await this.read(MARKER)) !== undefined || (await this.list('heads')).length > 0;
  }

  /** Reads first, because some servers create a bucket at its first write, which would hide a mistyped name. */
  async prepare(): Promise<void> {
    if (!(await this.read(MARKER))) await this.swap(MARKER, undefined, Buffer.from('{}\n'));
  }

  read(name: string): Promise<Versioned | undefined> {
    return guarded(async () => {
      const object = await this.get(name, inTime());
      return object && { content: await buffer(object.body), version: object.version };
    });
  }

  swap(name: string, version: string | undefined, content: Buffer): Promise<boolean> {
    const condition = version === undefined ? { IfNoneMatch: '*' } : { IfMatch: version };
    return guarded(async () => {
      try {
        await this.client.send(
          new PutObjectCommand({ ...this.objectAt(name), ...condition, Body: content }),
          inTime(),
        );
        return true;
      } catch (error) {
        // 412 is a failed condition, and 409 is a conflict with a concurrent write.
        const status = error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
        if (status === 412 || status === 409 || isMissing(error)) return false;
        throw error;
      }
    });
  }

  upload(name: string, path: string, signal: AbortSignal): Promise<void> {
    return guarded(async () => {
      signal.throwIfAborted();
      const { size } = await stat(path);
      const file = (await open(path)).createReadStream({ highWaterMark: MIB });
      const partSize = Math.max(PART_BYTES, Math.ceil(size / 9000));
      const upload = new Upload({
        client: this.client,
        params: { ...this.objectAt(name), Body: file },
        partSize,
        queueSize: 2,
      });
      const abort = (): void => void upload.abort();
      signal.addEventListener('abort', abort);
      try {
        await upload.done();
      } finally {
        signal.removeEventListener('abort', abort);
        file.destroy();
      }
    });
  }

  download(name: string): Promise<AsyncIterable<Buffer> | undefined> {
    return guarded(async () => {
      const object = await this.get(name);
      return object && guardedStream(object.body);
    });
  }

  async list(folder: string): Promise<string[]> {
    return [...(await this.sizes(folder)).keys()];
  }

  sizes(folder: string): Promise<Map<string, number>> {
    const { Bucket, Key: Prefix } = this.objectAt(`${folder}/`);
    return guarded(async () => {
      const sizes = new Map<string, number>();
      for await (const { Contents = [] } of paginateListObjectsV2(
        { client: this.client },
        { Bucket, Prefix },
      )) {
        for (const { Key = Prefix, Size = 0 } of Contents) sizes.set(Key.slice(Prefix.length), Size);
      }
      return sizes;
    });
  }

  remove(name: string): Promise<void> {
    return guarded(async () => {
      await this.client.send(new DeleteObjectCommand(this.objectAt(name)), inTime());
    });
  }

  abortUploads(folder: string, isAbandoned: (name: string) => boolean): Promise<void> {
    const { Bucket, Key: Prefix } = this.objectAt(`${folder}/`);
    return guarded(async () => {
      let page: ListMultipartUploadsCommandOutput | undefined;
      do {
        const markers = { KeyMarker: page?.NextKeyMarker, UploadIdMarker: page?.NextUploadIdMarker };
        page = await this.client
          .send(new ListMultipartUploadsCommand({ Bucket, Prefix, ...markers }), inTime())
          .catch(unlessNoUpload);
        for (const { Key = '', UploadId } of page?.Uploads ?? []) {
          if (!Key.startsWith(Prefix) || !isAbandoned(Key.slice(Prefix.length))) continue;
          await this.client
            .send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId }), inTime())
            .catch(unlessNoUpload);
        }
      } while (page?.IsTruncated);
    });
  }

  close(): void {
    this.client.destroy();
  }

  private objectAt(name: string): { Bucket: string; Key: string } {
    return { Bucket: this.location.bucket, Key: this.location.prefix + name };
  }

  private async get(name: string, options = {}): Promise<{ body: Readable; version: string } | undefined> {
    try {
      const { Body, ETag = '' } = await this.client.send(new GetObjectCommand(this.objectAt(name)), options);
      return { body: Body as Readable, version: ETag };
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
  }
}

function inTime(): { abortSignal: AbortSignal } {
  return { abortSignal: AbortSignal.timeout(SMALL_CALL_MS) };
}

/** Checks the error's name and not its status, since a missing bucket is a 404 too. */
function isMissing(error: unknown): boolean {
  return error instanceof S3ServiceException && error.name === 'NoSuchKey';
}

function unlessNoUpload(error: unknown): undefined {
  if (error instanceof S3ServiceException && error.name === 'NoSuchUpload') return undefined;
  throw error;
}
