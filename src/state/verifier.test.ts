import { afterAll, beforeAll, expect, test } from 'vitest';
import { Core, STORE, stateOf } from '../../test/model/core.js';
import { Slice } from '../base/slices/slice.js';
import { HashedKey } from '../storage/key-value.js';
import { WriteBatch } from '../storage/memtable/write-batch.js';
import { Table } from './encoding/keys.js';
import { decodeCollectionHeader, decodeEntry, putCollectionHeader, putEntry } from './encoding/records.js';
import { indexKeyOf } from './ttl/expiry-index.js';

let core: Core;
/** The sound store's records, by what they are. */
let records: Record<string, [string, Buffer]>;

beforeAll(async () => {
  core = await Core.start();
  await core.open([
    stateOf('sum', {
      kind: { type: 'reducing', reducer: 'sum', numberType: 'int64' },
      ttl: { ttlMs: 60_000 },
    }),
    stateOf('list', { kind: { type: 'list', maxLength: 0 }, notifyOnExpiry: true }),
  ]);
  const append = { type: 'append', state: 'list' };
  await core.execute([
    { type: 'add', state: 'sum', term: 1n },
    { ...append, values: Array(40).fill('cleared') },
    { type: 'clear', state: 'list' },
    { ...append, values: ['a', 'b'] },
    { ...append, values: ['expired'], ttlMs: 1 },
    { type: 'setTimer', timeDomain: 'event', timeMs: 1 },
    { type: 'setPosition', source: 'log', offset: 1n },
  ]);
  core.clock.advance(1);
  await core.execute([{ type: 'pollEvents' }]);
  const all = await core.records();
  const inTable = (table) => all.filter(([key]) => key.charCodeAt(0) === table);
  const data = inTable(Table.data);
  const [[timer], [expiry], [garbage]] = [Table.timers, Table.expiries, Table.garbage].map(inTable);
  const position = all.find(([key]) => key.includes('position/'));
  records = { sum: data[0], header: data[1], element: data.at(-1), timer, expiry, garbage, position };
});
afterAll(() => core.dispose());

function written(put) {
  const batch = WriteBatch.of([]);
  put(batch);
  return [...batch.writes()][0];
}

const without = (name) => () => [records[name][0], null];
const changedSum = (change) => () => {
  const entry = { ...decodeEntry(Slice.of(records.sum[1])), ...change };
  return written((batch) =>
    putEntry(
      batch,
      HashedKey.of(records.sum[0]),
      entry,
      entry.indexedAtMs,
      Slice.of(change.payload ?? entry.payload),
    ),
  );
};
const changedHeader = (change) => () =>
  written((batch) =>
    putCollectionHeader(batch, HashedKey.of(records.header[0]), {
      ...decodeCollectionHeader(Slice.of(records.header[1])),
      ...change,
    }),
  );
const movedSum = (at, code) => () => {
  const [key, record] = records.sum;
  return [key.slice(0, at) + String.fromCharCode(code ?? key.charCodeAt(at) ^ 1) + key.slice(at + 1), record];
};

test.each([
  ['indexes no entry', without('sum')],
  ['count of entries of state list', without('element')],
  ['would never be reclaimed', without('header')],
  ['would never be reclaimed', without('garbage')],
  ['count of timers', without('timer')],
  ['count of queuedExpiries', without('expiry')],
  ['count of positions', without('position')],
  [
    'missing from the expiry index',
    () => [indexKeyOf(HashedKey.of(records.sum[0]), decodeEntry(Slice.of(records.sum[1]))), null],
  ],
  ['filed after its deadline', changedSum({ timestampMs: 0 })],
  ['payload of another kind', changedSum({ payload: Buffer.from('abc') })],
  ['too short', () => [records.sum[0], Buffer.from('abc')]],
  ['miscounts its collection', changedHeader({ count: 9 })],
  ['outside its list', changedHeader({ appended: 1 })],
  ['wrong shard', movedSum(5)],
  ['would never be reclaimed', movedSum(4, 99)],
  ['in no table', movedSum(0, 77)],
  ['too short', () => [records.expiry[0], records.expiry[1].subarray(0, 20)]],
  ['too short', () => [records.timer[0], Buffer.alloc(0)]],
])('Verify reports planted damage: %s', async (problem, damage) => {
  const { engine } = core.store;
  const [key, record] = damage();
  const sound = engine.get(key);
  const undo = [key, sound ?? null];
  engine.commit(WriteBatch.of([[key, record]]));
  const problems = await core.host.verify(STORE);
  engine.commit(WriteBatch.of([undo]));
  expect(problems.join('\n')).toContain(problem);
  expect(await core.host.verify(STORE)).toEqual([]);
});
