// Each commit is a function of its number. So the last number that survives says what everything else must be.
import { expect } from 'vitest';
import { bytes } from '../server/fixture.js';
import type { RawClient } from '../support/raw-client.js';

const KEYS = 211;
const DAY_MS = 86_400_000;

export const NUMBERED_STATES = [
  { name: 'value', value: {}, ttl: { ttlMs: DAY_MS } },
  { name: 'recent', list: { maxLength: 5 } },
  { name: 'count', reducing: { reducer: 'REDUCER_SUM' } },
  // Keeps cleanup writing too.
  { name: 'brief', value: {}, ttl: { ttlMs: 5 } },
];

const keyOf = (number) => `${(number * 37) % KEYS}`;
const lastNumbers = (last, count) =>
  Array.from({ length: Math.min(last, count) }, (_, index) => last - Math.min(last, count) + 1 + index);

export class NumberedCommits {
  constructor(private readonly valueBytes: number) {}

  /** A commit of one operation, for a Pipeline. */
  put(number: number): object {
    return { state: 'value', key: bytes(keyOf(number)), put: { value: this.recordOf(number) } };
  }

  transaction(number: number): object[] {
    return [
      this.put(number),
      { state: 'value', key: bytes(keyOf(number + 1)), clear: {} },
      { state: 'recent', append: { values: [bytes(`${number}`)] } },
      { state: 'count', add: { int64Value: 1 } },
      { state: 'brief', key: bytes(`${number}`), put: {} },
      { setPosition: { source: 'numbers', offset: number } },
    ];
  }

  /** Checks that the store holds exactly the puts up to some number, and gives that. */
  async lastPut(client: RawClient, store: string): Promise<number> {
    const numbers = await this.storedNumbers(client, store);
    const last = numbers.at(-1) ?? 0;
    expect(numbers).toEqual(lastNumbers(last, KEYS));
    return last;
  }

  /** The same for transactions. Undefined if there is no such store. */
  async lastTransaction(client: RawClient, store: string): Promise<number | undefined> {
    if (!(await client.call('ListStores')).stores.includes(store)) return undefined;
    const { positions } = await client.call('Open', { store });
    const last = Number(positions[0]?.offset ?? 0);
    expect(await this.storedNumbers(client, store)).toEqual(lastNumbers(last, KEYS - 1));
    const [count, recent] = await client.execute(
      store,
      { state: 'count', get: {} },
      { state: 'recent', range: {} },
    );
    expect(count.entry?.int64Value ?? '0').toBe(`${last}`);
    expect(recent.page.entries.map(({ value }) => Number(value))).toEqual(lastNumbers(last, 5));
    return last;
  }

  private recordOf(number: number): Buffer {
    return Buffer.alloc(this.valueBytes, `${number} `);
  }

  private async storedNumbers(client: RawClient, store: string): Promise<number[]> {
    expect(await client.call('Verify', { store })).toEqual({ problems: [] });
    const numbers = [];
    let pageToken: Buffer | undefined;
    do {
      const page = await client.call('Scan', { store, state: 'value', pageToken });
      for (const { key, entry } of page.entries) {
        const number = Number.parseInt(entry.value.toString('latin1', 0, 16), 10);
        expect([key.toString(), entry.value.equals(this.recordOf(number))]).toEqual([keyOf(number), true]);
        numbers.push(number);
      }
      pageToken = page.nextPageToken;
    } while (pageToken?.length);
    return numbers.sort((a, b) => a - b);
  }
}
