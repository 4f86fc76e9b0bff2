import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { keyStream } from '../harness/data.js';
import { drive, type Measured, secondsOf } from '../harness/load.js';
import { compare, mebibytes, type Settings, whole } from '../harness/report.js';
import { filledStore, getThenPut, withEbbstore } from '../harness/subjects.js';

/** Through the client to a file and back, and then what a snapshot costs the store's other clients. */
export async function snapshots({ keys, seconds, rounds }: Settings): Promise<void> {
  await withEbbstore(async (client, server) => {
    const values = await filledStore(client, 's', keys);
    const file = join(server.directory, 'snapshot');
    const snapshot = (): Promise<void> => pipeline(client.snapshot('s'), createWriteStream(file));
    const restore = (): Promise<unknown> =>
      client.restore('copy', createReadStream(file, { highWaterMark: 1 << 20 }));
    const entriesOf = async (work: () => Promise<unknown>): Promise<Measured> => ({
      perSecond: keys / (await secondsOf(work)),
    });
    await snapshot();
    await server.settle();
    const transfers = [
      { name: 'Snapshot', server, run: () => entriesOf(snapshot) },
      {
        name: 'Restore',
        server,
        run: () => entriesOf(restore).finally(() => client.admin.dropStore('copy')),
      },
    ];
    await compare(
      `Snapshot of ${whole(keys)} entries (${mebibytes(statSync(file).size)})`,
      transfers,
      rounds,
      ['memory'],
    );

    const event = getThenPut(values, keyStream('uniform', keys));
    const loads = [
      { name: 'Alone', server, run: () => drive(event, seconds) },
      { name: 'During a snapshot', server, run: () => drive(event, snapshot()) },
    ];
    await compare('Get then put on the same store', loads, rounds, ['longest']);
  });
}
