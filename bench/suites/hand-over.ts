import type { Client, Owner } from '@ebbstore/client';
import { keyAt, nextValue } from '../harness/data.js';
import { forEachIndex, secondsOf } from '../harness/load.js';
import { median, printTable, type Settings, whole } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import { filledStore, VALUE_STATES, withEbbstore } from '../harness/subjects.js';

const STORE = 'orders-0';

/** From when one owner lets go until the next, on another server, has committed. Kafka's rebalance is not in it. */
export async function handOver({ keys, rounds }: Settings): Promise<void> {
  let repository: string | undefined;
  const flagsFor = ({ directory }: Server): string[] => {
    repository ??= `file:${directory}/repository`;
    return ['--checkpoints', repository, '--checkpoint-interval', '1d'];
  };
  const measure = async (clients: readonly Client[], servers: readonly Server[]): Promise<void> => {
    const clientAt = (turn: number): Client => clients[turn % 2] as Client;
    await filledStore(clientAt(0), STORE, keys);
    let owner = await clientAt(0).own(STORE, VALUE_STATES);
    const times = {
      'Letting go, with a checkpoint': [] as number[],
      'Restore and first commit': [] as number[],
    };
    const totals: number[] = [];
    for (let turn = 0; turn < rounds; turn++) {
      // As in a running job: a periodic checkpoint, and then changes that only the old owner has.
      await owner.transaction(() => owner.value.put(keyAt(0), nextValue()));
      await clientAt(turn).checkpoints.take(STORE);
      const last = await change(owner, keys);
      await Promise.all(servers.map((server) => server.settle()));
      const leaving = await secondsOf(() => owner.release());
      const arriving = await secondsOf(async () => {
        owner = await clientAt(turn + 1).own(STORE, VALUE_STATES);
        if (!last.equals((await owner.value.get(keyAt(0))) ?? Buffer.of()))
          throw new Error('A write was lost');
        await owner.transaction(() => owner.value.put(keyAt(1), nextValue()));
      });
      times['Letting go, with a checkpoint'].push(leaving);
      times['Restore and first commit'].push(arriving);
      totals.push(leaving + arriving);
    }
    owner.abandon();
    const shown = (seconds: number): string => `${seconds.toFixed(2)} s`;
    printTable(
      `Planned hand-over of ${whole(keys)} entries, 1% of them changed, through a directory`,
      ['Part', 'Median', 'Longest'],
      Object.entries({ ...times, 'Unavailable in all': totals }).map(([part, seconds]) => [
        part,
        shown(median(seconds)),
        shown(Math.max(...seconds)),
      ]),
    );
  };
  await withEbbstore(
    (first, firstServer) =>
      withEbbstore((second, secondServer) => measure([first, second], [firstServer, secondServer]), flagsFor),
    flagsFor,
  );
}

/** Writes every hundredth entry, and gives the first one's new value. */
async function change(owner: Owner<typeof VALUE_STATES>, keys: number): Promise<Buffer> {
  const value = nextValue();
  await owner.transaction(() => owner.value.put(keyAt(0), value));
  for (let from = 100; from < keys; from += 1_000_000) {
    const count = Math.min(keys - from, 1_000_000) / 100;
    await owner.transaction(() =>
      forEachIndex(count, (index) => owner.value.put(keyAt(from + 100 * index), nextValue())),
    );
  }
  return value;
}
