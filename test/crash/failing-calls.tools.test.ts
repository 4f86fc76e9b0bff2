import { expect, test } from 'vitest';
import { byForm, FORM_TIMEOUT } from '../support/form.js';
import { Aftermath } from './aftermath.js';
import { NUMBERED_STATES, NumberedCommits } from './numbered-commits.js';
import { readTrace } from './power-cut.js';
import { Shim } from './shim.js';

const commits = new NumberedCommits(700);
const REFUSAL = { reason: expect.stringMatching(/^(STORAGE_FAILED|DISK_FULL)$/) };
const store = 'orders';

test.each(byForm(['EIO'], ['EIO', 'ENOSPC']))(
  'when the Nth write, sync, rename or removal fails with %s, for every N, nothing is lost or half applied',
  FORM_TIMEOUT,
  async (fault) => {
    const shim = new Shim();
    const { client, server } = await shim.startServer({ isTraced: true });
    const aftermath = await Aftermath.of(shim);
    const call = (name) =>
      client.call(name, { store, states: NUMBERED_STATES, options: { manualClock: true } });
    const commit = (number) => client.execute(store, ...commits.transaction(number));
    await call('Open');
    await commit(1);
    const snapshot = await client.snapshot(store);
    await call('DropStore');
    /** Each request, and the last commit in the store once it is done. */
    const run = [
      [() => call('Open'), 0],
      [() => commit(1), 1],
      [() => call('Verify'), 1],
      [() => commit(2), 2],
      [() => call('Compact'), 2],
      [() => client.restore({ store, replace: true }, snapshot), 1],
      [() => call('DropStore'), undefined],
    ];

    let replayed = 0;
    let nth = 1;
    for (; ; nth++) {
      let allowed = [undefined];
      shim.arm(fault, nth);
      try {
        for (const [request, last] of run) {
          allowed.push(last);
          await request();
          allowed = [last];
        }
      } catch (error) {
        expect(error, `call ${nth}: ${error.message} ${server.errorOutput}`).toMatchObject(REFUSAL);
      }
      if (!shim.disarm()) break;

      // The store comes back by itself.
      await expect
        .poll(
          () =>
            client.execute(store).then(
              () => 'served',
              ({ reason }) => reason,
            ),
          { timeout: 30_000, interval: 10 },
        )
        .toBeOneOf(['served', 'STORE_NOT_FOUND']);
      const last = await commits.lastTransaction(client, store);
      expect(allowed, `call ${nth}`).toContain(last);
      if (last === undefined) continue;

      // What it then acknowledges must not rest on anything that the failure left unsynced.
      await commit(last + 1);
      for (const calls = readTrace(shim.trace); replayed < calls.length; replayed++)
        aftermath.disk.apply(calls[replayed]);
      expect(await commits.lastTransaction(await aftermath.boot(() => false), store), `call ${nth}`).toBe(
        last + 1,
      );
      await call('DropStore');
    }
    expect(nth).toBeGreaterThan(80);
  },
);
