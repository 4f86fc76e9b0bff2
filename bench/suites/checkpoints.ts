import { Remote } from '../../src/cli/remote.js';
import { keyAt, nextValue } from '../harness/data.js';
import { forEachIndex } from '../harness/load.js';
import { millis, printTable, type Settings, whole } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import { filledStore, withEbbstore } from '../harness/subjects.js';

const HOT_KEYS = 100;

export async function checkpoints({ keys }: Settings): Promise<void> {
  const flagsFor = ({ directory }: Server): string[] => [
    '--checkpoints',
    `file:${directory}/repository`,
    '--checkpoint-interval',
    '1d',
  ];
  await withEbbstore(async (client, server) => {
    const values = await filledStore(client, 's', keys);
    const rows: string[][] = [];
    let fullBytes = 0;
    const take = (what: string): Promise<void> =>
      Remote.with({ server: server.address }, async (remote) => {
        const startMs = performance.now();
        const uploadedBytes =
          (await remote.call('TakeCheckpoint', { store: 's' })).checkpoint?.uploadedBytes.toNumber() ?? 0;
        fullBytes ||= uploadedBytes;
        const share = `${((100 * uploadedBytes) / fullBytes).toFixed(2)}%`;
        rows.push([
          what,
          whole(uploadedBytes),
          share,
          whole((keys * uploadedBytes) / fullBytes),
          millis(performance.now() - startMs),
        ]);
      });
    await take('the first');
    await forEachIndex(keys / 100, (index) => values.put(keyAt(100 * index), nextValue()));
    await take('after 1% of the entries changed');
    await forEachIndex(1_000_000, (index) => values.put(keyAt(index % HOT_KEYS), nextValue()));
    await take(`after a million writes to ${HOT_KEYS} keys`);
    printTable(
      `Checkpoints of ${whole(keys)} entries`,
      ['Checkpoint', 'Bytes uploaded', 'Of a full one', 'In entries', 'Time'],
      rows,
    );
  }, flagsFor);
}
