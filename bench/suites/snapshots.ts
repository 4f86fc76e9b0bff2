import { createReadStream, createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Client } from '@ebbstore/client';
import { keyStream } from '../harness/data.js';
import { drive, type Measured, secondsOf } from '../harness/load.js';
import { compare, type Settings, whole } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import { filledStore, getThenPut, withEbbstore } from '../harness/subjects.js';

/** How fast a store leaves and comes back, and then what a snapshot costs its other clients. */
export async function snapshots({ keys, seconds, rounds }: Settings): Promise<void> {
  await withEbbstore(async (client, server) => {
    const values = await filledStore(client, 's', keys);
    await server.settle();
    await compareTransfers(client, server, { store: 's', keys, rounds });

    const event = getThenPut(values, keyStream('uniform', keys));
    const loads = [
      { name: 'Alone', server, run: () => drive(event, seconds) },
      { name: 'During a snapshot', server, run: () => drive(event, snapshot(client, server, 's')) },
    ];
    await compare('Get then put on the same store', loads, rounds, { more: ['longest'] });
  });
}

/** Through the client to a file, and back. */
function compareTransfers(
  client: Client,
  server: Server,
  { store, keys, rounds }: { store: string; keys: number; rounds: number },
): Promise<void> {
  const restore = (): Promise<unknown> =>
    client.restore('copy', createReadStream(fileOf(server), { highWaterMark: 1 << 20 }));
  const entriesOf = async (work: () => Promise<unknown>): Promise<Measured> => ({
    perSecond: keys / (await secondsOf(work)),
  });
  const sides = [
    { name: 'Snapshot', server, run: () => entriesOf(() => snapshot(client, server, store)) },
    { name: 'Restore', server, run: () => entriesOf(restore).finally(() => client.admin.dropStore('copy')) },
  ];
  return compare(`Snapshot and restore of ${whole(keys)} entries`, sides, rounds, { more: ['memory'] });
}

function snapshot(client: Client, server: Server, store: string): Promise<void> {
  return pipeline(client.snapshot(store), createWriteStream(fileOf(server)));
}

function fileOf({ directory }: Server): string {
  return join(directory, 'snapshot');
}
