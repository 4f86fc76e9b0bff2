import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { arraySource, connect, createWorker, json, operatorListState } from '@ebbstore/client';
import { expect, onTestFinished } from 'vitest';
import { collect } from '../../clients/typescript/test/fixture.js';
import { visits } from '../../examples/visits/job.js';
import { asRow, requests, sorted, visitsInBatch } from '../examples/streams.js';
import { seededRandom } from '../support/seeded-random.js';
import { cleanEnvironment, TestServer } from '../support/server.js';

const ROWS_PER_FAULT = 40;

function startWorker(args: string[]) {
  const script = fileURLToPath(new URL('chaos-worker.ts', import.meta.url));
  const child = spawn(process.execPath, ['--import', 'tsx', script, ...args], {
    env: cleanEnvironment(),
    stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  const ended = once(child, 'close').then(([code]) => ({ code, errors }));
  /** Resolves once it has read to `tellAt`, while it works on towards `below`. */
  const reach = (tellAt: number, below: number): Promise<void> =>
    new Promise((resolve, reject) => {
      child.removeAllListeners('message').on('message', (told) => told === tellAt && resolve());
      child.send({ tellAt, below });
      void ended.then(() => reject(new Error(`The worker ended: ${errors}`)));
    });
  return { child, ended, reach };
}

/** Kills the worker and the server so many times each, pauses workers, and compares with a calm run. */
export async function checkChaos({
  kills,
  zombies,
  seed,
}: {
  kills: number;
  zombies: number;
  seed: number;
}): Promise<void> {
  const server = await TestServer.start();
  const client = connect(server.address, { connectTimeout: '30s' });
  onTestFinished(() => client.close().then(() => server.dispose()));
  const draw = seededRandom(seed);
  const faults = Object.entries({ worker: kills, server: kills, zombie: zombies })
    .flatMap(([fault, count]) => Array.from({ length: count }, () => ({ fault, order: draw(1e9) })))
    .sort((a, b) => a.order - b.order);
  const rows = requests((faults.length + 1) * ROWS_PER_FAULT);
  const outputFile = join(server.directory, 'outputs');
  const args = [server.address, 'chaos', outputFile, String(rows.length)];

  let worker = startWorker(args);
  let pauses = 0;
  for (const [index, { fault }] of faults.entries()) {
    const below = (index + 1) * ROWS_PER_FAULT;
    await worker.reach(below - draw(ROWS_PER_FAULT), below);
    await sleep(draw(5));
    if (fault === 'server') {
      await server.restart('SIGKILL');
      continue;
    }
    const old = worker;
    old.child.kill(fault === 'worker' ? 'SIGKILL' : 'SIGSTOP');
    worker = startWorker(args);
    if (fault === 'worker') continue;
    await worker.reach(below, below);
    // Every other zombie wakes to a lost connection, with no word that it was replaced.
    if (pauses++ % 2 === 0) await server.restart('SIGKILL');
    old.child.kill('SIGCONT');
    expect(await old.ended).toEqual({ code: 1, errors: 'FENCED\n' });
  }
  worker.child.send({ tellAt: rows.length, below: rows.length });
  expect(await worker.ended).toEqual({ code: 0, errors: '' });

  const lines = readFileSync(outputFile, 'utf8').split('\n');
  const outputs = {
    calm: [],
    chaos: lines.filter((line) => line.endsWith(';')).map((line) => JSON.parse(line.slice(0, -1))),
  };
  const workerOn = (store) =>
    createWorker(client, visits, {
      store,
      sources: { requests: arraySource(rows.map(asRow)) },
      sink: { write: (batch) => void outputs[store].push(...batch) },
    });
  const stateOf = async (name) => {
    const store = await client.open(name, {
      ...visits.plan.states,
      'ebbstore.worker': operatorListState('union', json()),
    });
    const { timers, watermarkMs, eventClockMs, positions } = await client.admin.describeStore(name);
    const open = sorted((await collect(store.open.scan())).map(({ key, value }) => [key, value]));
    return {
      open,
      timers,
      watermarkMs,
      eventClockMs,
      positions,
      progress: await store['ebbstore.worker'].values(),
    };
  };
  await workerOn('calm').run();
  const calm = await stateOf('calm');
  expect(calm.timers).toBeGreaterThan(0n);
  expect(await stateOf('chaos')).toEqual(calm);
  expect(await client.admin.verify('chaos')).toEqual([]);

  await Promise.all([workerOn('calm').drain(), workerOn('chaos').drain()]);
  const named = (store) => sorted(outputs[store].map(({ id, value }) => [id.slice(store.length), value]));
  expect([...new Set(named('chaos'))]).toEqual(named('calm'));
  expect(sorted(outputs.calm.map(({ value }) => value))).toEqual(sorted(visitsInBatch(rows)));
}
