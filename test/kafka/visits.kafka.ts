import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { connect, reducingState } from '@ebbstore/client';
import { parse } from 'csv-parse/sync';
import { expect, onTestFinished, test } from 'vitest';
import { hasRealData, realFile } from '../examples/real-data.js';
import { MINUTE, requests, sorted, visitsInBatch } from '../examples/streams.js';
import { ebbstore } from '../support/command.js';
import { BUCKET, startS3 } from '../support/s3.js';
import { cleanEnvironment, TestServer } from '../support/server.js';
import { committedTotal, createTopic, eventually, growTopic, kafka, produce, readTopic } from './cluster.js';

const readCsv = (name: string) => parse(readFileSync(realFile(name)), { columns: true, cast: true });

const rows = hasRealData
  ? readCsv('web-requests.csv')
  : requests(2500).map((row, index) => ({ ...row, visitor: `${row.visitor}.${(index >> 6) % 40}` }));
const expectedVisits = hasRealData ? readCsv('web-requests.visits.csv') : visitsInBatch(rows);
const times = rows.map((row) => row.time_ms);
const endMs = Math.max(...times) + MINUTE;
const shiftMs = endMs + MINUTE - Math.min(...times);
const laterRows = rows.map((row) => ({ ...row, time_ms: row.time_ms + shiftMs }));

const send = (some) =>
  produce(
    'requests',
    some.map((row) => [row.visitor, JSON.stringify(row)]),
  );

function startMember(sidecar: TestServer, bounded?) {
  const script = fileURLToPath(new URL('visits-member.ts', import.meta.url));
  const settings = JSON.stringify({ address: sidecar.address, kafka, bounded });
  const child = spawn(process.execPath, ['--import', 'tsx', script, settings], {
    env: cleanEnvironment(),
    stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const member = {
    sidecar,
    child,
    held: new Set(),
    events: [],
    errors: '',
    ended: once(child, 'close').then(([code]) => code),
  };
  child.stderr.on('data', (chunk) => {
    member.errors += chunk;
  });
  child.on('message', ({ type, partition }) => {
    member.events.push(type);
    member.held[type === 'claimed' ? 'add' : 'delete'](partition);
  });
  return member;
}

function balanced(members, partitions = 6) {
  return eventually(() => {
    const held = members.map((member) => [...member.held]);
    const said = members.map(({ errors }) => errors).join('');
    expect(held.flat().sort(), said).toEqual([...Array(partitions).keys()]);
    for (const own of held)
      expect(own.length, said).toBeGreaterThanOrEqual(Math.floor(partitions / held.length));
  });
}

async function expectCleanEnd(members) {
  for (const member of members) {
    const said = () => `${member.events.join(' ')} ${member.errors}`;
    await eventually(() => expect(member.child.exitCode, said()).not.toBeNull());
    expect(await member.ended, said()).toBe(0);
  }
}

async function visitsById() {
  const byId = new Map();
  for (const { headers, key, value } of await readTopic('visits', 2)) {
    const id = String(headers[0]['ebbstore-id']);
    const visit = JSON.parse(value);
    expect(String(key)).toBe(visit.visitor);
    expect(visit).toEqual(byId.get(id) ?? visit);
    byId.set(id, visit);
  }
  return sorted([...byId.values()]);
}

/** Reads them through a claim, which fetches each store from wherever it was. */
async function expectCounts(sidecar: TestServer, partitions: number, sent) {
  const client = connect(sidecar.address);
  const counts = [];
  for (let partition = 0; partition < partitions; partition++) {
    const owner = await client.own(`web-${partition}`, { requests: reducingState('sum') });
    for await (const { key, value } of owner.requests.scan()) counts.push([String(key), value]);
    expect(await client.admin.verify(owner.name)).toEqual([]);
    await owner.release();
  }
  await client.close();
  const expected = new Map();
  for (const { visitor } of sent) expected.set(visitor, (expected.get(visitor) ?? 0) + 1);
  expect(sorted(counts)).toEqual(sorted([...expected]));
}

test(`${hasRealData ? 'the web log' : 'generated input'} stays exact through a join, a lost disk, a pause and a rescale`, async () => {
  const [s3] = await Promise.all([startS3(), createTopic('requests', 6), createTopic('visits', 2)]);
  onTestFinished(s3.stop);
  const args = ['--checkpoints', `s3://${BUCKET}/web`, '--checkpoint-interval', '3s'];
  const sidecars = [];
  onTestFinished(() => Promise.all(sidecars.map((sidecar) => sidecar.dispose())));
  // SeaweedFS can be too slow for the race with which a new server tests its repository. The server says to try again.
  const start = () => eventually(async () => sidecars.push(await TestServer.start({ args, env: s3.env })));
  await Promise.all([start(), start(), start(), start()]);

  // Each fault falls into a slice of the input, between records that are committed and records that are on their way.
  const unsent = [...rows];
  const caughtUp = () =>
    eventually(async () => expect(await committedTotal('web', 'requests')).toBe(rows.length - unsent.length));
  const during = async (fault) => {
    await send(unsent.splice(0, 0.1 * rows.length));
    await caughtUp();
    await send(unsent.splice(0, 0.08 * rows.length));
    const [result] = await Promise.all([fault(), send(unsent.splice(0, 0.08 * rows.length))]);
    return result;
  };
  const [first, killed, paused] = sidecars.slice(0, 3).map((sidecar) => startMember(sidecar));
  await balanced([first, killed, paused]);

  const joiner = await during(async () => {
    const member = startMember(sidecars[3]);
    await balanced([first, killed, paused, member]);
    return member;
  });
  expect([first, killed, paused].flatMap(({ events }) => events)).toContain('released');

  await during(async () => {
    killed.child.kill('SIGKILL');
    await killed.sidecar.dispose();
    await balanced([first, paused, joiner]);
  });

  await during(async () => {
    paused.child.kill('SIGSTOP');
    await balanced([first, joiner]);
  });
  paused.child.kill('SIGCONT');
  await send(unsent.splice(0));
  await eventually(() => expect(paused.events).toContain('lost'));
  const members = [first, paused, joiner];
  await balanced(members);
  await caughtUp();
  for (const { child } of members) child.kill('SIGTERM');
  await expectCleanEnd(members);

  await expectCleanEnd([startMember(first.sidecar, { drain: { toMs: endMs } })]);
  expect(await visitsById()).toEqual(sorted(expectedVisits));
  await expectCounts(joiner.sidecar, 6, rows);

  // The documented way to grow, with visits still open: stop producing, read to the end, grow, rescale.
  await send(laterRows.slice(0, 1234));
  await expectCleanEnd([startMember(joiner.sidecar, true)]);
  await growTopic('requests', 8);
  const early = startMember(first.sidecar);
  expect(await early.ended).toBe(1);
  expect(early.errors).toContain('ebbstore rescale web --from 6 --to 8');
  const rescale = 'rescale web --from 6 --to 8 --partitioner murmur2 --keep-positions'.split(' ');
  expect(await ebbstore([...rescale, '--server', paused.sidecar.address])).toMatchObject({ code: 0 });

  await send(laterRows.slice(1234));
  await expectCleanEnd(
    members.map(({ sidecar }) => startMember(sidecar, { drain: { toMs: endMs + shiftMs } })),
  );
  expect(await visitsById()).toEqual(sorted([...expectedVisits, ...visitsInBatch(laterRows)]));
  await expectCounts(first.sidecar, 8, [...rows, ...laterRows]);
});
