// Two writers number their commits, and each commit is a function of its number.
// So the last number that survives a kill says what everything else must be.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { expect } from 'vitest';
import { bytes, COMMIT, Fixture } from '../server/fixture.js';
import type { RawClient, RawStream } from '../support/raw-client.js';
import { seededRandom } from '../support/seeded-random.js';

export interface KillLoop {
  seed: number;
  rounds: number;
  valueBytes: number;
  /** Whether a round loads the server until a flush is under way. */
  awaitsFlush: (round: number) => boolean;
}

const KEYS = 211;
const BATCH = 16;
const BATCHES_IN_FLIGHT = 4;
const DAY_MS = 86_400_000;
const STATES = [
  { name: 'value', value: {}, ttl: { ttlMs: DAY_MS } },
  { name: 'recent', list: { maxLength: 5 } },
  { name: 'count', reducing: { reducer: 'REDUCER_SUM' } },
  // Keeps cleanup writing too.
  { name: 'brief', value: {}, ttl: { ttlMs: 5 } },
];

const keyOf = (number) => `${(number * 37) % KEYS}`;
const lastNumbers = (last, count) =>
  Array.from({ length: Math.min(last, count) }, (_, index) => last - Math.min(last, count) + 1 + index);

export async function runKillLoop({ seed, rounds, valueBytes, awaitsFlush }: KillLoop): Promise<void> {
  const random = seededRandom(seed);
  const fixture = await Fixture.forTest();
  const recordOf = (number) => Buffer.alloc(valueBytes, `${number} `);
  const write = (number) => ({ state: 'value', key: bytes(keyOf(number)), put: { value: recordOf(number) } });
  const transaction = (number) => [
    write(number),
    { state: 'value', key: bytes(keyOf(number + 1)), clear: {} },
    { state: 'recent', append: { values: [bytes(`${number}`)] } },
    { state: 'count', add: { int64Value: 1 } },
    { state: 'brief', key: bytes(`${number}`), put: {} },
    { setPosition: { source: 'numbers', offset: number } },
    COMMIT,
  ];
  const storedNumbers = async (store) => {
    const numbers = [];
    for (const { key, entry } of await scanAll(fixture.client, store)) {
      const number = Number.parseInt(entry.value.toString('latin1', 0, 16), 10);
      expect([key.toString(), entry.value.equals(recordOf(number))]).toEqual([keyOf(number), true]);
      numbers.push(number);
    }
    return numbers.sort((a, b) => a - b);
  };

  for (const store of ['shared', 'owned']) await fixture.client.call('Open', { store, states: STATES });
  const [shared, owned] = [new Writer((number) => [write(number)]), new Writer(transaction)];

  for (let round = 0; round < rounds; round++) {
    const owner = await fixture.client.own({ claim: { store: 'owned' } });
    expect(owner.claim.epoch).toBe(`${round + 1}`);
    const loads = Promise.all([
      shared.load(fixture.client.stream('Pipeline'), { store: 'shared' }),
      owned.load(owner, {}),
    ]);
    const isReady = () =>
      shared.isUnderWay &&
      owned.isUnderWay &&
      (!awaitsFlush(round) || isFlushing(fixture.server.dataDirectory));
    await Promise.race([loads, expect.poll(isReady, { interval: 2, timeout: 50_000 }).toBe(true)]);
    await sleep(random(40));
    await fixture.server.stop('SIGKILL');
    await loads;
    await fixture.resume();

    const numbers = await storedNumbers('shared');
    shared.resumeAfter(numbers.at(-1));
    expect(numbers).toEqual(lastNumbers(shared.sent, KEYS));

    const { positions } = await fixture.client.call('Open', { store: 'owned' });
    owned.resumeAfter(Number(positions[0].offset));
    expect(await storedNumbers('owned')).toEqual(lastNumbers(owned.sent, KEYS - 1));
    const [count, recent] = await fixture.client.execute(
      'owned',
      { state: 'count', get: {} },
      { state: 'recent', range: {} },
    );
    expect(count.entry.int64Value).toBe(`${owned.sent}`);
    expect(recent.page.entries.map(({ value }) => Number(value))).toEqual(lastNumbers(owned.sent, 5));
    for (const store of ['shared', 'owned']) {
      expect(await fixture.client.call('Verify', { store })).toEqual({ problems: [] });
    }
  }
}

class Writer {
  sent = 0;
  isUnderWay = false;
  private acknowledged = 0;

  constructor(private readonly operationsOf: (number: number) => object[]) {}

  /** Keeps several batches in flight until the connection is lost. */
  async load(stream: RawStream, fields: object): Promise<void> {
    const operationsEach = this.operationsOf(1).length;
    try {
      for (;;) {
        while (this.sent - this.acknowledged < BATCH * BATCHES_IN_FLIGHT) {
          const operations = Array.from({ length: BATCH }, () => this.operationsOf(++this.sent)).flat();
          stream.send({ ...fields, operations });
        }
        expect((await stream.take(operationsEach)).filter(({ failure }) => failure)).toEqual([]);
        this.acknowledged++;
        this.isUnderWay = true;
      }
    } catch (error) {
      if (![status.UNAVAILABLE, status.INTERNAL, status.CANCELLED].includes(error.code) || error.reason)
        throw error;
    }
  }

  resumeAfter(survivor: number): void {
    expect(survivor).toBeGreaterThanOrEqual(this.acknowledged);
    expect(survivor).toBeLessThanOrEqual(this.sent);
    this.sent = survivor;
    this.acknowledged = survivor;
    this.isUnderWay = false;
  }
}

/** A store has two journal files only from the start of a flush to its end. */
function isFlushing(dataDirectory: string): boolean {
  const stores = join(dataDirectory, 'stores');
  return readdirSync(stores).some(
    (store) => readdirSync(join(stores, store)).filter((name) => name.startsWith('journal')).length > 1,
  );
}

async function scanAll(client: RawClient, store: string) {
  const entries = [];
  let pageToken: Buffer | undefined;
  do {
    const page = await client.call('Scan', { store, state: 'value', pageToken });
    entries.push(...page.entries);
    pageToken = page.nextPageToken;
  } while (pageToken?.length);
  return entries;
}
