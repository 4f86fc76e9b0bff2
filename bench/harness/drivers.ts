// Each client has a driver, `tasks bench`, which runs one turn of a workload on either side in the same way:
// four lanes, each with one pipelined round trip of 256 operations under way.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { z } from 'zod';
import type { Measured } from './load.js';
import type { Side } from './report.js';
import { type Server, startEbbstore, startRedis } from './servers.js';

export const REDIS_CLIENTS = {
  typescript: 'ioredis',
  python: 'redis-py',
  go: 'go-redis',
  java: 'Jedis',
} as const;

/** The store in which the drivers get and put values. */
export const DRIVER_STORE = 'shared';

export type Language = keyof typeof REDIS_CLIENTS;

export interface Turn {
  readonly language: Language;
  readonly workload: string;
  readonly keys: number;
  readonly seconds: number;
  /** Only the Go driver has any. */
  readonly flags?: readonly string[];
}

export interface Rivals {
  readonly redis: Server;
  readonly ebbstore: Server;
}

const resultSchema = z.object({
  perSecond: z.number(),
  p50Ms: z.number().optional(),
  p99Ms: z.number().optional(),
});

export async function runDriver(language: string, args: readonly string[]): Promise<Measured> {
  const tasks = fileURLToPath(new URL(`../../clients/${language}/tasks`, import.meta.url));
  const { stdout } = await promisify(execFile)(tasks, ['bench', ...args], { maxBuffer: 1 << 26 });
  const {
    perSecond,
    p50Ms: p50,
    p99Ms: p99,
  } = resultSchema.parse(JSON.parse(stdout.trim().split('\n').at(-1) ?? ''));
  return { perSecond, latencyMs: p50 === undefined || p99 === undefined ? undefined : { p50, p99 } };
}

export function runTurn(subject: string, { socket }: Server, turn: Turn): Promise<Measured> {
  const { language, workload, keys, seconds, flags = [] } = turn;
  return runDriver(language, [subject, socket, `${keys}`, `${seconds}`, workload, ...flags]);
}

/** Starts both servers, and fills them from Go with a workload such as `fill`. */
export async function withRivals(
  fill: Pick<Turn, 'workload' | 'keys' | 'flags'>,
  work: (rivals: Rivals) => Promise<void>,
): Promise<void> {
  const rivals = { redis: await startRedis(), ebbstore: await startEbbstore() };
  try {
    for (const [subject, server] of Object.entries(rivals)) {
      await runTurn(subject, server, { ...fill, language: 'go', seconds: 0 });
      await server.settle();
    }
    await work(rivals);
  } finally {
    rivals.redis.discard();
    await rivals.ebbstore.stop();
  }
}

export function sidesOf({ redis, ebbstore }: Rivals, turn: Turn): Side[] {
  return [
    {
      name: `Redis, ${REDIS_CLIENTS[turn.language]}`,
      server: redis,
      run: () => runTurn('redis', redis, turn),
    },
    { name: 'ebbstore', server: ebbstore, run: () => runTurn('ebbstore', ebbstore, turn) },
  ];
}
