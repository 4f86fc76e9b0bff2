import type { Client, Store } from '@ebbstore/client';
import { KEY_PREFIX, keyStream, nextValue } from '../harness/data.js';
import { drive, forEachIndex, type Measured, secondsOf } from '../harness/load.js';
import { compare, type Settings, type Side, whole } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import {
  fill,
  getThenPut,
  redisValues,
  TTL_MS,
  VALUE_STATES,
  withEbbstore,
  withRedis,
} from '../harness/subjects.js';
import { compareTransfers } from './snapshots.js';

const GROWTH = 10;
const FEW_KEYS = 10_000;
const EXPIRED = 1000;
/** Ten times as quick as filling Redis through its client. */
const FILL_SCRIPT = `for i = ARGV[1], ARGV[2] do redis.call('SET', '${KEY_PREFIX}' .. i, ARGV[3], 'PX', ARGV[4]) end`;

type ValueStore = Store<typeof VALUE_STATES>;

/** Ten times the keys, each size on a server of its own. Then cleanup and a snapshot of the large store. */
export async function scale({ seconds, rounds, keys }: Settings): Promise<void> {
  const manyKeys = GROWTH * keys;
  const ourSide = (server: Server, { value }: ValueStore, keyCount: number): Side => {
    const event = getThenPut(value, keyStream('uniform', keyCount));
    const run = async (): Promise<Measured> => {
      await server.warmCache();
      // A turn that began with empty buffers would leave much of its flushing for later.
      await drive(event, seconds / 2);
      return drive(event, seconds);
    };
    return { name: `ebbstore, ${whole(keyCount)} keys`, server, run };
  };
  const withRedisSide = (keyCount: number, work: (side: Side) => Promise<void>): Promise<void> =>
    withRedis(async (redis, server) => {
      for (let first = 0; first < keyCount; first += FEW_KEYS) {
        await redis.eval(
          FILL_SCRIPT,
          0,
          first,
          Math.min(keyCount, first + FEW_KEYS) - 1,
          nextValue(),
          TTL_MS,
        );
      }
      await server.settle();
      const event = getThenPut(redisValues(redis), keyStream('uniform', keyCount));
      await work({ name: `Redis, ${whole(keyCount)} keys`, server, run: () => drive(event, seconds / 2) });
    });

  await withEbbstore((smallClient, smallServer) =>
    withEbbstore(async (client, server) => {
      const small = await filled(smallClient, smallServer, keys);
      const large = await filled(client, server, manyKeys);
      const ours = [ourSide(smallServer, small, keys), ourSide(server, large, manyKeys)];
      await withRedisSide(keys, (smallRedis) =>
        withRedisSide(manyKeys, (largeRedis) =>
          compare(
            'Get then put by the size of the store, uniform',
            [...ours, smallRedis, largeRedis],
            rounds,
            { more: ['memory'] },
          ),
        ),
      );

      await server.warmCache();
      const few = await filled(client, server, FEW_KEYS);
      const sweeps = [sweepSide(client, server, few, FEW_KEYS), sweepSide(client, server, large, manyKeys)];
      await compare(`Cleanup of ${whole(EXPIRED)} expired entries`, sweeps, 3 * rounds);
      await server.warmCache();
      await compareTransfers(client, server, { store: `keys-${manyKeys}`, keys: manyKeys, rounds: 1 });
    }),
  );
}

/** On a manual clock, so that entries expire when they are told to. */
async function filled(client: Client, server: Server, keyCount: number): Promise<ValueStore> {
  const store = await client.open(`keys-${keyCount}`, VALUE_STATES, { manualClock: true });
  await fill(store.value, keyCount);
  await server.settle();
  return store;
}

function sweepSide(client: Client, server: Server, store: ValueStore, keyCount: number): Side {
  const name = `keys-${keyCount}`;
  let clockMs = 0;
  const run = async (): Promise<Measured> => {
    // Spread among the live keys.
    await forEachIndex(EXPIRED, (index) =>
      store.value.put(`user-${(index * keyCount) / EXPIRED}-${clockMs}`, nextValue(), { ttl: 1 }),
    );
    await flush(client, name);
    const took = await secondsOf(() => store.setClock(++clockMs).then(() => client.admin.sweep(name)));
    const { states } = await client.admin.describeStore(name);
    if (states[0]?.entries !== BigInt(keyCount))
      throw new Error(`${states[0]?.entries} entries are left in ${name}`);
    return { perSecond: EXPIRED / took };
  };
  return { name: `Among ${whole(keyCount)} live ones`, server, run };
}

/** A snapshot starts with a flush, and is not needed beyond its first bytes. */
async function flush(client: Client, store: string): Promise<void> {
  for await (const _chunk of client.snapshot(store)) return;
}
