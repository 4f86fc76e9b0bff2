import { bytes, listState, mapState, string } from '@ebbstore/client';
import { keyAt, nextValue } from '../harness/data.js';
import { forEachIndex, secondsOf } from '../harness/load.js';
import { mebibytes, printTable, type Settings, tailOf, whole } from '../harness/report.js';
import { bystander, TTL_MS, withEbbstore } from '../harness/subjects.js';

const PARTS = 4;

/** One list and one map grow to `keys` elements and are cleared, while another store is read now and then. */
export async function hugeKey({ keys }: Settings): Promise<void> {
  await withEbbstore(async (client, server) => {
    const { list, map } = await client.open('s', {
      list: listState(bytes(), { ttl: TTL_MS }),
      map: mapState(string(), bytes(), { ttl: TTL_MS }),
    });
    const waitsDuring = await bystander(client);
    const rows: string[][] = [];
    const measure = async (name: string, work: Promise<string[]>): Promise<void> => {
      const [rates, waits, peakBytes] = await Promise.all([work, waitsDuring(work), server.peakDuring(work)]);
      rows.push([name, rates.join('; '), ...tailOf(waits), mebibytes(peakBytes)]);
    };
    const grow = async (add: (index: number) => Promise<unknown>): Promise<string[]> => {
      const rates: string[] = [];
      const partSize = Math.ceil(keys / PARTS);
      for (let first = 0; first < keys; first += partSize) {
        rates.push(
          whole(partSize / (await secondsOf(() => forEachIndex(partSize, (index) => add(first + index))))),
        );
      }
      await server.settle();
      return rates;
    };
    await measure(
      'Append',
      grow(() => list.append('key', nextValue())),
    );
    await measure(
      'Map put',
      grow((index) => map.put('key', keyAt(index), nextValue())),
    );
    const clearing = Promise.all([list.clear('key'), map.clear('key')]).then(() => server.settle());
    await measure(
      'Clear both, and reclaim them',
      clearing.then(() => []),
    );
    printTable(
      `One key with ${whole(keys)} elements`,
      ['Work', 'A second, in each quarter', "A bystander's p99", 'Longest', 'Peak anonymous memory'],
      rows,
    );
  });
}
