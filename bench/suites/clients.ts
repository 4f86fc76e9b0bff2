import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { z } from 'zod';
import type { Measured } from '../harness/load.js';
import { compare, type Settings, type Side, whole } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import { fill, filledStore, redisValues, withEbbstore, withRedis } from '../harness/subjects.js';

const REDIS_CLIENTS = { python: 'redis-py', go: 'go-redis', java: 'Lettuce' };

/** The same get then put from each language. Each client's `tasks bench` runs one turn. */
export async function clients({ seconds, rounds, keys }: Settings): Promise<void> {
  await withRedis((redis, redisServer) =>
    withEbbstore(async (client, server) => {
      await fill(redisValues(redis), keys);
      await filledStore(client, 'shared', keys);
      await Promise.all([server.settle(), redisServer.settle()]);
      for (const [language, peer] of Object.entries(REDIS_CLIENTS)) {
        const side = (name: string, subject: string, on: Server): Side => ({
          name,
          server: on,
          run: () => runTurn(language, [subject, on.socket, String(keys), String(seconds)]),
        });
        const sides = [side(`Redis, ${peer}`, 'redis', redisServer), side('ebbstore', 'ebbstore', server)];
        if (language === 'java')
          sides.push(side("Flink's RocksDB: no network, no fsync", 'flink-rocksdb', server));
        await compare(`Get then put from ${language}, ${whole(keys)} keys, uniform`, sides, rounds);
      }
    }),
  );
}

async function runTurn(language: string, args: readonly string[]): Promise<Measured> {
  const tasks = fileURLToPath(new URL(`../../clients/${language}/tasks`, import.meta.url));
  const { stdout } = await promisify(execFile)(tasks, ['bench', ...args], { maxBuffer: 1 << 26 });
  return z.object({ perSecond: z.number() }).parse(JSON.parse(stdout.trim().split('\n').at(-1) ?? ''));
}
