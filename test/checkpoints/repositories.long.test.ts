import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseManifest } from '../../src/checkpoint/manifest/manifest-file.js';
import { FileRepository } from '../../src/checkpoint/repository/file-repository.js';
import { repositoryAt } from '../../src/checkpoint/repository/repository-url.js';
import { bytes } from '../support/contents.js';
import { s3Environment } from '../support/s3.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { repositoryContract } from './repository-contract.js';

describe('a directory', () => {
  repositoryContract(async () => {
    const repository = new FileRepository(testDirectory());
    await repository.prepare();
    return repository;
  });
});

test('an S3 server that checks a condition and writes a moment later is refused at start', async () => {
  let version: string | undefined;
  const careless = createServer(async (request, response) => {
    await buffer(request);
    const { 'if-match': wanted, 'if-none-match': absent } = request.headers;
    if (request.method === 'PUT' && (absent ? version !== undefined : wanted !== version)) {
      response.writeHead(412).end('<Error><Code>PreconditionFailed</Code></Error>');
      return;
    }
    await delay(200);
    if (request.method === 'PUT') version = `"${Math.random()}"`;
    response.writeHead(200, { ETag: version ?? '' }).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void careless.close());
  await once(careless, 'listening');

  const env = s3Environment(`http://127.0.0.1:${careless.address().port}`);
  await expect(TestServer.start({ args: ['--checkpoints', 's3://bucket'], env })).rejects.toThrow(
    'not atomic',
  );
});

test.each(['/var/checkpoints', 'file:', 's3://', 's3://key:secret@bucket/x', 'gs://bucket'])(
  '%s is no repository, and is not echoed',
  async (url) => {
    await expect(repositoryAt(url)).rejects.toThrow(
      /^A checkpoint repository is file:PATH or s3:\/\/BUCKET\/PREFIX/,
    );
  },
);

test('a manifest that is damaged or newer is named', () => {
  expect(() => parseManifest('s', bytes('{"version":1,'))).toThrow('heads/s.json is damaged');
  expect(() => parseManifest('s', bytes('{"version":1}'))).toThrow('heads/s.json is damaged');
  expect(() => parseManifest('s', bytes('{"version":3}'))).toThrow('has format version 3');
});
