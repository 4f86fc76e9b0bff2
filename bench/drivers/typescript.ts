// One turn of get then put from TypeScript, on a store that the clients suite has filled. Prints one line of JSON.
import { randomInt } from 'node:crypto';
import { createHistogram } from 'node:perf_hooks';
import { connect } from '@ebbstore/client';
import { type ChainableCommander, Redis } from 'ioredis';
import { z } from 'zod';
import { keyStream, nextValue } from '../harness/data.js';
import { secondsOf } from '../harness/load.js';
import { TTL_MS, VALUE_STATES } from '../harness/subjects.js';

const LANES = 4;
const KEYS_PER_ROUND = 256;
const WARM_UP_SECONDS = 2;
const MAX_SKIPPED_KEYS = 1 << 22;

/** Each read and each write is one pipelined round trip. */
interface Subject {
  read(keys: readonly string[]): Promise<unknown[]>;
  write(keys: readonly string[]): Promise<unknown>;
  close(): Promise<unknown>;
}

async function ebbstore(socket: string): Promise<Subject> {
  const client = connect(`unix:${socket}`);
  const { value } = await client.open('shared', VALUE_STATES);
  return {
    read: (keys) => value.getMany(keys),
    write: (keys) => value.putMany(keys.map((key) => [key, nextValue()])),
    close: () => client.close(),
  };
}

function redis(socket: string): Subject {
  const client = new Redis({ path: socket });
  const forEachKey = async (
    keys: readonly string[],
    add: (pipeline: ChainableCommander, key: string) => void,
  ): Promise<unknown[]> => {
    const pipeline = client.pipeline();
    for (const key of keys) add(pipeline, key);
    const replies = await pipeline.exec();
    if (!replies) throw new Error('Redis discarded the pipeline.');
    return replies.map(([error, reply]) => {
      if (error) throw error;
      return reply;
    });
  };
  return {
    read: (keys) => forEachKey(keys, (pipeline, key) => pipeline.getBuffer(key)),
    write: (keys) => forEachKey(keys, (pipeline, key) => pipeline.set(key, nextValue(), 'PX', TTL_MS)),
    close: () => client.quit(),
  };
}

async function measure(subject: Subject, nextKey: () => string, seconds: number): Promise<object> {
  const roundMicros = createHistogram();
  const endMs = performance.now() + 1000 * seconds;
  const runLane = async (): Promise<void> => {
    const keys = new Array<string>(KEYS_PER_ROUND).fill('');
    while (performance.now() < endMs) {
      for (let index = 0; index < keys.length; index++) keys[index] = nextKey();
      const startMs = performance.now();
      const missing = (await subject.read(keys)).findIndex((value) => !value);
      if (missing >= 0) throw new Error(`${keys[missing]} is missing`);
      await subject.write(keys);
      roundMicros.record(Math.ceil(1000 * (performance.now() - startMs)));
    }
  };
  const cpuBefore = process.cpuUsage();
  const elapsedSeconds = await secondsOf(() => Promise.all(Array.from({ length: LANES }, runLane)));
  const { user, system } = process.cpuUsage(cpuBefore);
  const events = roundMicros.count * KEYS_PER_ROUND;
  return {
    perSecond: events / elapsedSeconds,
    p50Ms: roundMicros.percentile(50) / 1000,
    p99Ms: roundMicros.percentile(99) / 1000,
    clientCpuUs: (user + system) / events,
  };
}

const parsed = z
  .tuple([
    z.enum(['ebbstore', 'redis']),
    z.string(),
    z.coerce.number().int().positive(),
    z.coerce.number().positive(),
    z.enum(['uniform', 'zipf']).optional(),
  ])
  .safeParse(process.argv.slice(2));
if (!parsed.success) {
  console.error('Usage: tasks bench ebbstore|redis SOCKET_PATH KEYS SECONDS [uniform|zipf]');
  process.exit(2);
}
const [name, socket, keyCount, seconds, workload = 'uniform'] = parsed.data;

const nextKey = keyStream(workload, keyCount);
// The stream is always the same, so each run starts at a random point in it.
for (let skipped = randomInt(MAX_SKIPPED_KEYS); skipped > 0; skipped--) nextKey();

const subject = name === 'redis' ? redis(socket) : await ebbstore(socket);
await measure(subject, nextKey, WARM_UP_SECONDS);
console.log(JSON.stringify(await measure(subject, nextKey, seconds)));
await subject.close();
