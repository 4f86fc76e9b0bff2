import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { expect } from 'vitest';
import { COMMIT, type Fixture } from '../server/fixture.js';
import type { RawStream } from '../support/raw-client.js';
import { NUMBERED_STATES, NumberedCommits } from './numbered-commits.js';

export interface KillLoop {
  rounds: number;
  valueBytes: number;
  /** Ends the server, while two writers load the stores `shared` and `owned`. */
  kill: (round: number, commits: NumberedCommits) => Promise<void>;
  /** Checks what `kill` itself has written, once the server is back. */
  check?: (commits: NumberedCommits) => Promise<void>;
}

const BATCH = 16;
const BATCHES_IN_FLIGHT = 4;

/** Throws anything but the error of a lost connection. */
export function ignoreLostConnection(error): void {
  if (![status.UNAVAILABLE, status.INTERNAL, status.CANCELLED].includes(error.code) || error.reason)
    throw error;
}

export async function killSoon({ server }: Fixture, delayMs: number): Promise<void> {
  await sleep(delayMs);
  await server.stop('SIGKILL');
}

/** After each kill, both stores must hold a prefix of their commits with every acknowledged one in it. */
export async function runKillLoop(
  fixture: Fixture,
  { rounds, valueBytes, kill, check }: KillLoop,
): Promise<void> {
  const commits = new NumberedCommits(valueBytes);
  for (const store of ['shared', 'owned'])
    await fixture.client.call('Open', { store, states: NUMBERED_STATES });
  const shared = new Writer((number) => [commits.put(number)]);
  const owned = new Writer((number) => [...commits.transaction(number), COMMIT]);

  for (let round = 0; round < rounds; round++) {
    const owner = await fixture.client.own({ claim: { store: 'owned' } });
    expect(owner.claim.epoch).toBe(`${round + 1}`);
    const loads = Promise.all([
      shared.load(fixture.client.stream('Pipeline'), { store: 'shared' }),
      owned.load(owner, {}),
    ]);
    const isReady = () => shared.isUnderWay && owned.isUnderWay;
    await Promise.race([loads, expect.poll(isReady, { interval: 2, timeout: 50_000 }).toBe(true)]);
    await Promise.all([kill(round, commits), loads]);
    await fixture.resume();

    shared.resumeAfter(await commits.lastPut(fixture.client, 'shared'));
    owned.resumeAfter(await commits.lastTransaction(fixture.client, 'owned'));
    await check?.(commits);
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
      ignoreLostConnection(error);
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
