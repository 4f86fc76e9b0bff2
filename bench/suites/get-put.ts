import { type Client, createWorker, defineJob, type Source, type SourceRecord } from '@ebbstore/client';
import { keyStream, nextValue } from '../harness/data.js';
import { drive, type Measured, secondsOf } from '../harness/load.js';
import { compare, type Settings, whole } from '../harness/report.js';
import {
  fill,
  filledStore,
  getThenPut,
  redisValues,
  VALUE_STATES,
  withEbbstore,
  withRedis,
} from '../harness/subjects.js';

const BATCH_RECORDS = 1024;

const job = defineJob(VALUE_STATES)
  .input('events', {
    decode: ({ value }: SourceRecord<string>) => value,
    key: (key) => key,
    onRecord: async (key, { state }) => {
      if (!(await state.value.get())) throw new Error(`${key} is missing`);
      void state.value.put(nextValue());
    },
  })
  .onRejected(({ reason }) => {
    throw new Error(`a record is ${reason}`);
  });

/** Each event reads a value and writes it anew, with a TTL. */
export async function getPut({ seconds, rounds, keys }: Settings): Promise<void> {
  await withRedis((redis, redisServer) =>
    withEbbstore(async (client, server) => {
      const inRedis = await fill(redisValues(redis), keys);
      const shared = await filledStore(client, 'shared', keys);
      await filledStore(client, 'owned', keys);
      await Promise.all([server.settle(), redisServer.settle()]);
      for (const distribution of ['uniform', 'zipf'] as const) {
        const nextKey = keyStream(distribution, keys);
        const sides = [
          { name: 'Redis', server: redisServer, run: () => drive(getThenPut(inRedis, nextKey), seconds) },
          { name: 'ebbstore, Pipeline', server, run: () => drive(getThenPut(shared, nextKey), seconds) },
          { name: 'ebbstore, worker', server, run: () => runWorker(client, nextKey, seconds) },
        ];
        await compare(`Get then put, ${whole(keys)} keys, ${distribution}`, sides, rounds);
      }
    }),
  );
}

export async function runWorker(client: Client, nextKey: () => string, seconds: number): Promise<Measured> {
  let count = 0;
  const events: Source<string> = {
    async *read({ position = 0n }) {
      for (const endMs = performance.now() + 1000 * seconds; performance.now() < endMs; ) {
        yield Array.from({ length: BATCH_RECORDS }, () => ({
          offset: Number(position) + count++,
          value: nextKey(),
        }));
      }
    },
  };
  const worker = createWorker(client, job, {
    store: 'owned',
    sources: { events },
    commitEvery: '100ms',
    update: true,
  });
  const tookSeconds = await secondsOf(() => worker.run());
  return { perSecond: count / tookSeconds };
}
