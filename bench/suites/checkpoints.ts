import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { Remote } from '../../src/cli/remote.js';
import { keyAt, keyStream, nextValue } from '../harness/data.js';
import { drive, forEachIndex, secondsOf } from '../harness/load.js';
import { mebibytes, millis, printTable, type Settings, whole } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import { filledStore, getThenPut, withEbbstore } from '../harness/subjects.js';

const HOT_KEYS = 100;
const IDLE_FLUSH_MS = 8000;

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

export async function snapshots({ keys, seconds }: Settings): Promise<void> {
  await withEbbstore(async (client, server) => {
    const values = await filledStore(client, 's', keys);
    const file = join(server.directory, 'snapshot');
    const snapshot = (): Promise<void> => pipeline(client.snapshot('s'), createWriteStream(file));
    const measure = async (name: string, work: () => Promise<unknown>): Promise<string[]> => {
      await server.settle();
      let peakBytes = 0;
      const sampling = setInterval(() => {
        peakBytes = Math.max(peakBytes, server.anonymousBytes());
      }, 100);
      const took = await secondsOf(work).finally(() => clearInterval(sampling));
      return [name, `${took.toFixed(1)} s`, whole(keys / took), mebibytes(peakBytes)];
    };
    // A snapshot starts with a flush, and an idle store has done that by itself after a while.
    await delay(IDLE_FLUSH_MS);
    const rows = [
      await measure('Snapshot', snapshot),
      await measure('Restore', () =>
        client.restore('copy', createReadStream(file, { highWaterMark: 1 << 20 })),
      ),
    ];
    const title = `Snapshot of ${whole(keys)} entries (${mebibytes(statSync(file).size)})`;
    printTable(title, ['Work', 'Time', 'Entries a second', "Server's peak anonymous memory"], rows);

    const event = getThenPut(values, keyStream('uniform', keys));
    const runs = { alone: await drive(event, seconds), 'during a snapshot': await drive(event, snapshot()) };
    printTable(
      'Get then put on the same store',
      ['When', 'Events a second', 'p99', 'Longest'],
      Object.entries(runs).map(([when, { perSecond, latencyMs }]) => [
        when,
        whole(perSecond),
        millis(latencyMs?.p99 ?? 0),
        millis(latencyMs?.max ?? 0),
      ]),
    );
  });
}
