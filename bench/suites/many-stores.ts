import { keyStream } from '../harness/data.js';
import { drive } from '../harness/load.js';
import { mebibytes, printTable, type Settings, tailOf, whole } from '../harness/report.js';
import { bystander, filledStore, getThenPut, withEbbstore } from '../harness/subjects.js';

const STORE_COUNTS = [1, 16, 256];

/** The same keys and the same load, dealt out to ever more stores. */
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
      const waitsDuring = await bystander(client);
      await server.settle();
      let count = 0;
      const load = drive(async () => events[count++ % storeCount]?.(), rounds * seconds);
      const [measured, waits, peakBytes] = await Promise.all([
        load,
        waitsDuring(load),
        server.peakDuring(load),
      ]);
      rows.push([
        whole(storeCount),
        whole(measured.perSecond),
        ...tailOf(measured),
        ...tailOf(waits),
        mebibytes(peakBytes),
      ]);
    });
  }
  printTable(
    `Get then put, ${whole(keys)} keys in all, uniform`,
    ['Stores', 'Events a second', 'p99', 'Longest', "A bystander's p99", 'Longest', 'Peak anonymous memory'],
    rows,
  );
}
