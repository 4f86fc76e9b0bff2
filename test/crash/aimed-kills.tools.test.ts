import { expect, test } from 'vitest';
import { put, STATES } from '../server/fixture.js';
import { byForm, FORM_TIMEOUT, SEED } from '../support/form.js';
import { seededRandom } from '../support/seeded-random.js';
import { ignoreLostConnection, killSoon, runKillLoop } from './kill-loop.js';
import { Shim } from './shim.js';

const ROUNDS = byForm(10, 1000);
const EXPIRING_KEYS = 2000;

test(
  `${ROUNDS} SIGKILLs inside flush, cleanup, compaction, restore and recovery lose nothing (seed ${SEED})`,
  FORM_TIMEOUT,
  async () => {
    const random = seededRandom(SEED);
    const shim = new Shim();
    const fixture = await shim.startServer();
    const call = (name, store) => fixture.client.call(name, { store });
    const loaded = () => ['shared', 'owned'][random(2)];
    /** The shim kills the server at one of the next calls on such a path, and `work` goes on until it has. */
    const killDuring = async (calls, pathPart, work) => {
      shim.arm('SIGKILL', 1 + random(calls), pathPart);
      for (;;) await work();
    };
    await fixture.client.call('Open', { store: 'expiring', states: STATES, options: { manualClock: true } });
    let nowMs = 0;
    /** What the store `restored` may hold. */
    let restored = [undefined];

    const aims = {
      // Verify flushes.
      flush: () => killDuring(30, 'data.mdb', () => call('Verify', loaded())),
      compaction: () =>
        killDuring(25, 'scratch', (store = loaded()) =>
          Promise.all([call('Compact', store), call('Verify', store).then(() => call('Verify', store))]),
        ),
      async cleanup() {
        const puts = Array.from({ length: EXPIRING_KEYS }, (_, key) => ({ ...put(`${key}`, 'v'), ttlMs: 1 }));
        for (let calls = 4; ; calls = 1) {
          shim.disarm();
          await fixture.client.execute('expiring', ...puts, { setClock: { timeMs: ++nowMs } });
          shim.arm('SIGKILL', 1 + random(calls), 'expiring');
          await call('Sweep', 'expiring');
        }
      },
      async restore(commits) {
        const snapshot = await fixture.client.snapshot('owned');
        await fixture.client.restore({ store: 'sample', replace: true }, snapshot);
        const last = await commits.lastTransaction(fixture.client, 'sample');
        restored.push(last);
        await killDuring(30, ['scratch', 'restored'][random(2)], async () => {
          await fixture.client.restore({ store: 'restored', replace: true }, snapshot);
          restored = [last];
        });
      },
      async recovery() {
        await killSoon(fixture, random(40));
        shim.arm('SIGKILL', 1 + random(8), `stores/${loaded()}`);
        await expect(fixture.server.start()).rejects.toThrow('exited with null');
      },
    };

    await runKillLoop(fixture, {
      rounds: ROUNDS,
      valueBytes: 3000,
      async kill(round, commits) {
        const all = Object.values(aims);
        await all[round % all.length](commits).catch(ignoreLostConnection);
        expect([await fixture.server.stop('SIGKILL'), shim.disarm()]).toEqual([null, true]);
      },
      async check(commits) {
        const last = await commits.lastTransaction(fixture.client, 'restored');
        expect(restored).toContain(last);
        restored = [last];
        expect(await call('Verify', 'expiring')).toEqual({ problems: [] });
        expect((await fixture.client.call('Scan', { store: 'expiring', state: 'value' })).entries).toEqual(
          [],
        );
      },
    });
  },
);
