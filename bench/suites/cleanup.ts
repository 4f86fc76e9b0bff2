import { setTimeout as delay } from 'node:timers/promises';
import { bytes, type Client, valueState } from '@ebbstore/client';
import { keyStream } from '../harness/data.js';
import { driveSteadily, secondsOf, type Until } from '../harness/load.js';
import { median, millis, printTable, type Settings, whole } from '../harness/report.js';
import { fill, getThenPut, TTL_MS, VALUE_STATES, withEbbstore } from '../harness/subjects.js';

const LIGHT_KEYS = 10_000;
const LIGHT_PER_SECOND = 1000;

interface Round {
  readonly idleRate: number;
  readonly loadedRate: number;
  readonly beforeMs: number;
  readonly duringMs: number;
}

/** A mass expiry: with no traffic, and then under a light load on the same store. */
export async function cleanup({ keys, seconds, rounds }: Settings): Promise<void> {
  await withEbbstore(async (client, server) => {
    const store = await client.open(
      's',
      { ...VALUE_STATES, light: valueState(bytes()) },
      { manualClock: true },
    );
    const event = getThenPut(await fill(store.light, LIGHT_KEYS), keyStream('uniform', LIGHT_KEYS));
    let nowMs = 0;
    const refill = async (): Promise<void> => {
      await server.settle();
      await fill(store.value, keys);
      await server.settle();
    };
    const expire = async (): Promise<number> => {
      nowMs += TTL_MS;
      return keys / (await secondsOf(() => store.setClock(nowMs).then(() => emptied(client, 's'))));
    };
    const p99During = async (until: Until): Promise<number> =>
      (await driveSteadily(event, until, LIGHT_PER_SECOND)).latencyMs?.p99 ?? 0;

    const results: Round[] = [];
    while (results.length < rounds) {
      await refill();
      const idleRate = await expire();
      await refill();
      const beforeMs = await p99During(seconds);
      const expiry = expire();
      const [loadedRate, duringMs] = await Promise.all([expiry, p99During(expiry)]);
      results.push({ idleRate, loadedRate, beforeMs, duringMs });
    }

    const row = (name: string, show: (value: number) => string, pick: (round: Round) => number): string[] => {
      const values = results.map(pick);
      return [name, show(median(values)), `${show(Math.min(...values))} to ${show(Math.max(...values))}`];
    };
    printTable(
      `Cleanup of ${whole(keys)} entries that expire at once`,
      ['Figure', 'Median', 'Lowest to highest'],
      [
        row('Entries a second, with no traffic', whole, ({ idleRate }) => idleRate),
        row(
          `Entries a second, beside ${whole(LIGHT_PER_SECOND)} events a second`,
          whole,
          ({ loadedRate }) => loadedRate,
        ),
        row("The events' p99 before", millis, ({ beforeMs }) => beforeMs),
        row('Their p99 meanwhile', millis, ({ duringMs }) => duringMs),
        row('Added to their p99', millis, ({ beforeMs, duringMs }) => duringMs - beforeMs),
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
