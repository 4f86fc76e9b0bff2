import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STORE, startCore, stateOf } from '../../../test/model/core.js';
import { LIMITS } from '../../base/limits.js';
import { TABLE_PREFIX_BYTES } from '../../storage/key-value.js';
import { addressOf, cellKey, cellKeyOf, shardOf, timeOf, timerAddressOf, timerKey } from './keys.js';

/** Around the size of a group, and made of the bytes that padding and markers use. */
const bytes = fc
  .array(fc.constantFrom(0, 0, 1, 8, 9, 255), { maxLength: 18, size: 'max' })
  .map((list) => Buffer.from(list));
const address = fc.record({ key: bytes, namespace: bytes }, { noNullPrototype: true });
const order = (a, b) => (a < b ? -1 : Number(a > b));
const RUNS = { seed: 1, numRuns: 300 };

test('a cell key decodes to its address, whatever follows it', () => {
  const property = fc.property(address, bytes, (at, rest) => {
    const cell = cellKey(7, at).text;
    expect(cellKeyOf(cell + rest.toString('latin1'))).toBe(cell);
    expect(addressOf(cell)).toEqual(at);
  });
  fc.assert(property, RUNS);
});

test('within a shard, cell keys sort as their keys do', () => {
  const property = fc.property(bytes, address, address, (shared, ...addresses) => {
    const [a, b] = addresses.map(({ key, namespace }) => ({ key: Buffer.concat([shared, key]), namespace }));
    fc.pre(!a.key.equals(b.key));
    const [x, y] = [a, b].map((at) => cellKey(7, at).text.slice(TABLE_PREFIX_BYTES));
    expect(order(x, y)).toBe(Buffer.compare(a.key, b.key));
  });
  fc.assert(property, RUNS);
});

test('timer keys sort by time, over all times', () => {
  const time = fc.oneof(
    fc.maxSafeInteger(),
    fc.constantFrom(-(2 ** 32), -1, 0, 2 ** 31, 2 ** 32 - 1, 2 ** 32),
  );
  const property = fc.property(time, time, address, (a, b, at) => {
    const [x, y] = [a, b].map((timeMs) => timerKey(at, { timeDomain: 'event', timeMs }).text);
    expect([order(x, y), timeOf(x), timerAddressOf(x)]).toEqual([order(a, b), a, at]);
  });
  fc.assert(property, RUNS);
});

test('keys that differ only at the end spread over all shards', () => {
  const counts = new Array(64).fill(0);
  for (let user = 0; user < 6400; user++) counts[shardOf(Buffer.from(`user-${user}`))]++;
  expect(Math.min(...counts)).toBeGreaterThan(60);
  expect(Math.max(...counts)).toBeLessThan(140);
});

test.each([
  [LIMITS.keyBytes, 0],
  [1593, 7],
  [0, LIMITS.keyBytes],
  [0, 0],
])(
  'the longest keys fit LMDB, tokens and snapshots (key %i, namespace %i)',
  async (keyBytes, namespaceBytes) => {
    const fields = { ttl: { ttlMs: 10 }, notifyOnExpiry: true };
    const core = await startCore([
      stateOf('list', { ...fields, kind: { type: 'list', maxLength: 0 } }),
      stateOf('map', { ...fields, kind: { type: 'map' } }),
    ]);
    const at = { key: '\xff'.repeat(keyBytes), namespace: '\xff'.repeat(namespaceBytes) };
    const mapKey = '\xff'.repeat(LIMITS.keyBytes - keyBytes - namespaceBytes);
    const append = (count) => ({ ...at, type: 'append', state: 'list', values: Array(count).fill('v') });
    const put = { ...at, type: 'put', state: 'map', mapKey, value: 'v' };
    const timer = { ...at, type: 'setTimer', timeDomain: 'processing', timeMs: 0 };
    await core.execute([append(40), { ...at, type: 'clear', state: 'list' }, append(2), put, timer]);
    await expect(core.execute([{ ...put, mapKey: `${mapKey}x` }])).rejects.toMatchObject({
      reason: 'TOO_LARGE',
    });
    await core.restart();

    for (const reverse of [false, true]) {
      const range = { ...at, type: 'range', state: 'list', limit: 1, reverse };
      const [{ nextPageToken: pageToken }] = await core.execute([range]);
      const last = await core.execute([
        { ...range, pageToken },
        { ...range, state: 'map', from: mapKey },
      ]);
      expect(last).toMatchObject(Array(2).fill({ count: 1, nextPageToken: '' }));
    }
    expect(await core.scan('list', at.key, 1)).toMatchObject([at, at]);
    await core.host.cleanup.tick();
    await core.restore(await core.snapshot());
    core.clock.stepTo(core.clock.nowMs() + 10);
    const [{ events }] = await core.execute([{ type: 'pollEvents' }]);
    expect(events).toMatchObject([at, at, { ...at, expiry: { entry: { mapKey } } }, at]);
    await core.execute([{ type: 'ackEvents', tokens: events.map(({ token }) => token) }]);
    expect(await core.execute([{ type: 'pollEvents' }])).toMatchObject([{ events: [] }]);
    expect(await core.host.verify(STORE)).toEqual([]);
  },
);
