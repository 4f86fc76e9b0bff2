import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { repositoryAt } from '../../src/checkpoint/repository/repository-url.js';
import { BUCKET, startS3 } from '../support/s3.js';

type S3 = Awaited<ReturnType<typeof startS3>>;

/** Runs an S3 server for the tests of this file or block, and points the SDK at it. The result is filled in by then. */
export function useS3(...which: Parameters<typeof startS3>): S3 {
  const s3 = {} as S3;
  beforeAll(async () => {
    Object.assign(s3, await startS3(...which));
    for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
    return () => s3.stop();
  });
  afterAll(() => vi.unstubAllEnvs());
  return s3;
}

/** It is closed with the test. */
export async function repositoryIn({ endpoint }: Pick<S3, 'endpoint'>, prefix: string) {
  const repository = await repositoryAt(`s3://${BUCKET}/${prefix}?endpoint=${endpoint}`);
  onTestFinished(() => repository.close());
  return repository;
}
