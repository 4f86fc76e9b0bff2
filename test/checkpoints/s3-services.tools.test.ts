// What S3 and its likes are documented to do, and what networks do, acted out by a proxy before a real server.
import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, truncateSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import {
  CreateMultipartUploadCommand,
  ListMultipartUploadsCommand,
  PutObjectCommand,
} from '@aws-sdk/client-s3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MIB } from '../../src/base/limits.js';
import { hasAtomicSwaps } from '../../src/checkpoint/repository/repository.js';
import { PART_BYTES } from '../../src/checkpoint/repository/s3-upload.js';
import { makeCertificates } from '../support/certificates.js';
import { ebbstore } from '../support/command.js';
import { bytes, put } from '../support/contents.js';
import { RawClient } from '../support/raw-client.js';
import { BUCKET, s3Environment } from '../support/s3.js';
import { type Behaviour, refusal, type S3Request, startS3Proxy } from '../support/s3-proxy.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { localFile, NEVER } from './repository-contract.js';
import { repositoryIn, useS3 } from './s3-set-up.js';
import { STATES, take } from './support.js';

const NAME = 'files/s/file';
const UNAVAILABLE = { reason: 'REPOSITORY_UNAVAILABLE' };
const plain: Behaviour = (_, forward) => forward();

const s3 = useS3();

async function behind(behave: Behaviour) {
  const { endpoint, requests } = await startS3Proxy(s3.endpoint, behave);
  const prefix = randomUUID();
  const repository = await repositoryIn({ endpoint }, prefix);
  const store = (Body: Buffer) =>
    s3.client.send(new PutObjectCommand({ Bucket: BUCKET, Key: `${prefix}/${NAME}`, Body }));
  const unfinished = async () => {
    const { Uploads = [] } = await s3.client.send(
      new ListMultipartUploadsCommand({ Bucket: BUCKET, Prefix: `${prefix}/` }),
    );
    return Uploads.map(({ Key }) => Key.slice(prefix.length + 1));
  };
  const downloaded = async () => buffer(await repository.download(NAME));
  return { repository, requests, prefix, store, unfinished, downloaded };
}

describe('a download', () => {
  const content = randomBytes(3 * MIB);
  const cutAt =
    (cutAfter: (request: S3Request) => number): Behaviour =>
    async (request, forward) => ({ ...(await forward()), cutAfter: cutAfter(request) });

  test('goes on from where it broke, as often as it gains bytes, and comes in large chunks', async () => {
    const { repository, store, requests } = await behind(cutAt(() => 300_000));
    const { ETag } = await store(content);
    const chunks = [];
    for await (const chunk of await repository.download(NAME)) chunks.push(chunk);
    expect(Buffer.concat(chunks).equals(content)).toBe(true);
    expect(chunks).toHaveLength(3);
    expect(requests.length).toBeGreaterThan(10);
    for (const { headers } of requests.slice(1))
      expect(headers).toMatchObject({ 'if-match': ETag, range: expect.stringMatching(/^bytes=\d+-$/) });
  });

  test('outlasts a service that fails for a moment', async () => {
    const { store, requests, downloaded } = await behind((request, forward) => {
      if (requests.length === 1) return cutAt(() => 1000)(request, forward);
      return requests.length < 6 ? refusal(500, 'InternalError') : forward();
    });
    await store(content);
    expect((await downloaded()).equals(content)).toBe(true);
  });

  test('gives up after four tries that gain nothing', async () => {
    const { store, requests, downloaded } = await behind(cutAt(({ headers }) => (headers.range ? 0 : 1000)));
    await store(content);
    await expect(downloaded()).rejects.toMatchObject(UNAVAILABLE);
    expect(requests).toHaveLength(5);
  });

  test.each([
    ['was replaced', {}],
    [
      'was replaced, on a service that ignores If-Match',
      { status: 206, headers: { etag: '"other"', 'content-range': 'bytes 1000-1001/1002' } },
    ],
    ['comes whole again', { status: 200 }],
  ])('is never put together from a file that %s', async (_, faked) => {
    let etag: string;
    const { store, requests, downloaded } = await behind(async ({ headers }, forward) => {
      if (headers.range) return faked.status ? { headers: { etag }, body: bytes('xx'), ...faked } : forward();
      const answer = await forward();
      etag = answer.headers.etag;
      await store(randomBytes(content.length));
      return { ...answer, cutAfter: 1000 };
    });
    await store(content);
    await expect(downloaded()).rejects.toThrow('the rest of the same file is not to be had');
    expect(requests).toHaveLength(2);
  });
});

