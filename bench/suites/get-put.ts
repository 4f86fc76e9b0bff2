import { keyStream } from '../harness/data.js';
import { drive } from '../harness/load.js';
import { compare, type Settings, whole } from '../harness/report.js';
import { fill, filledStore, getThenPut, redisValues, withEbbstore, withRedis } from '../harness/subjects.js';

/** Each event reads a value and writes it anew, with a TTL. */
export async function getPut({ seconds, rounds, keys }: Settings): Promise<void> {
  await withRedis((redis, redisServer) =>
    withEbbstore(async (client, server) => {
      const inRedis = await fill(redisValues(redis), keys);
      const shared = await filledStore(client, 'shared', keys);
      await Promise.all([server.settle(), redisServer.settle()]);
      for (const distribution of ['uniform', 'zipf'] as const) {
        const nextKey = keyStream(distribution, keys);
        const sides = [
          { name: 'Redis', server: redisServer, run: () => drive(getThenPut(inRedis, nextKey), seconds) },
          { name: 'ebbstore', server, run: () => drive(getThenPut(shared, nextKey), seconds) },
        ];
        await compare(`Get then put, ${whole(keys)} keys, ${distribution}`, sides, rounds);
      }
    }),
  );
}
