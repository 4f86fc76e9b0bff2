import { setTimeout as delay } from 'node:timers/promises';
import { connect } from '@ebbstore/client';
import { keyAt } from '../harness/data.js';
import { DRIVER_STORE, runTurn } from '../harness/drivers.js';
import { secondsOf } from '../harness/load.js';
import { mebibytes, printTable, type Settings, whole } from '../harness/report.js';
import { startEbbstore } from '../harness/servers.js';
import { VALUE_STATES } from '../harness/subjects.js';

const TURN_SECONDS = 5;
const FLUSHING_MS = 1500;

/** Kills the server at full load in the middle of a flush, when its journal is longest. */
export async function restart({ rounds, keys }: Settings): Promise<void> {
  const server = await startEbbstore();
  const turn = { language: 'go', keys, seconds: TURN_SECONDS } as const;
  await runTurn('ebbstore', server, { ...turn, workload: 'fill' });
  const rows: string[][] = [];
  for (let round = 0; round < rounds; round++) {
    await server.settle();
    let isKilled = false;
    const load = (async (): Promise<void> => {
      while (!isKilled) await runTurn('ebbstore', server, { ...turn, workload: 'uniform' });
    })();
    while (server.journalSizes().length < 2) await Promise.race([load, delay(100)]);
    await delay(FLUSHING_MS);
    isKilled = true;
    // The last turn may fail, since it loses its server.
    const ended = Promise.allSettled([load]);
    await server.kill('SIGKILL');
    const journalBytes = server.journalSizes().reduce((sum, sizeBytes) => sum + sizeBytes, 0);
    const seconds = await secondsOf(async () => {
      await server.launch();
      const client = connect(server.address);
      await (await client.open(DRIVER_STORE, VALUE_STATES)).value.get(keyAt(0));
      await client.close();
    });
    await ended;
    rows.push([mebibytes(journalBytes), `${seconds.toFixed(1)} s`]);
  }
  await server.stop();
  printTable(`Restart after SIGKILL, ${whole(keys)} keys`, ['Journal', 'Until the first answer'], rows);
}
