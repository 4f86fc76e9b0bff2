// Jobs whose cost must not grow faster than the job. Each runs on a server of its own.
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { bytes, type Client, listState, mapState, string, valueState } from '@ebbstore/client';
import { keyAt, nextValue, VALUE_BYTES } from '../harness/data.js';
import { forEachIndex, secondsOf } from '../harness/load.js';
import { millis, printTable, type Settings, whole } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import { bystander, filledStore, TTL_MS, VALUE_STATES, withEbbstore } from '../harness/subjects.js';

/** Returns rows of a job and its cost. */
type Job = (client: Client, server: Server, keys: number) => Promise<string[][]>;

const MANUAL = { manualClock: true };
const NOTIFYING = { ttl: 10, notifyOnExpiry: true, cleanup: { background: false } };
const LONG_KEY_BYTES = 1600;
const IDLE_STORES = 1023;

async function cpuOf(server: Server, work: () => Promise<unknown>): Promise<string> {
  const beforeMs = server.cpuMs();
  await work();
  return `${((server.cpuMs() - beforeMs) / 1000).toFixed(2)} s of CPU`;
}

/** A snapshot starts with a flush, and is not needed beyond its first bytes. */
async function flush(client: Client, store: string): Promise<void> {
  for await (const _chunk of client.snapshot(store)) return;
}

const mapAsQueue: Job = async (client, server, keys) => {
  const { map } = await client.open('s', { map: mapState(string(), bytes()) });
  const rows: string[][] = [];
  for (const count of [keys / 100, keys / 10]) {
    const field = (index: number): string => `${1e9 + index}`;
    await forEachIndex(count, (index) => map.put(`${count}`, field(index), nextValue()));
    await flush(client, 's');
    const pop = (index: number): Promise<unknown> =>
      Promise.all([
        map.page(`${count}`, { reverse: true, limit: 1 }),
        map.remove(`${count}`, field(count - 1 - index)),
      ]);
    rows.push([
      `Read a map's last entry and remove it, ${whole(count)} times`,
      await cpuOf(server, () => forEachIndex(count, pop)),
    ]);
  }
  return rows;
};

const slidingLists: Job = async (client, server, keys) => {
  const store = await client.open('s', { list: listState(bytes(), { ttl: 1000 }) }, MANUAL);
  const count = keys / 10;
  const step = (index: number): Promise<unknown> => {
    const key = keyAt(index % 200);
    return Promise.all([store.setClock(index), store.list.append(key, nextValue()), store.list.page(key)]);
  };
  return [
    [
      `Append and range on 200 lists with a short TTL, ${whole(count)} times`,
      await cpuOf(server, () => forEachIndex(count, step)),
    ],
  ];
};

const expiredList: Job = async (client, server, keys) => {
  const store = await client.open('s', { list: listState(bytes(), NOTIFYING) }, MANUAL);
  for (let count = 0; count < keys; count += 1000)
    await store.list.appendAll('key', Array.from({ length: 1000 }, nextValue));
  await server.settle();
  const counting = await secondsOf(() => store.list.count('key'));
  await store.setClock(NOTIFYING.ttl);
  const waitsDuring = await bystander(client);
  const clearing = secondsOf(() => store.list.clear('key'));
  const [seconds, { latencyMs }] = await Promise.all([clearing, waitsDuring(clearing)]);
  await server.settle();
  const erasing = await secondsOf(() => store.eraseKey('other'));
  return [
    [`Count a list of ${whole(keys)} live elements`, millis(1000 * counting)],
    [
      'Clear it once they have expired, with an event for each',
      `${seconds.toFixed(1)} s; another store waits ${millis(latencyMs?.max ?? 0)} at most`,
    ],
    ['Erase another key, with those events queued', millis(1000 * erasing)],
  ];
};

const longKeys: Job = async (client, _server, keys) => {
  const { value } = await client.open('s', { value: valueState(bytes()) });
  const count = keys / 100;
  await forEachIndex(count, (index) => value.put(keyAt(index).padEnd(LONG_KEY_BYTES, '.'), nextValue()));
  await flush(client, 's');
  const times =
    Number((await client.admin.describeStore('s')).diskBytes) / count / (LONG_KEY_BYTES + VALUE_BYTES);
  return [
    [
      `${whole(count)} keys of ${whole(LONG_KEY_BYTES)} bytes with no TTL`,
      `${times.toFixed(1)} times their size on disk`,
    ],
  ];
};

const idleStores: Job = async (client, server) => {
  for (let index = 0; index < IDLE_STORES; index++) await filledStore(client, `s${index}`, 1);
  await delay(3000);
  return [[`${whole(IDLE_STORES)} idle stores, for 10 s`, await cpuOf(server, () => delay(10_000))]];
};

const restores: Job = async (client, server, keys) => {
  const rows: string[][] = [];
  for (const kind of ['values', 'map entries', 'timers'] as const) {
    const store = await client.open('s', {
      ...VALUE_STATES,
      map: mapState(string(), bytes(), { ttl: TTL_MS }),
    });
    await forEachIndex(keys, (index) => {
      if (kind === 'values') return store.value.put(keyAt(index), nextValue());
      if (kind === 'timers') return store.setTimer(keyAt(index), index);
      return store.map.put(keyAt(Math.floor(index / 10)), `field-${index % 10}`, nextValue());
    });
    const snapshot = await buffer(client.snapshot('s'));
    await client.admin.dropStore('s');
    await server.settle();
    rows.push([
      `Restore ${whole(keys)} ${kind}`,
      await cpuOf(server, () => client.restore('s', Readable.from([snapshot]))),
    ]);
    await client.admin.dropStore('s');
  }
  return rows;
};

export async function costs({ keys }: Settings): Promise<void> {
  const rows: string[][] = [];
  for (const job of [mapAsQueue, slidingLists, expiredList, longKeys, idleStores, restores])
    rows.push(...(await withEbbstore((client, server) => job(client, server, keys))));
  printTable('Costs', ['Job', 'Cost'], rows);
}
