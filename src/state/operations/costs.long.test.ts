// Operations whose cost must follow their own work, and not the size of the store. Work is counted, not timed.
import { expect, test, vi } from 'vitest';
import { puts, STORE, startCore, stateOf } from '../../../test/model/core.js';
import { recordsRead } from '../../../test/support/records-read.js';
import { MIB } from '../../base/limits.js';
import { Table } from '../encoding/keys.js';

const list = { type: 'list', maxLength: 0 };
const ttl = { ttlMs: 1000, disableBackground: true };
const appends = (count, fields = {}) =>
  Array.from({ length: count / 1000 }, () => ({
    type: 'append',
    state: 's',
    values: Array(1000).fill('x'),
    ...fields,
  }));

test('a count reads only the elements that have expired, also after a restart', async () => {
  const core = await startCore([stateOf('s', { kind: list, ttl })]);
  await core.execute([{ type: 'append', state: 's', values: ['a', 'b'], ttlMs: 1 }, ...appends(20_000)]);
  await core.restart();
  for (const count of [20_002, 20_000]) {
    const counting = async () =>
      expect(await core.execute([{ type: 'range', state: 's', countOnly: true }])).toMatchObject([
        { count, nextPageToken: '' },
      ]);
    expect(await recordsRead(counting)).toBeLessThan(20);
    core.clock.advance(1);
  }
});

test("an erase reads neither other keys' queued expiries nor empty states", async () => {
  const empty = Array.from({ length: 200 }, (_, index) => stateOf(`empty${index}`));
  const core = await startCore([stateOf('s', { ttl, notifyOnExpiry: true }), ...empty]);
  await core.execute(puts('s', 3000));
  core.clock.advance(ttl.ttlMs);
  await core.execute([{ type: 'pollEvents' }]);
  expect(await recordsRead(() => core.execute([{ type: 'eraseKey', key: '7' }]))).toBeLessThan(10);
  const [{ events }] = await core.execute([{ type: 'pollEvents' }]);
  expect([events.length, events.some(({ key }) => key === '7')]).toEqual([2999, false]);
  expect(await core.host.verify(STORE)).toEqual([]);
});

const RUNNERS = {
  Execute: (core, ops) => core.execute(ops),
  Pipeline: (core, ops) => core.pipeline([{ type: 'setTimer', timeDomain: 'event', timeMs: 1 }, ...ops]),
  Own: async (core, ops) => core.asOwner((await core.claim()).owner, [...ops, { type: 'commit' }]),
};

test.each(Object.keys(RUNNERS))(
  '%s replaces a long expired list in small commits, and loses no event',
  async (name) => {
    const core = await startCore([stateOf('s', { kind: list, ttl, notifyOnExpiry: true })]);
    await core.execute([...appends(10_000), ...appends(1000, { ttlMs: 5000 })]);
    core.clock.advance(ttl.ttlMs);
    let largestBytes = 0;
    core.store.commitListeners.add(({ kv }) => {
      largestBytes = Math.max(largestBytes, kv.sizeBytes);
    });
    const answers = await RUNNERS[name](core, [
      { type: 'replace', state: 's', values: ['new'] },
      { type: 'range', state: 's' },
    ]);
    expect(answers.find(({ type }) => type === 'page').entries).toMatchObject([{ content: 'new' }]);
    expect(core.store.metadata.statistics.get(1)).toMatchObject({ entries: 1, queuedExpiries: 10_000 });
    expect(largestBytes).toBeLessThan(MIB);
    expect(await core.host.verify(STORE)).toEqual([]);
  },
);

test('a long clear commits none of what came before it in a transaction that fails', async () => {
  const core = await startCore([stateOf('s', { kind: list, ttl, notifyOnExpiry: true }), stateOf('v')]);
  await core.execute(appends(6000));
  core.clock.advance(ttl.ttlMs);
  const failing = [
    ...puts('v', 1),
    { type: 'clear', state: 's' },
    { type: 'expect', state: 'v', key: '0', value: 'other' },
  ];
  await expect(core.execute(failing)).rejects.toMatchObject({ reason: 'EXPECTATION_FAILED' });
  expect(await core.entryCounts()).toEqual({ s: 6000, v: 0 });
});

test('entries with no TTL have no index record until their state gets a TTL', async () => {
  const core = await startCore([stateOf('s')]);
  const indexRecords = async () =>
    (await core.records()).filter(([key]) => key.charCodeAt(0) === Table.index).length;
  await core.execute(puts('s', 1000));
  expect(await indexRecords()).toBe(0);
  await core.open([stateOf('s', { ttl: { ttlMs: 1000 } })]);
  expect([await indexRecords(), await core.host.verify(STORE)]).toEqual([1000, []]);
  core.clock.advance(1000);
  await core.host.cleanup.tick();
  expect(await core.entryCounts()).toEqual({ s: 0 });
});

test('one put of 18 bytes is one commit, and under 200 bytes of journal', async () => {
  const core = await startCore([stateOf('s', { ttl })]);
  await core.execute(puts('s', 20_000));
  core.clock.advance(1);
  const commit = vi.spyOn(core.store.engine, 'commit');
  const bytesBefore = await core.store.engine.diskBytes();
  await core.execute([{ type: 'put', state: 's', key: 'user-123456', value: 'x'.repeat(18) }]);
  expect(commit).toHaveBeenCalledOnce();
  expect((await core.store.engine.diskBytes()) - bytesBefore).toBeLessThan(200);
});
