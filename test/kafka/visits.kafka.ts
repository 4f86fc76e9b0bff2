import { readFileSync } from 'node:fs';
import { connect, reducingState } from '@ebbstore/client';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { hasRealData, realFile } from '../examples/real-data.js';
import { MINUTE, requests, sorted, visitsInBatch } from '../examples/streams.js';
import { ebbstore } from '../support/command.js';
import { BUCKET, startS3 } from '../support/s3.js';
import { TestServer } from '../support/server.js';
import { eventually, growTopic, settingsFor } from './cluster.js';
import { Group } from './group.js';
import { LANGUAGES } from './program.js';
import { Broker } from './start-broker.js';

const readCsv = (name: string) => parse(readFileSync(realFile(name)), { columns: true, cast: true });

const rows = hasRealData
  ? readCsv('web-requests.csv')
  : requests(2500).map((row, index) => ({ ...row, visitor: `${row.visitor}.${(index >> 6) % 40}` }));
const expectedVisits = hasRealData ? readCsv('web-requests.visits.csv') : visitsInBatch(rows);
const times = rows.map((row) => row.time_ms);
const endMs = Math.max(...times) + MINUTE;
const shiftMs = endMs + MINUTE - Math.min(...times);
const laterRows = rows.map((row) => ({ ...row, time_ms: row.time_ms + shiftMs }));

const asRequests = (some) => some.map((row) => [row.visitor, JSON.stringify({ status: 200, ...row })]);

async function expectVisits(web: Group, expected) {
  const outputs = await web.outputs();
  const fieldsOf = (visit) => [visit.visitor, visit.first_ms, visit.last_ms, visit.requests, visit.bytes];
  expect(sorted(outputs.map(({ value }) => fieldsOf(value)))).toEqual(sorted(expected.map(fieldsOf)));
  expect(outputs.filter(({ key, value }) => key !== value.visitor)).toEqual([]);
}

/** Reads them through a claim, which fetches each store from wherever it was. */
async function expectStoredCounts(web: Group, sidecar: TestServer) {
  const client = connect(sidecar.address);
  const counts = [];
  for (let partition = 0; partition < web.partitions; partition++) {
    const owner = await client.own(`web-${partition}`, { requests: reducingState('sum') });
    for await (const { key, value } of owner.requests.scan()) counts.push([String(key), value]);
    expect(await client.admin.verify(owner.name)).toEqual([]);
    await owner.release();
  }
  await client.close();
  expect(sorted(counts)).toEqual(sorted([...web.sentByKey()]));
}

const input = hasRealData ? 'the web log' : 'generated input';

test(`${input} gives each output once, through joins, lost disks, pauses, a broker's crash and a rescale`, async (context) => {
  const broker = new Broker();
  context.onTestFinished(() => broker.dispose());
  const [s3] = await Promise.all([startS3(), broker.start()]);
  context.onTestFinished(s3.stop);
  const sidecars = [];
  context.onTestFinished(() => Promise.all(sidecars.map((sidecar) => sidecar.dispose())));

  const at = settingsFor(broker.address);
  const shared = { exactlyOnce: true, sessionTimeoutMs: 12_000 };
  const web = await new Group(
    context,
    'web',
    { ...shared, job: 'visits', topics: { requests: 'web' } },
    at,
  ).create(6);
  const tagged = await new Group(context, 'tagged', shared, at).create(4);
  const groups = [web, tagged];

  /** A new disk with its sidecar, and a member of each group. */
  const startPod = async (index: number) => {
    const language = LANGUAGES[index % LANGUAGES.length];
    const args = ['--checkpoints', `s3://${BUCKET}/web`, '--checkpoint-interval', '3s'];
    // SeaweedFS can be too slow for the race with which a new server tests its repository. The server says to try again.
    const sidecar = await eventually(() => TestServer.start({ args, env: s3.env }));
    sidecars.push(sidecar);
    return { language, sidecar, members: groups.map((group) => group.join(language, sidecar)) };
  };
  const membersOf = (some) => some.flatMap(({ members }) => members);
  const balanced = (some) =>
    Promise.all(groups.map((group, index) => group.balanced(...some.map(({ members }) => members[index]))));

  const unsent = [...rows];
  const send = (share: number) => {
    const some = unsent.splice(0, share * rows.length);
    return Promise.all([web.send(asRequests(some)), tagged.send(some.map(({ visitor }) => [visitor, '']))]);
  };
  // Each fault meets output that is published, output that is on its way, and records that are not yet read.
  const during = async (fault) => {
    await send(0.06);
    await Promise.all([web.caughtUp(), tagged.published()]);
    await send(0.06);
    await fault();
    await send(0.06);
  };

  const pods = await Promise.all([0, 1, 2].map(startPod));
  await balanced(pods);
  await during(async () => pods.push(await startPod(3)));
  await balanced(pods);
  expect(membersOf(pods).flatMap((member) => member.all('released'))).not.toEqual([]);

  await during(() =>
    Promise.all(
      [0, 2].map(async (index) => {
        const { members, sidecar } = pods[index];
        await Promise.all([...members.map((member) => member.kill()), sidecar.dispose()]);
        pods[index] = await startPod(index);
      }),
    ),
  );
  await balanced(pods);

  const paused = membersOf([pods[1], pods[3]]);
  await during(() => paused.map((member) => member.signal('SIGSTOP')));
  await balanced([pods[0], pods[2]]);
  for (const member of paused) member.signal('SIGCONT');
  await send(0.06);
  for (const member of paused) await web.until(() => expect(member.all('lost')).not.toEqual([]));
  await balanced(pods);

  await during(async () => {
    await broker.kill();
    await broker.start();
  });
  await send(1);
  await Promise.all([web.caughtUp(), tagged.published(), balanced(pods)]);
  await Promise.all(membersOf(pods).map((member) => member.stop()));
  await tagged.expectUnbrokenCounts();

  const join = ({ language, sidecar }, drainToMs?: number) =>
    web.join(language, sidecar, { bounded: true, drainToMs });
  await join(pods[0], endMs).succeeds();
  await expectVisits(web, expectedVisits);
  await expectStoredCounts(web, pods[3].sidecar);

  // The documented way to grow, with visits still open: stop producing, read to the end, grow, rescale.
  await web.send(asRequests(laterRows.slice(0, 1234)));
  await join(pods[1]).succeeds();
  await growTopic('web', 8, at);
  web.partitions = 8;
  expect((await join(pods[2]).fails()).message).toContain('ebbstore rescale web --from 6 --to 8');
  const rescale = 'rescale web --from 6 --to 8 --partitioner murmur2 --keep-positions'.split(' ');
  expect(await ebbstore([...rescale, '--server', pods[3].sidecar.address])).toMatchObject({ code: 0 });

  await web.send(asRequests(laterRows.slice(1234)));
  await Promise.all(pods.map((pod) => join(pod, endMs + shiftMs).succeeds()));
  await expectVisits(web, [...expectedVisits, ...visitsInBatch(laterRows)]);
  await expectStoredCounts(web, pods[0].sidecar);
}, 900_000);
