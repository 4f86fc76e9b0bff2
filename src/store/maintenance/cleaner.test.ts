import { expect, test, vi } from 'vitest';
import { puts, STORE, startCore, stateOf } from '../../../test/model/core.js';
import { CLEANUP_TICK_MS } from '../../host/schedules/cleanup-schedule.js';
import { Table } from '../../state/encoding/keys.js';
import { dropState, sweepAll } from './admin-tasks.js';
import { SLICE_WORK } from './slices.js';

const ttl = { ttlMs: 1000 };

/** Counts the records of entries, their index and garbage. */
async function recordCount(core) {
  return (await core.records()).filter(([key]) => key.charCodeAt(0) > Table.meta).length;
}

test('expired entries go with no traffic, unless the state says otherwise', async () => {
  const core = await startCore([
    stateOf('s', { ttl }),
    stateOf('kept', { ttl: { ...ttl, disableBackground: true } }),
  ]);
  await core.execute([...puts('s', 3000), ...puts('kept', 1)]);
  core.clock.advance(ttl.ttlMs + CLEANUP_TICK_MS);
  await vi.waitFor(async () => expect(await core.entryCounts()).toEqual({ s: 0, kept: 1 }), 30_000);
  expect(await recordCount(core)).toBe(2);
});

test('a sweep that stops in the middle of a shard goes on from there', async () => {
  const core = await startCore([stateOf('s', { ttl, kind: { type: 'list', maxLength: 0 } })]);
  await core.execute([{ type: 'append', state: 's', values: Array(3 * SLICE_WORK).fill('x'.repeat(3000)) }]);
  core.clock.stepTo(core.clock.nowMs() + ttl.ttlMs);
  expect(await sweepAll(core.store)).toBe(3 * SLICE_WORK);
});

test('a large backlog starves no other state, and no other store', async () => {
  const core = await startCore([stateOf('large', { ttl }), stateOf('small', { ttl })]);
  await core.open([stateOf('small', { ttl })], undefined, 'other');
  const stores = [core.store, core.host.registry.serving('other')];
  await core.execute([...puts('large', 20 * SLICE_WORK), ...puts('small', 10)]);
  await core.execute(puts('small', 10), stores[1]);
  await core.host.cleanup.tick();

  const entriesOf = ({ metadata }, name) => metadata.statistics.get(metadata.states.get(name).id).entries;
  const backlogs = new Map();
  for (const store of stores) {
    store.commitListeners.add(() => {
      if (entriesOf(store, 'small') === 0 && !backlogs.has(store))
        backlogs.set(store, entriesOf(core.store, 'large'));
    });
  }
  core.clock.stepTo(core.clock.nowMs() + ttl.ttlMs);
  await core.host.cleanup.tick();
  for (const store of stores) expect(backlogs.get(store)).toBeGreaterThan(15 * SLICE_WORK);
  expect(await core.entryCounts()).toEqual({ large: 0, small: 0 });
});

test('cleanup keeps up under an owner that never pauses', async () => {
  const perCommit = 4 * SLICE_WORK;
  const core = await startCore([stateOf('s', { ttl: { ttlMs: CLEANUP_TICK_MS } })]);
  const { owner } = await core.claim();
  let mostEntries = 0;
  for (let round = 0; round < 16; round++) {
    // The next transaction begins right behind each commit.
    await core.asOwner(owner, [{ type: 'commit' }, ...puts('s', perCommit, { namespace: `${round}` })]);
    core.clock.advance(CLEANUP_TICK_MS);
    mostEntries = Math.max(mostEntries, (await core.entryCounts()).s);
  }
  expect(mostEntries).toBeLessThanOrEqual(4 * perCommit);
});

test('renewals leave one data record and one index record for each entry', async () => {
  const core = await startCore([stateOf('s', { ttl })]);
  for (let round = 0; round < 20; round++) {
    await core.execute(puts('s', 200, { ttlMs: round % 5 === 4 ? 700 : undefined }));
    core.clock.stepTo(core.clock.nowMs() + 600);
    if (round % 3 === 0) await core.host.cleanup.tick();
    expect(await recordCount(core)).toBe(2 * 200);
    expect(await core.entryCounts()).toEqual({ s: 200 });
  }
});

test.each([
  ['clear', (core) => core.execute([{ type: 'clear', state: 's' }])],
  ['drop', (core) => dropState(core.store, 's')],
])('a huge %s writes little, and is reclaimed later, also after a restart', async (_name, empty) => {
  const core = await startCore([stateOf('s', { kind: { type: 'list', maxLength: 0 }, ttl })]);
  await core.execute([{ type: 'append', state: 's', values: Array(5000).fill('x') }]);
  const writesBefore = core.store.writeCount;
  await empty(core);
  expect(core.store.writeCount - writesBefore).toBeLessThan(250);
  await core.restart();
  expect((await core.records()).length).toBeGreaterThan(10_000);
  expect(await core.host.verify(STORE)).toEqual([]);
  await core.host.cleanup.tick();
  expect(await recordCount(core)).toBe(0);
  expect(await core.host.verify(STORE)).toEqual([]);
});