describe('an upload', () => {
  const large = randomBytes(PART_BYTES + MIB);
  const isPart = ({ query }: S3Request, part: number): boolean => query.get('partNumber') === `${part}`;

  test('of up to one part is one request', async () => {
    const { repository, requests } = await behind(plain);
    for (const size of [1, PART_BYTES])
      await repository.upload(`${NAME}-${size}`, localFile(large.subarray(0, size)), NEVER);
    expect(requests.map(({ method, body }) => [method, body.length])).toEqual([
      ['PUT', 1],
      ['PUT', PART_BYTES],
    ]);
  });

  test('repeats only the request that broke, failed or was throttled', async () => {
    const mishaps = [
      () => Promise.reject(),
      () => refusal(503, 'SlowDown'),
      () => refusal(500, 'InternalError'),
    ];
    const { repository, requests, downloaded } = await behind((request, forward) =>
      ((isPart(request, 2) && mishaps.shift()) || forward)(),
    );
    await repository.upload(NAME, localFile(large), NEVER);
    expect([1, 2].map((part) => requests.filter((request) => isPart(request, part)).length)).toEqual([1, 4]);
    expect((await downloaded()).equals(large)).toBe(true);
  });

  test.each([
    ['is refused', 'AccessDenied', () => refusal(403, 'AccessDenied')],
    ['is aborted', 'aborted', (stop) => new Promise(() => stop.abort())],
    ['loses its file', 'became shorter', (_, path) => Promise.reject(truncateSync(path))],
  ])('that %s says so, and leaves no parts', async (_, cause, mishap) => {
    const [stop, path] = [new AbortController(), localFile(large)];
    const { repository, unfinished } = await behind((request, forward) =>
      request.method === 'PUT' ? mishap(stop, path) : forward(),
    );
    await expect(repository.upload(NAME, path, stop.signal)).rejects.toThrow(cause);
    expect([await unfinished(), await repository.list('files/s')]).toEqual([[], []]);
  });

  test('without TLS carries the hash of its bytes', async () => {
    const { repository, requests } = await behind(plain);
    await repository.upload(NAME, localFile(bytes('abc')), NEVER);
    expect(requests[0].headers['x-amz-content-sha256']).toBe(
      'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad',
    );
  });
});

test("abandoned uploads are aborted on a service that lists none under a folder, and no other folder's are", async () => {
  let isWholeBucketDenied = true;
  const { repository, prefix, unfinished } = await behind(({ query }, forward) => {
    if (!query.has('uploads')) return forward();
    if (query.has('prefix'))
      return { status: 200, headers: {}, body: bytes('<ListMultipartUploadsResult/>') };
    return isWholeBucketDenied ? refusal(403, 'AccessDenied') : forward();
  });
  const names = ['files/s/crashed', 'files/s/live', 'files/s2/crashed'];
  for (const name of names)
    await s3.client.send(new CreateMultipartUploadCommand({ Bucket: BUCKET, Key: `${prefix}/${name}` }));
  await repository.abortUploads('files/s', (name) => name.endsWith('crashed'));
  expect((await unfinished()).sort()).toEqual(names);
  isWholeBucketDenied = false;
  await repository.abortUploads('files/s', (name) => name.endsWith('crashed'));
  expect((await unfinished()).sort()).toEqual(names.slice(1));
});

