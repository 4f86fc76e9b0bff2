import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { keyStream } from '../harness/data.js';
import { DRIVER_STORE, runTurn } from '../harness/drivers.js';
import { drive } from '../harness/load.js';
import { compare, mebibytes, printTable, type Settings, tailOf, whole } from '../harness/report.js';
import { bystander, filledStore, getThenPut, withEbbstore } from '../harness/subjects.js';

/** With the default, a third of the store is more than the server's own memory. */
const GROWTH = 6;
const STORE_TO_CAP = 3;

/** A store that does not fit in memory. The cap is a control group's, and so counts the page cache. */
export async function memoryCap({ seconds, rounds, keys }: Settings): Promise<void> {
  const group = process.env.EBBSTORE_BENCH_CGROUP;
  if (!group)
    return console.log(
      '\nSkipped memory-cap: set EBBSTORE_BENCH_CGROUP to an empty control group that you may write to.',
    );
  const limit = existsSync(join(group, 'memory.max'))
    ? { file: join(group, 'memory.max'), none: 'max' }
    : { file: join(group, 'memory.limit_in_bytes'), none: '-1' };
  const keyCount = GROWTH * keys;

  await withEbbstore(async (client, server) => {
    // Before it has a file: a page counts for the group that first touched it.
    writeFileSync(join(group, 'cgroup.procs'), `${server.pid}`);
    const values = await filledStore(client, DRIVER_STORE, keyCount);
    const waitsDuring = await bystander(client);
    await server.settle();
    const diskBytes = Number((await client.admin.describeStore(DRIVER_STORE)).diskBytes);
    const capBytes = Math.floor(diskBytes / STORE_TO_CAP);
    writeFileSync(limit.file, `${capBytes}`);
    try {
      const sides = (['uniform', 'zipf'] as const).map((name) => {
        const event = getThenPut(values, keyStream(name, keyCount));
        return { name, server, run: () => drive(event, seconds) };
      });
      const title = `Get then put, ${whole(keyCount)} keys in ${mebibytes(diskBytes)}, under a cap of ${mebibytes(capBytes)}`;
      await compare(title, sides, rounds, { more: ['memory'] });
      // A load from this process would keep the small store's answers waiting in the client.
      const load = runTurn('ebbstore', server, {
        language: 'go',
        workload: 'uniform',
        keys: keyCount,
        seconds,
      });
      printTable(
        'Reads of a small store beside a uniform load from Go',
        ['p99', 'Longest'],
        [tailOf(await waitsDuring(load))],
      );
    } finally {
      writeFileSync(limit.file, limit.none);
    }
  });
}
