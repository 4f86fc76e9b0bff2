import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  AbortMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  type GetObjectCommandOutput,
  ListMultipartUploadsCommand,
  type ListMultipartUploadsCommandOutput,
  type MultipartUpload,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';
import { guarded, guardedStream, type ListedFile, type Repository, type Versioned } from './repository.js';
import { downloadFrom } from './s3-download.js';
import {
  dropRefusedConnections,
  hasCode,
  inTime,
  isMissing,
  type S3Object,
  statusOf,
  waitOutThrottling,
} from './s3-requests.js';
import { uploadTo } from './s3-upload.js';

const CONNECT_MS = 5000;
/** A transfer may take any time, but may not be silent for longer than this. */
const SILENCE_MS = 30_000;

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
  private readonly hasOwnEndpoint: boolean;

  constructor(private readonly location: S3Location) {
    const { AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL } = process.env;
    const endpoint = location.endpoint || AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL;
    this.url = `s3://${location.bucket}/${location.prefix}`;
    this.identity = JSON.stringify({ ...location, endpoint });
    this.hasOwnEndpoint = Boolean(endpoint);
    this.client = new S3Client({
      endpoint: location.endpoint,
      region: location.region,
      // S3-compatible servers seldom have a host name for each bucket.
      forcePathStyle: this.hasOwnEndpoint,
      // Some S3-compatible servers refuse the SDK's checksums, and our files carry their own.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: SILENCE_MS },
    });
    waitOutThrottling(this.client);
    dropRefusedConnections(this.client);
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
      return object && { content: await buffer(object.Body as Readable), version: object.ETag ?? '' };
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
        const status = statusOf(error);
        if (status === 412 || status === 409 || isMissing(error)) return false;
        throw error;
      }
    });
  }

  upload(name: string, path: string, signal: AbortSignal): Promise<void> {
    return guarded(() => uploadTo(this.client, this.objectAt(name), path, signal));
  }

  download(name: string): Promise<AsyncIterable<Buffer> | undefined> {
    return guarded(async () => {
      const first = await this.get(name);
      return first && guardedStream(downloadFrom(this.client, this.objectAt(name), first));
    });
  }

  async list(folder: string): Promise<string[]> {
    return [...(await this.listing(folder)).keys()];
  }

  listing(folder: string): Promise<Map<string, ListedFile>> {
    const { Bucket, Key: Prefix } = this.objectAt(`${folder}/`);
    return guarded(async () => {
      const files = new Map<string, ListedFile>();
      for await (const { Contents = [] } of paginateListObjectsV2(
        { client: this.client },
        { Bucket, Prefix },
      )) {
        for (const { Key = Prefix, Size = 0, ETag = '' } of Contents)
          files.set(Key.slice(Prefix.length), { sizeBytes: Size, stamp: ETag });
      }
      return files;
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
      let uploads = await this.uploadsUnder(Prefix);
      // MinIO takes a prefix for a whole key, but lists the bucket's uploads if it is given none.
      if (uploads.length === 0 && this.hasOwnEndpoint)
        uploads = await this.uploadsUnder(undefined).catch(unlessDenied);
      for (const { Key = '', UploadId } of uploads) {
        if (!Key.startsWith(Prefix) || !isAbandoned(Key.slice(Prefix.length))) continue;
        await this.client
          .send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId }), inTime())
          .catch(unlessNoUpload);
      }
    });
  }

  close(): void {
    this.client.destroy();
  }

  private objectAt(name: string): S3Object {
    return { Bucket: this.location.bucket, Key: this.location.prefix + name };
  }

  private async get(name: string, options = {}): Promise<GetObjectCommandOutput | undefined> {
    try {
      return await this.client.send(new GetObjectCommand(this.objectAt(name)), options);
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
  }

  private async uploadsUnder(Prefix: string | undefined): Promise<MultipartUpload[]> {
    const uploads: MultipartUpload[] = [];
    let page: ListMultipartUploadsCommandOutput | undefined;
    do {
      const markers = { KeyMarker: page?.NextKeyMarker, UploadIdMarker: page?.NextUploadIdMarker };
      page = await this.client
        .send(new ListMultipartUploadsCommand({ Bucket: this.location.bucket, Prefix, ...markers }), inTime())
        .catch(unlessNoUpload);
      uploads.push(...(page?.Uploads ?? []));
    } while (page?.IsTruncated);
    return uploads;
  }
}

function unlessNoUpload(error: unknown): undefined {
  if (hasCode(error, 'NoSuchUpload')) return undefined;
  throw error;
}

/** A policy may confine the server to its prefix. */
function unlessDenied(error: unknown): [] {
  if (statusOf(error) === 403) return [];
  throw error;
}
