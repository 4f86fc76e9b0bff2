// The outbox under pressure and under faults, through the public API.
import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  arraySource,
  connect,
  createWorker,
  defineJob,
  reducingState,
  SinkUnavailableError,
  string,
  valueState,
  type Worker,
} from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { TestServer } from '../../../test/support/server.js';
import { testDirectory } from '../../../test/support/storage.js';
import { failsWith, useServer } from './fixture.js';
import { gate, MemorySink, upTo } from './memory-sink.js';

const MIB = 1 << 20;
const fixture = useServer();

/** Each record is a count of outputs, and each of those is its offset padded to a MiB. */
const bulky = defineJob({})
  .input('in', {
    decode: (record) => record,
    key: ({ offset }) => offset,
    onRecord: ({ offset, value }, { emit }) =>
      upTo(value).forEach(() => void emit(String(offset).padEnd(MIB))),
  })
  .onRejected(() => {});

function runBulky(counts: number[], sink, options = {}) {
  const sources = { in: arraySource(counts) };
  return createWorker(fixture.client, bulky, { store: fixture.name(), sources, sink, ...options }).run();
}

test('a full outbox makes the job wait, and it goes on when the sink is back', async () => {
  const [sink, { open, opened }] = [new MemorySink(), gate()];
  const counts = Array(90).fill(1);
  sink.beforePublish = () => opened;
  let position = 0;
  const onCommit = (positions) => {
    position = Number(positions.get('in'));
  };
  const running = runBulky(counts, sink, { commitRecords: 1, onCommit });
  await expect.poll(() => position).toBe(64);
  // The same job with a sink that works shows that there was time enough to go on.
  await runBulky(counts, new MemorySink(), { commitRecords: 1 });
  expect(position).toBe(64);
  open();
  await running;
  expect(sink.values.map(Number)).toEqual(upTo(90));
});

test('outputs that are too large for one commit are replayed in smaller ones, unless one call has made them', async () => {
  const sink = new MemorySink();
  await runBulky(Array(50).fill(1), sink, { commitEvery: '30s' });
  expect(sink.opened).toBeGreaterThan(1);
  expect(sink.values.map(Number)).toEqual(upTo(50));
  await failsWith(runBulky([33], new MemorySink()), 'TOO_LARGE');
});

const KEYS = 5;
/** Not deterministic: each output names a random tag, and the one before it. */
const tagged = defineJob({ count: reducingState('sum'), tag: valueState(string()) })
  .input('in', {
    decode: ({ offset }) => offset,
    key: (offset) => offset % KEYS,
    async onRecord(offset, { state, emit }) {
      const [tag, previous] = [randomUUID(), await state.tag.get()];
      state.tag.put(tag);
      emit({ offset, count: await state.count.add(1), tag, previous });
    },
  })
  .onRejected(() => {});

function expectUnbroken({ values }: MemorySink, total: number): void {
  const expected = upTo(total).map((offset) => ({
    offset,
    count: Math.floor(offset / KEYS) + 1,
    tag: values[offset]?.tag,
    previous: values[offset - KEYS]?.tag,
  }));
  expect(values).toEqual(expected);
}

/** A log that grows by `length`, and ends once `isFinished` is set. */
class Log {
  length = 0;
  isFinished = false;

  async *read({ position = 0n }) {
    for (let next = Number(position); next < this.length || !this.isFinished; )
      yield upTo(Math.min(this.length - next, 50)).map(() => ({ offset: next++, value: null }));
  }
}

async function sidecarOf(repository: string) {
  const server = await TestServer.start({
    args: ['--checkpoints', `file:${repository}`, '--checkpoint-interval', '1h'],
  });
  const client = connect(server.address, { connectTimeout: '30s' });
  onTestFinished(() => client.close().then(() => server.dispose()));
  return { server, client };
}

test('while the repository is away the job commits on, and nothing is published', async () => {
  const repository = join(testDirectory(), 'repository');
  const { client } = await sidecarOf(repository);
  const [log, sink] = [new Log(), new MemorySink()];
  let position = 0;
  const onCommit = (positions) => {
    position = Number(positions.get('in'));
  };
  const running = createWorker(client, tagged, { store: 's', sources: { in: log }, sink, onCommit }).run();
  log.length = 10;
  await expect.poll(() => sink.messages.length).toBe(10);

  renameSync(repository, `${repository}-away`);
  writeFileSync(repository, '');
  log.length = 20;
  const failure = async () => (await client.admin.describeStore('s')).checkpoints.failure;
  await expect.poll(failure).toMatchObject({ reason: 'REPOSITORY_UNAVAILABLE' });
  log.length = 30;
  await expect.poll(() => position).toBe(30);
  expect(sink.messages).toHaveLength(10);

  rmSync(repository);
  renameSync(`${repository}-away`, repository);
  await expect.poll(() => sink.messages.length).toBe(30);
  log.isFinished = true;
  await running;
  expectUnbroken(sink, 30);
  expect(sink.opened).toBe(1);
});

test('kills, lost disks and takeovers leave no gap and no repeat, though the handler is not deterministic', async () => {
  const draw = seededRandom(Number(process.env.EBBSTORE_SEED ?? 1));
  const repository = testDirectory();
  const sidecars = await Promise.all([sidecarOf(repository), sidecarOf(repository)]);
  const [log, sink] = [new Log(), new MemorySink()];
  const outcomes = [];
  let current: { server: TestServer; worker: Worker; position: number };
  const startWorker = () => {
    const { client, server } = sidecars[draw(2)];
    const state = { server, position: 0 };
    const onCommit = (positions) => {
      state.position = Number(positions.get('in'));
    };
    const worker = createWorker(client, tagged, {
      store: 's',
      sources: { in: log },
      sink,
      onCommit,
      commitRecords: 7,
    });
    current = Object.assign(state, { worker });
    outcomes.push(worker.run().catch((error) => error.reason ?? error));
  };
  const failOnce = (hook) =>
    new Promise<void>((resolve) => {
      sink[hook] = () => {
        sink[hook] = () => {};
        resolve();
        throw new SinkUnavailableError('The outcome is in doubt.');
      };
      log.length++;
    });
  const faults = {
    worker: () => current.worker.abandon().then(startWorker),
    takeover: startWorker,
    server: () => current.server.restart('SIGKILL'),
    async disk() {
      await Promise.all([current.server.stop('SIGKILL'), current.worker.abandon()]);
      rmSync(current.server.dataDirectory, { recursive: true });
      await current.server.start();
      startWorker();
    },
    unstored: () => failOnce('beforePublish'),
    unconfirmed: () => failOnce('afterPublish'),
  };
  const order = [...Object.values(faults), faults.disk]
    .flatMap((fault) => upTo(2).map(() => ({ fault, place: draw(1e9) })))
    .sort((a, b) => a.place - b.place);

  startWorker();
  for (const { fault } of order) {
    // Each fault finds some output published, and some that is only committed.
    log.length += 1 + draw(40);
    await expect.poll(() => sink.messages.length).toBeGreaterThanOrEqual(log.length);
    log.length += 1 + draw(40);
    await expect.poll(() => current.position, { interval: 5 }).toBe(log.length);
    await fault();
  }
  log.isFinished = true;
  const ends = await Promise.all(outcomes);
  expect(ends.filter((end) => end !== undefined && end !== 'FENCED')).toEqual([]);
  expect(ends.at(-1)).toBeUndefined();
  expectUnbroken(sink, log.length);
});
