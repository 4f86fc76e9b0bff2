// The outbox, a position's log and the partition count, over the bare protocol.
import { on } from 'node:events';
import { type Client, connect } from '@ebbstore/client';
import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { packageDefinition } from '../../src/server/codec/contract.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

const { JobService } = loadPackageDefinition(packageDefinition).ebbstore.v1;
let server: TestServer;
let client: Client;
beforeAll(async () => {
  server = await TestServer.start();
  client = connect(server.address);
});
afterAll(() => client.close().then(() => server.dispose()));

/**
 * Runs a job whose source has `count` records, each of which gives one batch. `onPublish` decides what becomes of a
 * publication: it is confirmed, unless that returns false, which cancels the stream.
 */
async function run(store, count, options = {}) {
  const {
    address = server.address,
    marker = '',
    job = {},
    log = {},
    padding = 0,
    onPublish = () => true,
  } = options;
  const service = new JobService(address, credentials.createInsecure());
  const call = service.Run();
  const seen = { published: [], marker, position: undefined, committed: 0 };
  let [first, next, emitted, batches] = [0, 0, [], []];
  const offsets = new Map();
  call.on('error', () => {});
  call.write({ claim: { store }, job: { inputs: [{ name: 'in' }], outbox: true, commitRecords: 1, ...job } });
  try {
    for await (const [response] of on(call, 'data', { close: ['end'] })) {
      if (response.claim) {
        seen.position = response.claim.positions.find(({ source }) => source === 'in');
        first = next = Number(seen.position?.offset ?? 0);
        call.write({ start: true, marker });
      }
      if (response.pulls.length > 0 && next === first) {
        const rest = Array.from({ length: count - first }, () => next++);
        call.write({
          records: [{ offsets: rest, keys: rest.map(() => Buffer.from('k')), ended: true, ...log }],
        });
        next = Infinity;
      }
      for (const { id, record } of response.calls) {
        offsets.set(String(id), first + Number(record));
        call.write({ reports: [{ call: id, outputs: 1 }] });
      }
      emitted.push(...response.emissions.map(({ call }) => `${offsets.get(String(call))}`.padEnd(padding)));
      if (response.deliver)
        call.write({ outbox: emitted.splice(0).map((text) => Buffer.from(text)), delivered: true });
      if (response.committed?.positions[0]) seen.committed = Number(response.committed.positions[0].offset);
      batches.push(...response.outbox.map(Number));
      if (!response.publish) continue;
      seen.published.push(...batches.splice(0));
      seen.marker = response.publish;
      if ((await onPublish(seen)) === false) break;
      call.write({ published: true });
    }
  } finally {
    call.cancel();
    service.close();
  }
  return seen;
}

const upTo = (count, from = 0) => Array.from({ length: count - from }, (_, index) => from + index);
const crash = { onPublish: () => false };
const entriesOf = async (store) =>
  (await client.admin.describeStore(store)).states.find(({ state }) => state.name === 'ebbstore.outbox')
    .entries;

test('a run publishes all in order, and leaves only the head of its outbox', async () => {
  expect((await run('whole', 5)).published).toEqual(upTo(5));
  expect(await entriesOf('whole')).toBe(1n);
  expect(await client.admin.verify('whole')).toEqual([]);
});

test('the marker tells the next run whether a publication in doubt has left', async () => {
  const left = await run('left', 5, crash);
  expect([...left.published, ...(await run('left', 5, { marker: left.marker })).published]).toEqual(upTo(5));
  await run('lost', 5, crash);
  expect((await run('lost', 5)).published).toEqual(upTo(5));
});

test('no marker of an earlier store of the same name hides new outputs', async () => {
  const { marker } = await run('anew', 5);
  await client.admin.dropStore('anew');
  expect((await run('anew', 2, { marker })).published).toEqual(upTo(2));
});

test('a job with no outbox is refused while outputs wait', async () => {
  await run('plain', 3, crash);
  await expect(run('plain', 3, { job: { outbox: false } })).rejects.toThrow('may not have been published');
});

test('a position keeps its log, and another log is refused until the position is set', async () => {
  await run('log', 3, { log: { logId: 'a', logEpoch: 7 } });
  await server.restart('SIGKILL');
  expect((await run('log', 3)).position).toMatchObject({ logId: 'a', logEpoch: 7 });
  await expect(run('log', 5, { log: { logId: 'b' } })).rejects.toThrow('created anew');
  const owner = await client.own('log', {});
  await owner.transaction(() => owner.setPosition('in', 0, { expected: 3 }));
  await owner.release();
  expect((await run('log', 2, { log: { logId: 'b' } })).published).toEqual([0, 1]);
});

test('a claim is refused once the source has another number of partitions', async () => {
  const partitions = (count) => ({ job: { partitions: { name: 'p', count } } });
  await run('p-0', 1, partitions(2));
  await run('p-1', 1, partitions(2));
  await expect(run('p-2', 1, partitions(2))).rejects.toThrow('not one of the 2 partitions');
  await expect(run('p-2', 1, partitions(3))).rejects.toThrow('ebbstore rescale p --from 2 --to 3');
  expect(await client.admin.listStores()).not.toContain('p-2');
});

async function withRepository() {
  const args = ['--checkpoints', `file:${testDirectory()}`, '--checkpoint-interval', '1h'];
  const start = async () => {
    const server = await TestServer.start({ args });
    const client = connect(server.address);
    onTestFinished(() => client.close().then(() => server.dispose()));
    return { server, client, address: server.address };
  };
  return [await start(), await start()];
}

test('only what the repository holds is published, so a lost disk repeats and loses nothing', async () => {
  const [one, other] = await withRepository();
  const before = await run('s', 50, {
    address: one.address,
    onPublish: () => one.server.stop('SIGKILL').then(() => false),
  });
  const after = await run('s', 50, { address: other.address, marker: before.marker });
  expect(Number(after.position.offset)).toBeGreaterThanOrEqual(before.published.length);
  expect([...before.published, ...after.published]).toEqual(upTo(50));
});

test('a restore publishes again only what follows it, and a rescale needs an empty outbox', async () => {
  const [{ client, address }] = await withRepository();
  const first = await run('s', 3, { address, ...crash });
  const { id, positions } = await client.checkpoints.take('s', { savepoint: true });
  const split = { partition: { index: 0, count: 2, partitioner: 'murmur2' }, positions: [] };
  await expect(client.checkpoints.restore('half', [{ store: 's', id }], split)).rejects.toThrow(
    'stop it cleanly',
  );

  const { marker } = await run('s', 6, { address, marker: first.marker });
  const clean = await client.checkpoints.take('s', { savepoint: true });
  await client.checkpoints.restore('half', [{ store: 's', id: clean.id }], split);
  expect((await run('half', 2, { address, marker })).published).toEqual([0, 1]);

  await client.checkpoints.restore('s', [{ store: 's', id }], { replace: true });
  expect((await run('s', 6, { address, marker })).published).toEqual(upTo(6, Number(positions[0].offset)));
});
