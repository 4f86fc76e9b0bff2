// The recipes of "Coming from Redis", compiled as the page has them. Several copies, each with a connection of its own,
// compete on one server. The stores are created here first, so that they have a manual clock.
import { randomUUID } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { type Client, connect, type States, type Store } from '@ebbstore/client';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { usePrograms } from './programs.js';
import { blocksOf } from './snippets.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const EXPORTS =
  'client, allow, deposit, accounts, once, logIn, getField, setField, logOut, acquire, renew, release';

const programs = usePrograms();
const code = blocksOf('docs/getting-started/coming-from-redis.md').map((block) => block.code);
const recipes = programs.add('ts', `${code.join('\n')}\nexport { ${EXPORTS} };`);

/** One copy of the page's code: its functions, and two of its constants. */
type App = Record<string, (...args: unknown[]) => Promise<unknown>> & {
  client: Client;
  accounts: { balance: { get(account: string): Promise<number | undefined> } };
};

const apps: App[] = [];
let app: App;
let control: Client;
let clocks: Store<States>[];
let nowMs = 0;

beforeAll(async () => {
  control = connect((await programs.server('ts')).address);
  const stores = ['limits', 'accounts', 'requests', 'sessions', 'leases'];
  clocks = await Promise.all(stores.map((name) => control.open(name, {}, { manualClock: true })));
  const [, file] = await recipes.build();
  for (let n = 0; n < 4; n++) {
    copyFileSync(file, `${file}.${n}.mjs`);
    apps.push(await import(`${file}.${n}.mjs`));
  }
  [app] = apps;
});
afterAll(() => Promise.all([control, ...apps.map(({ client }) => client)].map((client) => client.close())));

async function pass(ms: number): Promise<void> {
  nowMs += ms;
  await Promise.all(clocks.map((store) => store.setClock(nowMs)));
}

/** Starts `count` calls at once, spread over the connections. */
function race<T>(count: number, call: (app: App, n: number) => Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, (_, n) => call(apps[n % apps.length], n)));
}

describe('the rate limiter', () => {
  const allowed = async (user: string, count: number): Promise<number> =>
    (await race(count, (app) => app.allow(user))).filter(Boolean).length;

  test("allows exactly 100 of a user's concurrent requests", async () => {
    expect(await Promise.all([allowed('ada', 400), allowed('bob', 40)])).toEqual([100, 40]);
  });

  test('covers a full minute even from the last millisecond of a step', async () => {
    await pass(SECOND - 1 - (nowMs % SECOND));
    expect(await allowed('cy', 100)).toBe(100);
    await pass(MINUTE);
    expect(await allowed('cy', 10)).toBe(0);
    await pass(1);
    // The ten refused requests still count.
    expect(await allowed('cy', 100)).toBe(90);
  });
});

describe('the idempotency key', () => {
  test('makes each deposit once among concurrent retries, for 24 hours', async () => {
    const made = await race(200, (app, n) => app.deposit(`key-${Math.floor(n / 8)}`, 'ada', 10));
    expect(made.filter(Boolean)).toHaveLength(25);
    await pass(24 * 60 * MINUTE - 1);
    expect(await app.deposit('key-0', 'ada', 10)).toBe(false);
    expect(await app.accounts.balance.get('ada')).toBe(250);
    await pass(1);
    expect(await app.deposit('key-0', 'ada', 10)).toBe(true);
  });

  test('runs outside work once, and gives later retries its response', async () => {
    const work = vi.fn(async () => randomUUID());
    const responses = await race(100, (app) => app.once('order', work));
    await pass(2 * MINUTE);
    const response = await app.once('order', work);
    expect(work).toHaveBeenCalledOnce();
    expect(new Set(responses.filter(Boolean))).toEqual(new Set([response]));
  });

  test('lets a retry take over from a failed attempt after a minute', async () => {
    await expect(app.once('failing', () => Promise.reject(new Error('down')))).rejects.toThrow('down');
    await pass(MINUTE - 1);
    expect(await app.once('failing', async () => 'early')).toBeUndefined();
    await pass(1);
    expect(await app.once('failing', async () => 'retried')).toBe('retried');
  });

  test('gives an attempt that was overtaken the response that was stored first', async () => {
    const response = await app.once('slow', async () => {
      await pass(MINUTE);
      expect(await apps[1].once('slow', async () => 'second')).toBe('second');
      return 'first';
    });
    expect(response).toBe('second');
  });
});

describe('the session', () => {
  test('keeps all concurrently set fields while it is used, and expires as a whole', async () => {
    const id = await app.logIn('ada');
    await race(40, (app, n) => app.setField(id, 'ada', `field-${n}`, `${n}`));
    for (let visit = 0; visit < 3; visit++) {
      await pass(30 * MINUTE - 1);
      expect(await app.getField(id, 'user')).toBe('ada');
    }
    const values = await race(40, (app, n) => app.getField(id, `field-${n}`));
    expect(values).toEqual(Array.from({ length: 40 }, (_, n) => `${n}`));

    await pass(30 * MINUTE - 1);
    expect(await app.getField(id, 'unset')).toBeUndefined();
    await pass(1);
    expect(await app.setField(id, 'ada', 'field-0', 'late')).toBe(false);
    expect(await app.getField(id, 'field-0')).toBeUndefined();
  });

  test('is not recreated by writes that race with the logout', async () => {
    const id = await app.logIn('ada');
    await race(100, (app, n) => (n === 20 ? app.logOut(id) : app.setField(id, 'ada', 'cart', `${n}`)));
    expect(await app.setField(id, 'ada', 'cart', 'late')).toBe(false);
    expect(await app.getField(id, 'cart')).toBeUndefined();
  });
});

describe('the lease', () => {
  test('has one holder in each round, with a higher token, even if each request is sent twice', async () => {
    for (let round = 1; round <= 6; round++) {
      const holderOf = (n: number): string => `${round}-${Math.floor(n / 2)}`;
      const tokens = await race(24, (app, n) => app.acquire('job', holderOf(n)));
      expect(tokens.filter(Boolean)).toEqual([round, round]);
      const holder = holderOf(tokens.indexOf(round));
      expect(holderOf(tokens.lastIndexOf(round))).toBe(holder);
      if (round % 2) await pass(30 * SECOND);
      else await race(2, (app) => app.release('job', holder));
    }
  });

  test("lasts 30 s from its renewal, and a former holder cannot touch its successor's", async () => {
    expect(await app.acquire('report', 'a')).toBe(1);
    await pass(20 * SECOND);
    expect(await app.renew('report', 'a')).toBe(1);
    await pass(30 * SECOND - 1);
    expect(await app.acquire('report', 'b')).toBeUndefined();
    await pass(1);
    expect(await app.renew('report', 'a')).toBeUndefined();
    expect(await app.acquire('report', 'b')).toBe(2);
    await app.release('report', 'a');
    expect(await app.renew('report', 'a')).toBeUndefined();
    expect(await app.renew('report', 'b')).toBe(2);
  });
});
