import { expect, test, vi } from 'vitest';
import { storageFailed } from '../../src/base/errors.js';
import { bytes, put, reasonOf } from '../support/contents.js';
import { manifestIn, outage, peerOf, STATES, serverWithStore, take } from './support.js';

const claim = { store: 's', states: STATES };
const commit = (owner, value: string) => owner.run(put('v', 'k', value), { commit: {} });
const openToRead = ({ client }) => client.call('Open', { ...claim, readOnly: true });

async function lookUp({ client }): Promise<string> {
  const operations = [{ state: 'v', key: bytes('k'), get: {} }];
  const { results, epochs } = await client.call('Lookup', { stores: ['s'], operations });
  return results[0].failure?.reason ?? `${results[0].entry.value} at epoch ${epochs[0]}`;
}

/** Two servers. The store's owner has written on the first, and left. */
async function afterFirstOwner() {
  const a = await serverWithStore();
  const owner = await a.client.own({ claim });
  await commit(owner, 'on a');
  await owner.finish();
  return [a, await peerOf(a)];
}

test('a reader neither restores a store nor takes it over', async () => {
  const a = await serverWithStore();
  await a.client.execute('s', put('v', 'k', 'on a'));
  const b = await peerOf(a);
  await a.stop();
  const before = manifestIn(a.options.repository);
  expect([await reasonOf(openToRead(b)), await lookUp(b)]).toEqual(['STORE_NOT_FOUND', 'STORE_NOT_FOUND']);
  expect([b.host.registry.names, manifestIn(a.options.repository)]).toEqual([[], before]);
});

test('a copy serves after its owner has left, until the store is claimed elsewhere', async () => {
  const [a, b] = await afterFirstOwner();
  expect(await lookUp(a)).toBe('on a at epoch 2');
  const owner = await b.client.own({ claim });
  await commit(owner, 'on b');
  a.clock.advance(1000);
  expect([await lookUp(a), await lookUp(b)]).toEqual(['STORE_NOT_FOUND', 'on b at epoch 3']);
  expect(await reasonOf(openToRead(a))).toBe('STORE_NOT_FOUND');

  await owner.finish();
  await a.client.own({ claim });
  a.clock.advance(1000);
  expect([await lookUp(a), await lookUp(b)]).toEqual(['on b at epoch 4', 'STORE_NOT_FOUND']);
});

test('a server that lost a store while it was down does not answer before it knows', async () => {
  const a = await serverWithStore();
  await a.client.execute('s', put('v', 'k', 'on a'));
  const b = await peerOf(a);
  await a.stop();
  await b.client.call('Open', claim);
  await a.start();
  expect([await lookUp(a), await lookUp(b)]).toEqual(['STORE_NOT_FOUND', 'on a at epoch 2']);
});

test('a copy whose owner has not heard of the takeover answers with the lower epoch', async () => {
  const a = await serverWithStore();
  const b = await peerOf(a);
  await commit(await a.client.own({ claim }), 'on a');
  await take(a.client);
  await commit(await b.client.own({ claim }), 'on b');
  expect([await lookUp(a), await lookUp(b)]).toEqual(['on a at epoch 2', 'on b at epoch 3']);
  await reasonOf(take(a.client));
  expect(await lookUp(a)).toBe('STORE_NOT_FOUND');
});

test('readers share one question to the repository, and are served while it is down', async () => {
  const [a] = await afterFirstOwner();
  let reads = 0;
  a.repository.intercept = async (call, name) => {
    if (call === 'read' && name === 'heads/s.json') reads++;
    await outage();
  };
  for (let count = 0; count < 3; count++) expect(await lookUp(a)).toBe('on a at epoch 2');
  expect(reads).toBe(1);
});

test('readers wait only so long for a repository that hangs', async () => {
  const [a] = await afterFirstOwner();
  let release: () => void;
  a.repository.intercept = () => {
    a.repository.intercept = async () => {};
    setImmediate(() => a.clock.advance(2000));
    return new Promise((resolve) => {
      release = resolve;
    });
  };
  expect([await lookUp(a), await lookUp(a)]).toEqual(['on a at epoch 2', 'on a at epoch 2']);
  release();
});

test('a reader is not shown what the disk has failed to keep', async () => {
  const a = await serverWithStore();
  await a.client.execute('s', put('v', 'k', 'on a'));
  expect(await lookUp(a)).toBe('on a at epoch 1');
  const { engine } = a.host.registry.serving('s');
  const durable = vi.spyOn(engine, 'durable').mockRejectedValue(storageFailed(new Error('EIO')));
  expect([await lookUp(a), await reasonOf(openToRead(a))]).toEqual(['STORAGE_FAILED', 'STORAGE_FAILED']);
  durable.mockRestore();
});