test('a connection is reused until a condition fails on it, since MinIO then closes it without notice', async () => {
  const closed = new Set();
  let sentInVain = 0;
  const { repository, requests } = await behind(async ({ connection }, forward) => {
    if (closed.has(connection)) return Promise.reject(sentInVain++);
    const answer = await forward();
    if (answer.status === 412) closed.add(connection);
    return { ...answer, headers: { ...answer.headers, connection: 'keep-alive' } };
  });
  expect(await hasAtomicSwaps(repository)).toBe(true);
  expect(sentInVain).toBe(0);
  expect(closed.size).toBeGreaterThan(0);
  expect(new Set(requests.map(({ connection }) => connection)).size).toBeLessThan(requests.length);
});

/** One write a second to a key. R2 does not say which requests count, so these are the readings of its limit. */
function throttling(
  counts: 'finished writes' | 'admitted requests' | 'all requests',
  behave = plain,
): Behaviour {
  const lastMs = new Map<string, number>();
  return async (request, forward) => {
    if (request.method === 'GET') return forward();
    const note = () => lastMs.set(request.path, performance.now());
    const isTooSoon = performance.now() - (lastMs.get(request.path) ?? -Infinity) < 1000;
    if (counts === 'all requests' || (counts === 'admitted requests' && !isTooSoon)) note();
    if (isTooSoon) return refusal(429, 'TooManyRequests');
    const answer = await behave(request, forward);
    if (counts === 'finished writes' && answer.status < 300) note();
    return answer;
  };
}

describe('on a service that takes one write a second to a key', () => {
  test.each(['finished writes', 'all requests'] as const)(
    'the race test passes and leaves nothing behind, if %s count',
    async (counts) => {
      const { repository } = await behind(throttling(counts));
      expect(await hasAtomicSwaps(repository)).toBe(true);
      expect(await repository.list('heads')).toEqual([]);
    },
  );

  test.each(['if-none-match', 'if-match'])(
    'the race test fails if %s is checked a moment before the write',
    async (careless) => {
      const winners = new Map<string, number>();
      const { repository } = await behind(
        throttling('finished writes', async ({ path, headers }, forward) => {
          if (!headers[careless]) return forward();
          // Whoever comes while the first write with this condition is under way is told that it won too.
          const condition = path + headers[careless];
          if (!winners.has(condition)) winners.set(condition, performance.now());
          const isInTime = performance.now() - winners.get(condition) < 200;
          const [answer] = await Promise.all([forward(), delay(200)]);
          return isInTime ? { status: 200, headers: {}, body: bytes('') } : answer;
        }),
      );
      expect(await hasAtomicSwaps(repository)).toBe(false);
    },
  );

  test('a server starts, and its checkpoints only wait, over TLS', async () => {
    const { ca, cert, key } = makeCertificates(testDirectory());
    const tls = { cert: readFileSync(cert), key: readFileSync(key) };
    const { endpoint, requests } = await startS3Proxy(s3.endpoint, throttling('admitted requests'), tls);
    const env = { ...s3Environment(endpoint), NODE_EXTRA_CA_CERTS: ca };
    const url = `s3://${BUCKET}/${randomUUID()}`;
    const server = await TestServer.start({
      args: ['--checkpoints', url, '--checkpoint-interval', '1s'],
      env,
    });
    const client = new RawClient(server.address);
    onTestFinished(() => {
      client.close();
      return server.dispose();
    });
    await client.call('Open', { store: 's', states: STATES });
    for (const value of ['1', '2', '3', '4']) {
      await client.execute('s', put('v', 'k', value));
      await take(client);
    }
    expect((await ebbstore(['export', '--checkpoint', 's', '--checkpoints', url], { env })).stdout).toContain(
      '"value":"4"',
    );
    const upload = requests.find(({ method, path }) => method === 'PUT' && path.includes('/files/'));
    expect(upload.headers['x-amz-content-sha256']).toBe('UNSIGNED-PAYLOAD');
  });

  test('a swap that is throttled without end fails, and names the cause', async () => {
    const { repository } = await behind(() => refusal(429, 'TooManyRequests'));
    await expect(repository.swap('heads/s.json', undefined, bytes('1'))).rejects.toMatchObject({
      ...UNAVAILABLE,
      message: expect.stringMatching(/keeps throttling.*TooManyRequests/),
    });
  });
});
