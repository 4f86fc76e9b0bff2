import { setTimeout as delay } from 'node:timers/promises';
import { bytes, type Client, valueState } from '@ebbstore/client';
import { keyStream } from '../harness/data.js';
import { driveSteadily, secondsOf } from '../harness/load.js';
import { millis, printTable, type Settings, whole } from '../harness/report.js';
import { fill, getThenPut, TTL_MS, VALUE_STATES, withEbbstore } from '../harness/subjects.js';

const LIGHT_KEYS = 10_000;
const LIGHT_PER_SECOND = 1000;

/** A mass expiry: with no traffic, and then under a light load on the same store. */
export async function cleanup({ keys, seconds }: Settings): Promise<void> {
  await withEbbstore(async (client, server) => {
    const expiring = async (name: string): Promise<() => Promise<number>> => {
      const store = await client.open(name, VALUE_STATES, { manualClock: true });
      await fill(store.value, keys);
      await server.settle();
      return () =>
        secondsOf(async () => {
          await store.setClock(TTL_MS);
          await emptied(client, name);
        });
    };
    const idleSeconds = await (await expiring('idle'))();
    await server.settle();

    const expire = await expiring('busy');
    const { light } = await client.open('busy', { light: valueState(bytes()) });
    const event = getThenPut(await fill(light, LIGHT_KEYS), keyStream('uniform', LIGHT_KEYS));
    const before = await driveSteadily(event, seconds, LIGHT_PER_SECOND);
    const expiry = expire();
    const during = await driveSteadily(event, expiry, LIGHT_PER_SECOND);

    printTable(
      `Cleanup of ${whole(keys)} entries that expire at once`,
      ['Traffic', 'Entry count is 0 after', 'Entries a second', 'p99 before', 'p99 meanwhile'],
      [
        ['none', `${idleSeconds.toFixed(1)} s`, whole(keys / idleSeconds), '', ''],
        [
          `${whole(LIGHT_PER_SECOND)} events a second`,
          `${(await expiry).toFixed(1)} s`,
          whole(keys / (await expiry)),
          ...[before, during].map(({ latencyMs }) => millis(latencyMs?.p99 ?? 0)),
        ],
      ],
    );
  });
}

async function emptied(client: Client, store: string): Promise<void> {
  while (
    (await client.admin.describeStore(store)).states.some(
      ({ state, entries }) => state?.name === 'value' && entries > 0,
    )
  ) {
    await delay(100);
  }
}
