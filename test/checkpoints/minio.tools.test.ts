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
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { repositoryAt } from '../../src/checkpoint/repository/repository-url.js';
import { bytes } from '../support/contents.js';
import { BUCKET as Bucket, isInstalled, startS3 } from '../support/s3.js';
import { localFile, NEVER, repositoryContract } from './repository-contract.js';

describe.skipIf(!isInstalled('minio'))('a versioned bucket of MinIO', () => {
  let s3: Awaited<ReturnType<typeof startS3>>;

  beforeAll(async () => {
    s3 = await startS3('minio');
    for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
    await s3.client.send(
      new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }),
    );
    return () => s3.stop();
  });
  afterAll(() => vi.unstubAllEnvs());

  async function repositoryIn(prefix: string) {
    const repository = await repositoryAt(`s3://${Bucket}/${prefix}?endpoint=${s3.endpoint}`);
    onTestFinished(() => repository.close());
    return repository;
  }

  // The release of January 2025 ignores If-Match if there is no such object.
  repositoryContract(() => repositoryIn(randomUUID()), { recreatesRemoved: true });

  test('abandoned uploads are aborted', async () => {
    for (const Key of ['parts/files/s/crashed', 'parts/files/s/live', 'other/files/s/crashed'])
      await s3.client.send(new CreateMultipartUploadCommand({ Bucket, Key }));
    await (await repositoryIn('parts')).abortUploads('files/s', (name) => name.endsWith('crashed'));
    const { Uploads } = await s3.client.send(new ListMultipartUploadsCommand({ Bucket }));
    expect(Uploads.map(({ Key }) => Key).sort()).toEqual(['other/files/s/crashed', 'parts/files/s/live']);
  });

  test("a removed file stays as an old version, and the manual's lifecycle rule covers only that", async () => {
    const manual = readFileSync(new URL('../../docs/repository.md', import.meta.url), 'utf8');
    const LifecycleConfiguration = JSON.parse(/^```json\n(.*?)^```/ms.exec(manual)[1]);
    await s3.client.send(new PutBucketLifecycleConfigurationCommand({ Bucket, LifecycleConfiguration }));
    const repository = await repositoryIn('ebbstore');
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
