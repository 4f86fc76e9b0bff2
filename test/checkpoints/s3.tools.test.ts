import { randomBytes, randomUUID } from 'node:crypto';
import {
  CreateMultipartUploadCommand,
  ListMultipartUploadsCommand,
  PutObjectCommand,
} from '@aws-sdk/client-s3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createRepository } from '../../src/checkpoint/repository/repository.js';
import { ebbstoreJson } from '../support/command.js';
import { bytes, put, reasonOf, storeContents } from '../support/contents.js';
import { RawClient } from '../support/raw-client.js';
import { BUCKET } from '../support/s3.js';
import { TestServer } from '../support/server.js';
import { repositoryContract } from './repository-contract.js';
import { repositoryIn, useS3 } from './s3-set-up.js';
import { idsOf, STATES, take } from './support.js';

const s3 = useS3();

async function sidecar(url: string) {
  const server = await TestServer.start({
    args: ['--checkpoints', url, '--checkpoint-keep', '2'],
    env: s3.env,
  });
  const client = new RawClient(server.address);
  onTestFinished(() => {
    client.close();
    return server.dispose();
  });
  return { server, client };
}

describe('a bucket', () => repositoryContract(() => repositoryIn(s3, randomUUID())));

test('a listing goes on past its first page', async () => {
  const names = Array.from({ length: 1010 }, (_, index) => `${index}`);
  for (let at = 0; at < names.length; at += 10) {
    const puts = names
      .slice(at, at + 10)
      .map((name) => new PutObjectCommand({ Bucket: BUCKET, Key: `many/files/s/${name}`, Body: 'x' }));
    await Promise.all(puts.map((command) => s3.client.send(command)));
  }
  expect((await (await repositoryIn(s3, 'many/')).list('files/s')).sort()).toEqual(names.sort());
});

test('a store moves between two servers, and the first is fenced', async () => {
  const url = `s3://${BUCKET}/move`;
  const [a, b] = [await sidecar(url), await sidecar(url)];
  const owner = await a.client.own({ claim: { store: 's', states: STATES } });
  const large = Array.from({ length: 4 }, (_, index) => ({
    state: 'v',
    key: bytes(`${index}`),
    put: { value: randomBytes(3 << 20) },
  }));
  await owner.run(...large, { commit: {} });
  for (const value of ['1', '2', '3']) {
    await owner.run(put('v', 'k', value), { commit: {} });
    await take(a.client);
  }
  expect(await idsOf(b.client)).toEqual(['2', '3']);
  const entriesOn = async ({ client }) =>
    (await storeContents(client, 's')).filter(({ type }) => type === 'entry');
  const before = await entriesOn(a);

  await b.client.own({ claim: { store: 's' } });
  expect(await entriesOn(b)).toEqual(before);
  expect(await reasonOf(take(a.client))).toBe('FENCED');
  const summary = await ebbstoreJson(['inspect', '--checkpoint', 's', '--checkpoints', url], { env: s3.env });
  expect(summary.states).toMatchObject([{ name: 'v', entries: 5 }]);
});

test("a crashed upload's parts are collected, and those of a higher epoch are not", async () => {
  const [crashed, underWay] = [1, 2].map((epoch) => `parts/files/s/${epoch}-${randomUUID()}.ebb`);
  for (const Key of [crashed, underWay])
    await s3.client.send(new CreateMultipartUploadCommand({ Bucket: BUCKET, Key }));
  const { client } = await sidecar(`s3://${BUCKET}/parts`);
  await client.call('Open', { store: 's' });
  await take(client);
  const { Uploads } = await s3.client.send(
    new ListMultipartUploadsCommand({ Bucket: BUCKET, Prefix: 'parts/' }),
  );
  expect(Uploads.map(({ Key }) => Key)).toEqual([underWay]);
});

test('a prefix is a repository only once it was created', async () => {
  const repository = await repositoryIn(s3, randomUUID());
  expect(await repository.exists()).toBe(false);
  expect([await createRepository(repository), await createRepository(repository)]).toEqual([true, false]);
});

test('a bucket that does not exist stops the start, and is not taken for an empty one', async () => {
  const starting = sidecar('s3://no-such-bucket/x');
  await expect(starting).rejects.toThrow(/repository is unavailable.*bucket/i);
});
