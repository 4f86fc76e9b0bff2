import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMIT } from '../server/fixture.js';
import { byForm, FORM_TIMEOUT, SEED } from '../support/form.js';
import { seededRandom } from '../support/seeded-random.js';
import { testDirectory } from '../support/storage.js';
import { Aftermath } from './aftermath.js';
import { ignoreLostConnection } from './kill-loop.js';
import { NUMBERED_STATES, NumberedCommits } from './numbered-commits.js';
import { readTrace } from './power-cut.js';
import { Shim } from './shim.js';

const ROUNDS = byForm(1, 10);
const STORES = ['piped', 'owned', 'restored'];

const commits = new NumberedCommits(700);

/** What a store held after one request: the number of its last commit, or undefined for no store. */
interface Version {
  last: number | undefined;
  sentAt: number;
  answeredAt: number;
}

/** Takes three stores through all that changes files, and notes each version with its times in the trace. */
async function live(shim: Shim): Promise<Record<string, Version[]>> {
  const random = seededRandom(SEED);
  const fixture = await shim.startServer({ isTraced: true });
  const history = Object.fromEntries(
    STORES.map((store) => [store, [{ last: undefined, sentAt: -1, answeredAt: -1 }]]),
  );
  const lastOf = (store) => history[store].at(-1).last;
  const change = async (store, last, request) => {
    const version = { last, sentAt: statSync(shim.trace).size, answeredAt: Infinity };
    history[store].push(version);
    await request();
    version.answeredAt = statSync(shim.trace).size;
  };
  const commit = (store, send) => change(store, lastOf(store) + 1, () => send(lastOf(store)));
  const call = (name, store) => fixture.client.call(name, { store, states: NUMBERED_STATES });

  for (const store of ['piped', 'owned']) await change(store, 0, () => call('Open', store));
  for (let round = 0; round < ROUNDS; round++) {
    const owner = await fixture.client.own({ claim: { store: 'owned' } });
    const pipeline = fixture.client.stream('Pipeline');
    const write = async () => {
      await commit('owned', (number) => owner.run(...commits.transaction(number), COMMIT));
      await commit('piped', (number) =>
        pipeline.send({ store: 'piped', operations: [commits.put(number)] }).take(1),
      );
    };
    await write();
    await Promise.all([call('Verify', 'piped'), write()]);
    await Promise.all([call('Compact', 'owned'), write()]);
    // The second replaces the first.
    for (let count = 0; count < 2; count++) {
      await write();
      const snapshot = await fixture.client.snapshot('owned');
      await change('restored', lastOf('owned'), () =>
        fixture.client.restore({ store: 'restored', replace: true }, snapshot),
      );
    }
    await change('restored', undefined, () => call('DropStore', 'restored'));
    await write();

    // What a killed server left unsynced is still at risk while its successor recovers.
    shim.arm('SIGKILL', 1 + random(20), 'data.mdb');
    await (async () => {
      for (;;) await call('Compact', 'piped');
    })().catch(ignoreLostConnection);
    await fixture.server.stop('SIGKILL');
    await fixture.resume();
  }
  await fixture.server.stop();
  return history;
}

function filesOf(directory: string) {
  // LMDB changes its lock file through a map, and sets it up anew at each start.
  const names = readdirSync(directory, { recursive: true }).filter((name) => !name.endsWith('lock.mdb'));
  const contentOf = (path) => statSync(path).isFile() && readFileSync(path).toString('base64');
  return Object.fromEntries(names.map((name) => [name, contentOf(join(directory, name))]));
}

test(
  `a power cut at any moment keeps every acknowledged change, and no half of one (seed ${SEED})`,
  FORM_TIMEOUT,
  async () => {
    const random = seededRandom(SEED);
    const shim = new Shim();
    const history = await live(shim);
    const calls = readTrace(shim.trace);
    // The answer left no later than the last thing that the server had sent when the answer arrived.
    for (const version of Object.values(history).flat()) {
      version.answeredAt =
        calls.findLast(({ kind, at }) => kind === 'sent' && at < version.answeredAt)?.at ?? -1;
    }
    const answers = new Set(
      Object.values(history).flatMap((versions) => versions.map(({ answeredAt }) => answeredAt)),
    );

    const aftermath = await Aftermath.of(shim);
    let cuts = 0;
    for (const [index, call] of calls.entries()) {
      aftermath.disk.apply(call);
      // The most is at risk just before a sync ends, and the most is owed just after an answer.
      const isAnswer = answers.has(call.at);
      if (!isAnswer && !['synced', 'wroteDurably'].includes(calls[index + 1]?.kind)) continue;
      for (const eighths of isAnswer ? [0] : byForm([[0, 4, 7][cuts % 3]], [0, 1, 4, 7, 8])) {
        const client = await aftermath.boot(() => random(8) < eighths);
        const { stores } = await client.call('ListStores');
        for (const store of STORES) {
          const versions = history[store].filter(({ sentAt }) => sentAt <= call.at);
          const allowed = versions.slice(versions.findLastIndex(({ answeredAt }) => answeredAt <= call.at));
          const read = store === 'piped' && stores.includes(store) ? 'lastPut' : 'lastTransaction';
          const found = await commits[read](client, store);
          expect(
            allowed.map(({ last }) => last),
            `${store} after call ${index}, with ${eighths}/8 kept`,
          ).toContain(found);
        }
        cuts++;
      }
    }
    expect(cuts).toBeGreaterThan(80 * ROUNDS);

    // The shim has missed nothing.
    const replayed = join(testDirectory(), 'data');
    aftermath.disk.cutPower(replayed, () => true);
    expect(filesOf(replayed)).toEqual(filesOf(join(shim.root, 'data')));
  },
);
