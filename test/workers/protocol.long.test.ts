// What the server makes of a client that breaks the protocol, and what a job leaves for the rest of the server.
import { on } from 'node:events';
import { arraySource, connect, createWorker, defineJob, reducingState } from '@ebbstore/client';
import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';
import { packageDefinition } from '../../src/server/codec/contract.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

const it = useServer();
const { JobService } = loadPackageDefinition(packageDefinition).ebbstore.v1;
const key = Buffer.from('k');
const JOB = { inputs: [{ name: 'in', timed: true }], handlesTimers: true, watermarkStepMs: 1 };
const records = (...timesMs) => ({ records: [{ offsets: timesMs, timesMs, keys: timesMs.map(() => key) }] });

/** Sends each request once the response that has the field before it has come. Gives the error that ends the run. */
async function endOf(first, ...steps): Promise<string> {
  const service = new JobService(it.server.address, credentials.createInsecure());
  onTestFinished(() => service.close());
  const call = service.Run();
  call.write({ claim: { store: it.name() }, start: true, ...first });
  try {
    for await (const [response] of on(call, 'data')) {
      if (response.failure) return response.failure.cause.message;
      if (response[steps[0]]?.length > 0) call.write(steps.splice(0, 2)[1]);
    }
  } catch (error) {
    return error.details;
  }
}

test.for([
  ['must carry a job', {}],
  ['from 1 to 1024 inputs', { job: {} }],
  ['Two inputs are named', { job: { inputs: [{}, {}] } }],
  ['disorder_ms must be from 0', { job: { inputs: [{ disorderMs: -1 }] } }],
  ['no input number 1', { job: JOB }, 'pulls', { records: [{ input: 1 }] }],
  ['as many keys, times and payloads', { job: JOB }, 'pulls', { records: [{ offsets: [1] }] }],
  ['at most 4096 records', { job: JOB }, 'pulls', records(...Array(4097).keys())],
  [
    'were not pulled',
    { job: JOB },
    'pulls',
    { records: [...records(...Array(4096).keys()).records, ...records(5000).records] },
  ],
  ['not the next of any chain', { job: JOB }, 'pulls', { reports: [{ call: 7 }] }],
  ['Nothing is being delivered', { job: JOB }, 'pulls', { delivered: true }],
  ['Only a manual job', { job: JOB }, 'pulls', { step: {} }],
  ['operations come only in reports', { job: JOB }, 'pulls', { operations: [{ commit: {} }] }],
  [
    'cannot use commit',
    { job: JOB },
    'pulls',
    records(1),
    'calls',
    { reports: [{ call: 1, operations: [{ commit: {} }] }] },
  ],
  [
    'It must hand back',
    { job: JOB },
    ...['pulls', records(1, 9), 'calls'],
    { reports: [{ call: 1, operations: [{ setTimer: { timeDomain: 'TIME_DOMAIN_EVENT', timeMs: 2 } }] }] },
  ],
])('a client is told: %s', async ([message, ...requests]) => {
  expect(await endOf(...requests)).toContain(message);
});

test('a renamed state keeps its entries and its counts, over a restart and in a checkpoint', async () => {
  const server = await TestServer.start({ args: ['--checkpoints', `file:${testDirectory()}`] });
  const client = connect(server.address);
  onTestFinished(() => client.close().then(() => server.dispose()));
  const run = (name, keys, renamed) => {
    const job = defineJob({ [name]: reducingState('sum') })
      .input('in', {
        decode: ({ value }) => value,
        key: (value) => value,
        onRecord: (_, { state }) => state[name].add(1),
      })
      .onRejected(() => {});
    return createWorker(client, job, { store: 's', sources: { in: arraySource(keys) }, renamed }).run();
  };
  await run('old', ['a', 'b']);
  await run('new', ['a', 'b', 'b'], { old: 'new' });
  await server.restart('SIGKILL');
  await client.checkpoints.restore('copy', [{ store: 's' }]);
  for (const name of ['s', 'copy']) {
    const store = await client.open(name, { new: reducingState('sum') });
    expect([await store.new.get('a'), await store.new.get('b')]).toEqual([1, 2]);
    expect(await client.admin.verify(name)).toEqual([]);
  }
});
