import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import {
  CreateMultipartUploadCommand,
  HeadObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectVersionsCommand,
  PutBucketLifecycleConfigurationCommand,
  PutBucketVersioningCommand,
} from '@aws-sdk/client-s3';
import { beforeAll, describe, expect, test } from 'vitest';
import { bytes } from '../support/contents.js';
import { BUCKET as Bucket, isInstalled } from '../support/s3.js';
import { localFile, NEVER, repositoryContract } from './repository-contract.js';
import { repositoryIn, useS3 } from './s3-set-up.js';

describe.skipIf(!isInstalled('minio'))('a versioned bucket of MinIO', () => {
  const s3 = useS3('minio');
  beforeAll(async () => {
    await s3.client.send(
      new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }),
    );
  });

  // The release of January 2025 ignores If-Match if there is no such object.
  repositoryContract(() => repositoryIn(s3, randomUUID()), { recreatesRemoved: true });

  test('abandoned uploads are aborted', async () => {
    for (const Key of ['parts/files/s/crashed', 'parts/files/s/live', 'other/files/s/crashed'])
      await s3.client.send(new CreateMultipartUploadCommand({ Bucket, Key }));
    await (await repositoryIn(s3, 'parts')).abortUploads('files/s', (name) => name.endsWith('crashed'));
    const { Uploads } = await s3.client.send(new ListMultipartUploadsCommand({ Bucket }));
    expect(Uploads.map(({ Key }) => Key).sort()).toEqual(['other/files/s/crashed', 'parts/files/s/live']);
  });

  test("a removed file stays as an old version, and the manual's lifecycle rule covers only that", async () => {
    const manual = readFileSync(new URL('../../docs/operations/repository.md', import.meta.url), 'utf8');
    const LifecycleConfiguration = JSON.parse(/^```json\n(.*?)^```/ms.exec(manual)[1]);
    await s3.client.send(new PutBucketLifecycleConfigurationCommand({ Bucket, LifecycleConfiguration }));
    const repository = await repositoryIn(s3, 'ebbstore');
    for (const name of ['kept', 'removed'])
      await repository.upload(`files/s/${name}`, localFile(bytes('x')), NEVER);
    await repository.remove('files/s/removed');
    expect(await repository.list('files/s')).toEqual(['kept']);
    const { Versions } = await s3.client.send(new ListObjectVersionsCommand({ Bucket, Prefix: 'ebbstore/' }));
    const expiries = await Promise.all(
      Versions.map(({ Key, VersionId }) => s3.client.send(new HeadObjectCommand({ Bucket, Key, VersionId }))),
    );
    expect(expiries.map(({ Expiration }) => Expiration)).toEqual([
      undefined,
      expect.stringContaining('ebbstore'),
    ]);
  });
});
