import { setTimeout as delay } from 'node:timers/promises';
import { bytes, valueState } from '@ebbstore/client';
import { keyAt, nextValue } from '../harness/data.js';
import { drive } from '../harness/load.js';
import { mebibytes, printTable, type Settings, whole } from '../harness/report.js';
import { withEbbstore } from '../harness/subjects.js';

const TTL_MS = 10_000;
const STRETCHES = 10;
/** So that the default makes ten minutes. */
const TURNS_IN_A_STRETCH = 6;
const LOOK_EVERY_MS = 500;

/** Puts of ever new keys, as fast as the server takes them, while the old ones expire. */
export async function churn({ seconds }: Settings): Promise<void> {
  const stretchSeconds = TURNS_IN_A_STRETCH * seconds;
  await withEbbstore(async (client, server) => {
    const { value } = await client.open('s', { value: valueState(bytes(), { ttl: TTL_MS }) });
    let count = 0;
    const rows: string[][] = [];
    const watch = async (): Promise<void> => {
      for (let stretch = 1; stretch <= STRETCHES; stretch++) {
        const [countBefore, startMs] = [count, performance.now()];
        const most = { lagMs: 0, entries: 0, diskBytes: 0, memoryBytes: 0 };
        while (performance.now() - startMs < 1000 * stretchSeconds) {
          await delay(LOOK_EVERY_MS);
          const { states, diskBytes } = await client.admin.describeStore('s');
          most.lagMs = Math.max(most.lagMs, Number(states[0]?.cleanupLagMs));
          most.entries = Math.max(most.entries, Number(states[0]?.entries));
          most.diskBytes = Math.max(most.diskBytes, Number(diskBytes));
          most.memoryBytes = Math.max(most.memoryBytes, server.anonymousBytes());
        }
        rows.push([
          `${stretch * stretchSeconds} s`,
          whole((1000 * (count - countBefore)) / (performance.now() - startMs)),
          `${whole(most.lagMs)} ms`,
          whole(most.entries),
          mebibytes(most.diskBytes),
          mebibytes(most.memoryBytes),
        ]);
      }
    };
    const watching = watch();
    await Promise.all([watching, drive(() => value.put(keyAt(count++), nextValue()), watching)]);
    printTable(
      `Churn with a TTL of ${TTL_MS / 1000} s`,
      ['Until', 'Puts a second', 'Longest cleanup lag', 'Most entries', 'Most disk', 'Most anonymous memory'],
      rows,
    );
  });
}
