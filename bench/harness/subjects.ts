// Each side as its users would drive it.
import { bytes, type Client, connect, valueState } from '@ebbstore/client';
import { Redis } from 'ioredis';
import { keyAt, nextValue } from './data.js';
import { driveSteadily, forEachIndex, type Measured } from './load.js';
import { type Server, startEbbstore, startRedis } from './servers.js';

/** Longer than any run. */
export const TTL_MS = 3_600_000;
export const VALUE_STATES = { value: valueState(bytes(), { ttl: TTL_MS }) };
const BYSTANDER_PER_SECOND = 100;

export interface Values {
  get(key: string): Promise<unknown>;
  put(key: string, value: Buffer): Promise<unknown>;
}

export async function withEbbstore<T>(
  work: (client: Client, server: Server) => Promise<T>,
  flagsFor?: (server: Server) => readonly string[],
): Promise<T> {
  const server = await startEbbstore(flagsFor);
  const client = connect(server.address, { timeout: '10m' });
  try {
    return await work(client, server);
  } finally {
    await client.close();
    await server.stop();
  }
}

export async function withRedis<T>(work: (redis: Redis, server: Server) => Promise<T>): Promise<T> {
  const server = await startRedis();
  const redis = new Redis({ path: server.socket, enableAutoPipelining: true });
  try {
    return await work(redis, server);
  } finally {
    redis.disconnect();
    server.discard();
  }
}

export function redisValues(redis: Redis): Values {
  return { get: (key) => redis.getBuffer(key), put: (key, value) => redis.set(key, value, 'PX', TTL_MS) };
}

export async function fill(values: Values, keyCount: number): Promise<Values> {
  await forEachIndex(keyCount, (index) => values.put(keyAt(index), nextValue()));
  return values;
}

export async function filledStore(client: Client, name: string, keyCount: number): Promise<Values> {
  return fill((await client.open(name, VALUE_STATES)).value, keyCount);
}

export function getThenPut(values: Values, nextKey: () => string): () => Promise<void> {
  return async () => {
    const key = nextKey();
    if (!(await values.get(key))) throw new Error(`${key} is missing`);
    await values.put(key, nextValue());
  };
}

/** Gives a function that reads a small store of its own, now and then, for as long as some work runs. */
export async function bystander(client: Client): Promise<(work: Promise<unknown>) => Promise<Measured>> {
  const values = await filledStore(client, 'bystander', 1);
  return (work) => driveSteadily(() => values.get(keyAt(0)), work, BYSTANDER_PER_SECOND);
}
