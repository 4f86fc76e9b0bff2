import { setTimeout as delay } from 'node:timers/promises';
import { bytes, valueState } from '@ebbstore/client';
import { keyAt, nextValue } from '../harness/data.js';
import { forEachIndex, secondsOf } from '../harness/load.js';
import { millis, printTable, type Settings, whole } from '../harness/report.js';
import { repositoryFlags, trafficDuring } from '../harness/repository.js';
import { filledStore, withEbbstore } from '../harness/subjects.js';

const HOT_KEYS = 100;
const SAME_KEYS_ROUNDS = 20;
const BRIEF_TTL_MS = 2000;

/** What a checkpoint uploads after each kind of change. */
export async function checkpoints({ keys }: Settings): Promise<void> {
  await withEbbstore(
    async (client, server) => {
      const values = await filledStore(client, 's', keys);
      const { brief } = await client.open('s', { brief: valueState(bytes(), { ttl: BRIEF_TTL_MS }) });
      const rows: string[][] = [];
      const measure = async (what: string, change: () => Promise<unknown>, rounds = 1): Promise<void> => {
        let seconds = 0;
        const { deltaBytes, allBytes } = await trafficDuring(server, 's', async () => {
          for (let round = 0; round < rounds; round++) {
            await change();
            seconds += await secondsOf(() => client.checkpoints.take('s'));
          }
          await server.settle();
        });
        rows.push([
          what,
          whole(deltaBytes / rounds),
          whole(allBytes / rounds),
          millis((1000 * seconds) / rounds),
        ]);
      };
      const put = (count: number, keyOf: (index: number) => number): Promise<void> =>
        forEachIndex(count, (index) => values.put(keyAt(keyOf(index)), nextValue()));
      const restart = async (signal: NodeJS.Signals): Promise<void> => {
        await server.kill(signal);
        await server.launch();
        await client.open('s', {});
        await put(1, () => 0);
      };

      await measure('All entries were written', async () => {});
      await measure(
        `The same ${whole(keys / 10)} keys changed, mean of ${SAME_KEYS_ROUNDS} rounds`,
        () => put(keys / 10, (index) => 10 * index),
        SAME_KEYS_ROUNDS,
      );
      await measure(`A million writes to ${HOT_KEYS} keys`, () =>
        put(1_000_000, (index) => index % HOT_KEYS),
      );
      const briefKeys = Math.round(0.34 * keys);
      await measure(`${whole(briefKeys)} keys were written and expired`, async () => {
        await forEachIndex(briefKeys, (index) => brief.put(keyAt(index), nextValue()));
        await delay(BRIEF_TTL_MS);
      });
      await measure('A clean restart, and one put', () => restart('SIGTERM'));
      await measure('SIGKILL, and one put', () => restart('SIGKILL'));
      printTable(
        `Checkpoints of ${whole(keys)} entries`,
        ['Since the last checkpoint', 'Bytes of the delta', 'With merges', 'Time'],
        rows,
      );
    },
    (server) => repositoryFlags(server, '1d'),
  );
}
