// What the worker of every client must do. README.md says how to run it on another client.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { collect, useServer } from '../../clients/typescript/test/fixture.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { sequentialRun } from './model.js';
import { ScriptProcess } from './script-process.js';
import { deduplicated, seededJob, seededWindowJob } from './seeded-jobs.js';

const SEEDS = process.env.EBBSTORE_PROVE === 'long' ? 1000 : 16;
const folder = new URL('scenarios/', import.meta.url);
const it = useServer();
let worker = new ScriptProcess();

// A test that fails can leave a job running.
afterEach(async () => {
  if (worker.transcript.end !== undefined) return;
  await worker.kill();
  worker = new ScriptProcess();
});
afterAll(() => worker.kill());

/** A record with `times` stands for that many, each `every` ms after the last. */
function expand({ times = 1, every = 0, ...record }) {
  return Array.from({ length: times }, (_, index) => ({
    ...record,
    time: record.time === undefined ? undefined : record.time + index * every,
  }));
}

async function prepare(name, { timer, merge }) {
  const { client } = it;
  if (timer) {
    const owner = await client.own(name, {});
    await owner.transaction(() => owner.setTimer(...timer));
    await owner.release();
  }
  if (!merge) return;
  const chunks = await Promise.all(merge.map((suffix) => collect(client.snapshot(name + suffix))));
  const partition = { index: 0, count: 1, partitioner: 'murmur2', sourceCount: merge.length } as const;
  await client.restore(name, chunks.flat(), { partition, positions: {} });
}

function check({ outputs, side, commits, end }, expected) {
  const lines = (some) =>
    some.map(({ value }) => (value[0] === 'rejected' ? value.slice(0, 4) : value).join(' '));
  const { message = '', ...error } = expected.error ?? {};
  if (expected.error) expect(end).toMatchObject({ ...error, message: expect.stringMatching(message) });
  else expect(end).toBeNull();
  expect(new Set([...outputs, ...side].map(({ id }) => id)).size).toBe(outputs.length + side.length);
  if (expected.outputs) expect(lines(outputs)).toEqual(expected.outputs);
  if (expected.side) expect(lines(side)).toEqual(expected.side);
  for (const [list, field] of Object.entries({ ids: 'id', keys: 'key', times: 'timeMs' }))
    if (expected[list]) expect(outputs.map((output) => output[field])).toEqual(expected[list]);
  if (expected.count) expect(outputs.length).toBe(expected.count);
  if (expected.last) expect(lines(outputs).at(-1)).toBe(expected.last);
  if (expected.says)
    expect(outputs.flatMap(({ value }) => value).join('\n')).toMatch(new RegExp(expected.says));
  if (expected.positions) expect(commits.at(-1)).toEqual(expected.positions);
  expect(commits.length).toBeGreaterThanOrEqual(expected.minCommits ?? 0);
  const times = outputs.map(({ timeMs }) => timeMs);
  if (expected.inTimeOrder) expect(times).toEqual(times.toSorted((a, b) => a - b));
}

describe.for(readdirSync(folder))('%s', (file) => {
  const scenarios = parse(readFileSync(new URL(file, folder), 'utf8'), { merge: true });
  test.for(scenarios.map((scenario) => [scenario.name, scenario]))('%s', async ([, { job, runs }]) => {
    const name = it.name();
    for (const { before = {}, stopWhen, expect: expected, store = '', ...changes } of runs) {
      await prepare(name, before);
      const run = { states: [], ...job, ...changes, address: it.server.address, store: name + store };
      run.inputs = run.inputs.map((input) => ({ ...input, records: (input.records ?? []).flatMap(expand) }));
      worker.start(run);
      if (stopWhen) {
        const { said, count = 1, commits = 0 } = stopWhen;
        const matches = ({ value }) => value.join(' ').startsWith(said);
        await worker.until(
          (seen) => seen.commits.length >= commits && (!said || seen.outputs.filter(matches).length >= count),
        );
        worker.stop();
      }
      check(await worker.until(), expected);
    }
    expect(await it.client.admin.verify(name)).toEqual([]);
  });
});

test.for([
  {
    name: 'jobs',
    jobOf: seededJob,
    seeds: SEEDS,
    kinds: ['timer', 'expiry', 'rule', 'late', 'unreadable', 'unstorable'],
  },
  {
    name: 'jobs with windows',
    jobOf: seededWindowJob,
    seeds: SEEDS / 2,
    kinds: ['window', 'late', 'refired', 'waited'],
  },
])(
  'seeded $name give the outputs, ids and order of the sequential run',
  { timeout: SEEDS * 10_000 },
  async ({ jobOf, seeds, kinds }) => {
    const said = new Set();
    for (let seed = 1; seed <= seeds; seed++) {
      const job = jobOf(seed, 150);
      const { outputs, end } = await worker.run({ ...job, address: it.server.address, store: it.name() });
      const expected = sequentialRun(job);
      expect(end, `seed ${seed}`).toBeNull();
      expect(deduplicated(outputs), `seed ${seed}`).toEqual(expected);
      expect(outputs.length).toBe(expected.length);
      for (const { id, value } of outputs) {
        said.add(value[0] === 'rejected' ? value[1] : value[0].split(' ')[0]);
        if (value[0].endsWith(' late')) said.add('refired');
        if (id.includes('@')) said.add('waited');
      }
    }
    expect([...said]).toEqual(expect.arrayContaining(kinds));
  },
);

// The released runtime left this store between two events of one watermark step, and later gave these outputs.
test('a store that the runtime of format 1 left in mid-job goes on, with the same ids', async () => {
  const read = (name) => readFileSync(new URL(`../formats/v1/worker/${name}`, import.meta.url), 'utf8');
  const directory = testDirectory();
  cpSync(new URL('../formats/v1/worker/data', import.meta.url), join(directory, 'data'), { recursive: true });
  const server = await TestServer.start({ directory });
  onTestFinished(() => server.dispose());
  const { outputs, end } = await worker.run({
    ...JSON.parse(read('job.json')),
    address: server.address,
    store: 'job',
  });
  expect(end).toBeNull();
  const lines = outputs.map(({ id, value }) => JSON.stringify({ id: `job/${id}`, value }));
  expect(lines.sort()).toEqual(read('outputs.jsonl').trimEnd().split('\n').sort());
});
