import { expect, test } from 'vitest';
import { START_MS, startCore, stateOf } from '../../test/model/core.js';

const timer = (key, timeMs = START_MS) => ({ type: 'setTimer', key, timeDomain: 'processing', timeMs });

async function watched(states = []) {
  const core = await startCore(states);
  let notices = 0;
  core.host.cleanup.watchOf(core.store).add(() => notices++);
  /** Returns how many notices came since the last call. */
  const newNotices = async () => {
    await core.host.cleanup.tick();
    await core.store.answer(undefined).whenDurable();
    const count = notices;
    notices = 0;
    return count;
  };
  const poll = async (limit = 0) =>
    (await core.execute([{ type: 'pollEvents', limit }]))[0].events.map(({ token }) => token);
  return { core, newNotices, poll };
}

test('a timer that falls due with no commit causes one notice', async () => {
  const { core, newNotices } = await watched();
  await core.execute([timer('a', START_MS + 10)]);
  core.clock.advance(9);
  expect(await newNotices()).toBe(0);
  core.clock.advance(1);
  expect(await newNotices()).toBe(1);
  await core.execute([timer('b')]);
  expect(await newNotices()).toBe(0);
});

test('an acknowledgement causes another notice only if it leaves something', async () => {
  const { core, newNotices, poll } = await watched();
  await core.execute([timer('a'), timer('b')]);
  expect(await newNotices()).toBe(1);
  await core.execute([{ type: 'ackEvents', tokens: await poll(1) }]);
  expect(await newNotices()).toBe(1);
  await core.execute([{ type: 'ackEvents', tokens: await poll(1) }]);
  expect(await newNotices()).toBe(0);
});

test.each([
  ['sets it again before acknowledging', (tokens) => [timer('a'), { type: 'ackEvents', tokens }]],
  ['deletes it and sets another', () => [{ ...timer('a'), type: 'deleteTimer' }, timer('b')]],
])('a handler of a timer that %s is told of the new one', async (_name, handle) => {
  const { core, newNotices, poll } = await watched();
  await core.execute([timer('a')]);
  expect(await newNotices()).toBe(1);
  await core.execute(handle(await poll()));
  expect(await newNotices()).toBe(1);
});

test('an expiry causes a notice even with background cleanup off', async () => {
  const ttl = { ttlMs: 10, disableBackground: true };
  const { core, newNotices } = await watched([stateOf('s', { ttl, notifyOnExpiry: true })]);
  await core.execute([{ type: 'put', state: 's', value: 'a' }]);
  core.clock.advance(9);
  expect(await newNotices()).toBe(0);
  core.clock.advance(1);
  expect(await newNotices()).toBe(1);
});

test("an owner's watermark causes a notice at its commit", async () => {
  const { core, newNotices } = await watched();
  const { owner } = await core.claim();
  await core.asOwner(owner, [
    { ...timer('a', 5), timeDomain: 'event' },
    { type: 'advanceWatermark', input: '', progress: 5 },
  ]);
  expect(await newNotices()).toBe(0);
  await core.asOwner(owner, [{ type: 'commit' }]);
  expect(await newNotices()).toBe(1);
});
