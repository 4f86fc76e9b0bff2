import { connect } from '@ebbstore/client';
import { expect, onTestFinished } from 'vitest';
import { seededRandom } from '../support/seeded-random.js';
import { TestServer } from '../support/server.js';
import { sequentialRun } from './model.js';
import { ScriptProcess } from './script-process.js';
import { deduplicated, seededJob } from './seeded-jobs.js';

const RECORDS_PER_FAULT = 40;

/** Kills the worker and the server so many times each, pauses workers, and compares with the sequential run. */
export async function checkChaos({ kills, zombies, seed, jobOf = seededJob }): Promise<void> {
  const server = await TestServer.start();
  const client = connect(server.address, { connectTimeout: '30s' });
  onTestFinished(() => client.close().then(() => server.dispose()));
  const draw = seededRandom(seed);
  const faults = Object.entries({ worker: kills, server: kills, zombie: zombies })
    .flatMap(([fault, count]) => Array.from({ length: count }, () => ({ fault, order: draw(1e9) })))
    .sort((a, b) => a.order - b.order);
  const job = jobOf(seed, (faults.length + 1) * RECORDS_PER_FAULT);
  const [main] = job.inputs;
  const transcripts = [];
  /** Its source goes silent after `count` records, so that each fault finds the worker running. */
  const startWorker = (count) => {
    const worker = new ScriptProcess();
    onTestFinished(() => worker.kill());
    const live = count < main.records.length ? 'silent' : undefined;
    const inputs = job.inputs.with(0, {
      ...main,
      records: main.records.slice(0, count),
      batch: 2,
      pauseMs: 2,
      live,
    });
    const options = { concurrency: 1024, commitEveryMs: 20, commitRecords: 11 };
    transcripts.push(worker.start({ ...job, ...options, inputs, address: server.address, store: 'chaos' }));
    return worker;
  };
  const hasRead = (count) => (transcript) => transcript.commits.some((positions) => positions.main >= count);
  // A worker lives until the next fault that is not the server's.
  const limitFrom = (index) => {
    const next = faults.findIndex(({ fault }, at) => at >= index && fault !== 'server');
    return next < 0 ? Infinity : (next + 1) * RECORDS_PER_FAULT;
  };

  let worker = startWorker(limitFrom(0));
  let pauses = 0;
  for (const [index, { fault }] of faults.entries()) {
    await worker.until(hasRead(index * RECORDS_PER_FAULT + 1 + draw(RECORDS_PER_FAULT - 10)));
    if (fault === 'server') {
      await server.restart('SIGKILL');
      continue;
    }
    const old = worker;
    if (fault === 'worker') await old.kill();
    else old.child.kill('SIGSTOP');
    worker = startWorker(limitFrom(index + 1));
    if (fault === 'worker') continue;
    await worker.until(({ commits }) => commits.length > 0);
    // Every other zombie wakes to a lost connection, with no word that it was replaced.
    if (pauses++ % 2 === 0) await server.restart('SIGKILL');
    old.child.kill('SIGCONT');
    expect((await old.until()).end).toMatchObject({ reason: 'FENCED' });
    await old.kill();
  }
  expect((await worker.until()).end).toBeNull();
  expect(deduplicated(transcripts.flatMap(({ outputs }) => outputs))).toEqual(sequentialRun(job));
  expect(await client.admin.verify('chaos')).toEqual([]);
}
