import { expect, test } from 'vitest';
import { START_MS, startCore, stateOf } from '../../test/model/core.js';

const YEAR_MS = 365 * 86_400_000;
const state = stateOf('s', { ttl: { ttlMs: 10, disableBackground: true } });
const put = (key) => ({ type: 'put', state: 's', key, value: 'v' });
const entryAt = async (core, key) =>
  (await core.execute([{ type: 'get', state: 's', key, peek: true }]))[0].entry;

test.each([
  [600_000, false, START_MS + 10],
  [600_000, true, START_MS + 10],
  [600_001, false, START_MS + 10 - 600_001],
  [600_001, true, START_MS + 10 - 600_001],
])(
  'a step back of %i ms (restart: %s) revives nothing that a peek found expired',
  async (stepMs, restarts, clockMs) => {
    const core = await startCore([state]);
    await core.execute([put('old')]);
    core.clock.stepTo(START_MS + 10);
    expect(await entryAt(core, 'old')).toBeUndefined();
    core.clock.stepTo(START_MS + 10 - stepMs);
    if (restarts) await core.restart();
    expect(await entryAt(core, 'old')).toBeUndefined();
    await core.execute([put('new')]);
    expect(await entryAt(core, 'old')).toBeUndefined();
    expect((await entryAt(core, 'new')).timestampMs).toBe(clockMs);
  },
);

test('an idle store follows a corrected jump by itself', async () => {
  const core = await startCore([state]);
  core.clock.stepTo(START_MS + YEAR_MS);
  await core.execute([put('a')]);
  core.clock.stepTo(START_MS);
  await core.host.cleanup.tick();
  expect(core.store.clock.read()).toBe(START_MS);
});

test('an entry written during a wrong jump expires on time once it is renewed', async () => {
  const core = await startCore([state]);
  core.clock.stepTo(START_MS + YEAR_MS);
  await core.execute([put('a')]);
  core.clock.stepTo(START_MS);
  await core.execute([put('a')]);
  core.clock.stepTo(START_MS + 10);
  expect(await entryAt(core, 'a')).toBeUndefined();
});

test('a decayed sum written during a wrong jump goes on counting and decaying', async () => {
  const core = await startCore([stateOf('s', { kind: { type: 'decay', halfLifeMs: 10 } })]);
  const add = { type: 'add', state: 's', key: 'a', term: 4 };
  core.clock.stepTo(START_MS + YEAR_MS);
  await core.execute([add]);
  core.clock.stepTo(START_MS);
  await core.execute([add]);
  core.clock.stepTo(START_MS + 20);
  expect((await entryAt(core, 'a')).content).toBe(2);
});
