import { bytes, listState, mapState, reducingState, string } from '@ebbstore/client';
import { keyAt, keyStream, nextValue } from '../harness/data.js';
import { drive, forEachIndex } from '../harness/load.js';
import { compare, type Settings, whole } from '../harness/report.js';
import { TTL_MS, withEbbstore, withRedis } from '../harness/subjects.js';

const MAP_ENTRIES = 10;

type Event = (key: string) => Promise<unknown>;

/** Redis keeps one TTL for a whole collection, which is less than ebbstore does, and needs a command for it. */
export async function kinds({ seconds, rounds, keys }: Settings): Promise<void> {
  const keyCount = Math.ceil(keys / MAP_ENTRIES);
  await withRedis((redis, redisServer) =>
    withEbbstore(async (client, server) => {
      const ttl = TTL_MS;
      const store = await client.open('kinds', {
        sum: reducingState('sum', { ttl }),
        list: listState(bytes(), { ttl }),
        map: mapState(string(), bytes(), { ttl }),
      });
      let count = 0;
      const nextField = (): string => `field-${count++ % MAP_ENTRIES}`;
      const expiring = (key: string, write: Promise<unknown>): Promise<unknown> =>
        Promise.all([write, redis.pexpire(key, ttl)]);
      const mapPuts: [Event, Event] = [
        (key) => expiring(`map:${key}`, redis.hset(`map:${key}`, nextField(), nextValue())),
        (key) => store.map.put(key, nextField(), nextValue()),
      ];
      const cases: Record<string, [Event, Event]> = {
        'Add, against INCRBY and PEXPIRE': [
          (key) => expiring(`sum:${key}`, redis.incrby(`sum:${key}`, 1)),
          (key) => store.sum.add(key, 1),
        ],
        'Append, against RPUSH and PEXPIRE': [
          (key) => expiring(`list:${key}`, redis.rpush(`list:${key}`, nextValue())),
          (key) => store.list.append(key, nextValue()),
        ],
        'Map put, against HSET and PEXPIRE': mapPuts,
        [`Map range of ${MAP_ENTRIES} entries, against HGETALL`]: [
          (key) => redis.hgetallBuffer(`map:${key}`),
          (key) => store.map.page(key),
        ],
      };

      for (const put of mapPuts)
        await forEachIndex(keyCount * MAP_ENTRIES, (index) => put(keyAt(Math.floor(index / MAP_ENTRIES))));
      await Promise.all([server.settle(), redisServer.settle()]);
      const nextKey = keyStream('uniform', keyCount);
      for (const [title, [theirs, ours]] of Object.entries(cases)) {
        const sides = [
          { name: 'Redis', server: redisServer, run: () => drive(() => theirs(nextKey()), seconds) },
          { name: 'ebbstore', server, run: () => drive(() => ours(nextKey()), seconds) },
        ];
        await compare(`${title}, ${whole(keyCount)} keys`, sides, rounds);
      }
    }),
  );
}
