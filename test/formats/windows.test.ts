// `v2/windows` was written by a server of format 2, and must never be changed. Its store `s` has each kind of window, a
// rolling aggregate, counters and a map that expires whole, with windows open and queued. In `job`, records of an ordered
// input wait. The data directory was left by a kill, so its last writes are only in the journal.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { arraySource, connect, createWorker, defineJob, json } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { eventsAtTheEnd } from '../cli/windows.js';
import { bytes, storeContents } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';

const FIXTURE = join(import.meta.dirname, 'v2', 'windows');
const linesOf = (name: string): string[] => readFileSync(join(FIXTURE, name), 'utf8').trimEnd().split('\n');

async function fromDirectory(server: InProcessServer): Promise<void> {
  await server.stop();
  cpSync(join(FIXTURE, 'data'), server.dataDirectory, { recursive: true });
  await server.start();
}

async function fromSnapshots({ client }: InProcessServer): Promise<void> {
  for (const store of ['s', 'job'])
    await client.restore({ store }, readFileSync(join(FIXTURE, `${store}.ebb`)));
}

async function drainWaiting(address: string): Promise<string[]> {
  const job = defineJob({})
    .input('clicks', {
      decode: ({ value }) => value,
      key: ({ user }) => user,
      time: ({ timeMs }) => timeMs,
      disorder: '1h',
      ordered: json(),
      onRecord: ({ user, timeMs }, { emit }) => emit(`${user} ${timeMs}`),
    })
    .onRejected(({ reason }, { emit }) => emit(reason));
  const client = connect(address);
  onTestFinished(() => client.close());
  const handled = [];
  const sink = { write: (outputs) => void handled.push(...outputs.map(({ value }) => value)) };
  await createWorker(client, job, { store: 'job', sources: { clicks: arraySource([]) }, sink }).drain({
    all: true,
  });
  return handled;
}

test.each([
  ['data directory', fromDirectory],
  ['snapshots', fromSnapshots],
])('windows and waiting records go on from the %s of format 2', async (_, load) => {
  const server = await InProcessServer.start();
  await load(server);
  const { client } = server;
  for (const store of ['s', 'job']) expect((await client.call('Verify', { store })).problems).toEqual([]);
  expect(await storeContents(client, 's')).toEqual(linesOf('contents.jsonl').map((line) => JSON.parse(line)));
  // It has 1 to 12 in as many steps, which is more than a key's first record holds.
  const [{ entry }] = await client.execute('s', {
    state: 'steps',
    key: bytes('u1'),
    eventTimeMs: 82_000,
    get: {},
  });
  expect(entry.stats).toMatchObject({ count: '12', sum: 78 });
  expect(await eventsAtTheEnd(client, 's')).toEqual(linesOf('events.txt'));
  expect(await drainWaiting(server.address)).toEqual(['b 1000', 'a 2000', 'a 3000']);
});

test('a snapshot says version 2 only if a reader of version 1 would misread it', async () => {
  const server = await InProcessServer.start();
  await fromSnapshots(server);
  const versionOf = async (store) => (await server.client.snapshot(store)).readUInt32BE(8);
  expect([await versionOf('s'), await versionOf('job')]).toEqual([2, 1]);
});
