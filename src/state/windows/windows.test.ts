// What only many panes under one key can show. The rules themselves are in test/scenarios. Work is counted, not timed.
import { expect, test } from 'vitest';
import { STORE, startCore, stateOf } from '../../../test/model/core.js';
import { recordsRead } from '../../../test/support/records-read.js';

const SUM = { type: 'reducing', reducer: 'sum', numberType: 'int64' };
const windowed = (type, sizeMs, slideMs = 0, allowedLatenessMs = 0) =>
  stateOf('s', {
    kind: SUM,
    timeDomain: 'event',
    window: { type, sizeMs, slideMs, offsetMs: 0, allowedLatenessMs },
  });
const add = (eventTimeMs) => ({ type: 'add', state: 's', key: 'k', term: 1n, eventTimeMs });
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

test('a write to a hopping window reads as little, however many windows overlap', async () => {
  const reads = [];
  for (const overlap of [20, 2000]) {
    const core = await startCore([windowed('hopping', overlap, 1)]);
    await core.execute(upTo(overlap).map(add));
    reads.push(await recordsRead(() => core.execute([add(1), add(overlap - 1), add(overlap)])));
  }
  expect(reads[1]).toBe(reads[0]);
});

test('a rolling count reads its older steps once for each step, and again after a write to one', async () => {
  const core = await startCore([windowed('rolling', 1680, 10)]);
  await core.execute(upTo(2000).map(add));
  const count = async () =>
    expect(await core.execute([add(1999)])).toMatchObject([{ entry: { content: 1681n } }]);
  expect(await recordsRead(count)).toBeLessThan(5);
  const [, after] = await core.execute([add(500), add(1999)]);
  expect(after).toMatchObject({ entry: { content: 1683n } });
});

test('a late write first closes all that is due, however much that is', async () => {
  const core = await startCore([windowed('tumbling', 1, 0, 10_000)]);
  await core.execute(upTo(3000).map(add));
  const { owner } = await core.claim();
  await core.asOwner(owner, [{ type: 'advanceWatermark', input: '', progress: 2999 }, add(2999)]);
  const [{ events }] = await core.asOwner(owner, [{ type: 'pollEvents' }, { type: 'commit' }]);
  expect(events.map(({ window }) => [window.startMs, window.entries[0].content, window.isLate])).toEqual([
    ...upTo(3000).map((startMs) => [startMs, 1n, false]),
    [2999, 2n, true],
  ]);
  expect(await core.host.verify(STORE)).toEqual([]);
});
