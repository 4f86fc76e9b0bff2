import { expect, test } from 'vitest';
import { bytes, get, put } from '../server/fixture.js';
import { byForm, FORM_TIMEOUT, SEED } from '../support/form.js';
import { seededRandom } from '../support/seeded-random.js';
import { ignoreLostConnection } from './kill-loop.js';
import { type Access, isLinearizable } from './linearizable.js';
import { Shim } from './shim.js';

const KILLS = byForm(3, 200);
const KEYS = ['a', 'b', 'c'];
const CLIENTS = 6;
const ANSWERS_PER_LIFE = 150;

test(
  `the histories of ${CLIENTS} clients are linearizable per key, across ${KILLS} kills (seed ${SEED})`,
  FORM_TIMEOUT,
  async () => {
    const random = seededRandom(SEED);
    const shim = new Shim();
    const fixture = await shim.startServer();
    const store = await fixture.newStore();
    const histories = Object.fromEntries(KEYS.map((key) => [key, [] as Access[]]));
    let ticks = 0;
    let answers = 0;
    const found = ({ entry, failure }) => {
      expect(failure).toBeUndefined();
      return entry?.value.toString() ?? null;
    };

    async function work(client, index) {
      // The others soon wait for a stalled sync, so only this one would see a write too early.
      const onlyPeeks = index === 0;
      const pipeline = client.stream('Pipeline');
      const alone = async (operation) =>
        (
          await (onlyPeeks || random(2)
            ? client.execute(store, operation)
            : pipeline.send({ store, operations: [operation] }).take(1))
        )[0];
      const lastSeen = {};
      /** Each gives what it would do if its answer were lost, and a request that gives what it did. */
      const kinds = [
        (key) => [
          {},
          async () => ({ read: found(await alone({ ...get(key), peek: onlyPeeks || random(2) === 0 })) }),
        ],
        (key, wrote) => [{ wrote }, async () => void found(await alone(put(key, wrote)))],
        (key) => [
          { wrote: null },
          async () => void found(await alone({ state: 'value', key: bytes(key), clear: {} })),
        ],
        (key, wrote) => [
          { wrote },
          async () => ({ wrote, read: found((await client.execute(store, get(key), put(key, wrote)))[0]) }),
        ],
        (key, wrote, read = lastSeen[key] ?? null) => [
          { read, wrote },
          () =>
            client
              .execute(
                store,
                { state: 'value', key: bytes(key), expect: read === null ? {} : { value: bytes(read) } },
                put(key, wrote),
              )
              .then(
                () => undefined,
                (error) =>
                  error.reason === 'EXPECTATION_FAILED' ? { readOtherThan: read } : Promise.reject(error),
              ),
        ],
      ];
      for (;;) {
        const [key, startedAt] = [KEYS[random(KEYS.length)], ++ticks];
        const [intent, request] = kinds[onlyPeeks ? 0 : random(kinds.length)](key, `${startedAt}`);
        try {
          const outcome = (await request()) ?? intent;
          lastSeen[key] = outcome.wrote ?? outcome.read;
          histories[key].push({ ...outcome, startedAt, endedAt: ++ticks });
        } catch (error) {
          ignoreLostConnection(error);
          return { key, access: { ...intent, startedAt, isInDoubt: true } };
        }
        if (++answers % ANSWERS_PER_LIFE === 0) shim.arm('STALL_AND_KILL', 1, 'journal');
      }
    }

    for (let life = 0; life < KILLS; life++) {
      const clients = Array.from({ length: CLIENTS }, () => fixture.connect());
      const cutOff = await Promise.all(clients.map(work));
      for (const client of clients) client.close();
      shim.disarm();
      await fixture.server.stop('SIGKILL');
      for (const { key, access } of cutOff) histories[key].push({ ...access, endedAt: ++ticks });
      await fixture.resume();
      for (const key of KEYS) {
        const startedAt = ++ticks;
        const [result] = await fixture.client.execute(store, get(key));
        histories[key].push({ read: found(result), startedAt, endedAt: ++ticks });
      }
    }
    expect(answers).toBeGreaterThanOrEqual(KILLS * ANSWERS_PER_LIFE);
    expect(KEYS.filter((key) => !isLinearizable(histories[key]))).toEqual([]);
  },
);
