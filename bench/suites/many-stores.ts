import { setTimeout as delay } from 'node:timers/promises';
import { keyStream } from '../harness/data.js';
import { drive, driveSteadily, type Measured } from '../harness/load.js';
import { mebibytes, printTable, type Settings, tailOf, whole } from '../harness/report.js';
import { filledStore, getThenPut, withEbbstore } from '../harness/subjects.js';

const STORE_COUNTS = [16, 256];
/** As a consumer gets them, partition by partition. */
const BATCH_EVENTS = 256;
const STEADY_PER_SECOND = 1000;
/** Long enough for the server to take the stores for idle, and flush them. */
const REST_MS = 10_000;

/** The same keys and the same loads, dealt out to many stores. */
export async function manyStores({ keys, seconds, rounds }: Settings): Promise<void> {
  const rows: string[][] = [];
  for (const storeCount of STORE_COUNTS) {
    await withEbbstore(async (client, server) => {
      const keysEach = Math.ceil(keys / storeCount);
      const nextKey = keyStream('uniform', keysEach);
      const events: (() => Promise<void>)[] = [];
      while (events.length < storeCount) {
        events.push(getThenPut(await filledStore(client, `s${events.length}`, keysEach), nextKey));
      }
      await server.settle();
      let count = 0;
      const inBatchesOf = (size: number) => async (): Promise<void> =>
        events[Math.floor(count++ / size) % storeCount]?.();
      const steady = (): Promise<Measured> =>
        driveSteadily(inBatchesOf(1), rounds * seconds, STEADY_PER_SECOND);
      const loads: Record<string, () => Promise<Measured>> = {
        [`Full speed, ${BATCH_EVENTS} events to a store`]: () =>
          drive(inBatchesOf(BATCH_EVENTS), rounds * seconds),
        'Full speed, each to the next store': () => drive(inBatchesOf(1), rounds * seconds),
        'Steady, each to the next store': steady,
        'The same, after all were idle': () =>
          delay(REST_MS)
            .then(() => server.settle())
            .then(steady),
      };
      for (const [name, start] of Object.entries(loads)) {
        const load = start();
        const [measured, peakBytes] = await Promise.all([load, server.peakDuring(load)]);
        rows.push([
          whole(storeCount),
          name,
          whole(measured.perSecond),
          ...tailOf(measured),
          mebibytes(peakBytes),
        ]);
      }
    });
  }
  printTable(
    `Get then put, ${whole(keys)} keys in all, uniform`,
    ['Stores', 'Load', 'Events a second', 'p99', 'Longest', 'Peak anonymous memory'],
    rows,
  );
}
