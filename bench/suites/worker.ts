import { type Client, createWorker, defineJob, type Source, type SourceRecord } from '@ebbstore/client';
import { keyStream, nextValue } from '../harness/data.js';
import { drive, type Measured, secondsOf } from '../harness/load.js';
import { compare, type Settings, whole } from '../harness/report.js';
import { filledStore, getThenPut, VALUE_STATES, withEbbstore } from '../harness/subjects.js';

/** The sides are close, so they take many short turns, which a drift of the machine hits alike. */
const SHORT_TURNS = 5;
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

/** The exactly-once runtime beside Pipeline, on the same get then put. */
export async function worker({ seconds, rounds, keys }: Settings): Promise<void> {
  const turnSeconds = seconds / SHORT_TURNS;
  await withEbbstore(async (client, server) => {
    const shared = await filledStore(client, 'shared', keys);
    await filledStore(client, 'owned', keys);
    await server.settle();
    for (const distribution of ['uniform', 'zipf'] as const) {
      const nextKey = keyStream(distribution, keys);
      const sides = [
        { name: 'Pipeline', server, run: () => drive(getThenPut(shared, nextKey), turnSeconds) },
        { name: 'Worker', server, run: () => runWorker(client, nextKey, turnSeconds) },
      ];
      const title = `The worker runtime, ${whole(keys)} keys, ${distribution}`;
      await compare(title, sides, SHORT_TURNS * rounds, { isBackToBack: true });
    }
  });
}

async function runWorker(client: Client, nextKey: () => string, seconds: number): Promise<Measured> {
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
  const runtime = createWorker(client, job, {
    store: 'owned',
    sources: { events },
    commitEvery: '100ms',
    update: true,
  });
  const tookSeconds = await secondsOf(() => runtime.run());
  return { perSecond: count / tookSeconds };
}
