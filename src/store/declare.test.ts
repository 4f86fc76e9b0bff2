// Tests descriptor changes that take many slices, and what can happen between two slices.
import { expect, test } from 'vitest';
import { puts, STORE, startCore, stateOf } from '../../test/model/core.js';
import { shuttingDown } from '../base/errors.js';
import { SLICE_WORK } from './maintenance/slices.js';

const list = (maxLength) => stateOf('s', { kind: { type: 'list', maxLength } });
const values = Array.from({ length: 4 * SLICE_WORK }, (_, at) => `${at}`);

/** Resolves just after the store's next commit. */
const nextCommit = (store) => new Promise((resolve) => store.commitListeners.add(resolve));

test.each(['restart', 'restore'])('what a lower cap cuts off stays gone after a %s half-way', async (how) => {
  const core = await startCore([list(0)]);
  const contents = async () => (await core.scan('s')).map(({ entry }) => entry.content);
  await core.execute([{ type: 'append', state: 's', values }]);
  const lowering = core.open([list(2)]).catch((error) => error);
  await nextCommit(core.store);
  expect(core.store.metadata.states.get('s').isBeingTrimmed).toBe(true);

  if (how === 'restore') await core.restore(await core.snapshot());
  else {
    await core.store.close(shuttingDown());
    await core.restart();
  }
  await lowering;
  expect(await contents()).toEqual(values.slice(-2));
  await core.open([list(0)]);
  expect(await contents()).toEqual(values.slice(-2));
  expect(await core.host.verify(STORE)).toEqual([]);
});

test('what expires while a TTL is being lengthened does not come back', async () => {
  const withTtl = (ttlMs) => stateOf('s', { ttl: { ttlMs, disableBackground: true } });
  const core = await startCore([withTtl(10)]);
  const pass = (byMs) => core.clock.stepTo(core.clock.nowMs() + byMs);
  await core.execute(puts('s', 4 * SLICE_WORK));
  pass(1);
  await core.execute(puts('s', 100, { namespace: 'later' }));
  pass(9);
  const lengthening = core.open([withTtl(1000)]);
  await nextCommit(core.store);
  pass(1);
  await lengthening;
  expect(await core.scan('s')).toEqual([]);
});
