import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { STORE, startCore } from '../../../test/model/core.js';
import { MIB, PAGE } from '../../base/limits.js';

const TIMERS = 1_000_000;
const BATCH = 5000;

function liveBytes(): number {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

test('a million timers that fall due together are served once each, in order, in bounded memory', async () => {
  const core = await startCore([], 16 * MIB);
  const bytesAtStart = liveBytes();
  for (let first = 0; first < TIMERS; first += BATCH) {
    const timerAt = (_, at) => ({
      type: 'setTimer',
      key: `${first + at}`,
      timeDomain: 'event',
      timeMs: (first + at) % 1000,
    });
    await core.execute(Array.from({ length: BATCH }, timerAt));
  }
  const { owner } = await core.claim();
  await core.asOwner(owner, [{ type: 'advanceWatermark', input: '', progress: 1000 }]);

  const timesServed = new Uint8Array(TIMERS);
  let lastMs = 0;
  let mostBytes = 0;
  for (let pages = 0, isDone = false; !isDone; pages++) {
    const [{ events, more }] = await core.asOwner(owner, [{ type: 'pollEvents' }]);
    expect(events.length).toBeLessThanOrEqual(PAGE.entries);
    for (const { key, timer } of events) {
      if (timer.timeMs < lastMs) expect.fail(`Timer ${key} is out of order`);
      lastMs = timer.timeMs;
      timesServed[Number(key)]++;
    }
    if (pages % 20 === 0) mostBytes = Math.max(mostBytes, liveBytes() - bytesAtStart);
    await core.asOwner(owner, [
      { type: 'ackEvents', tokens: events.map(({ token }) => token) },
      { type: 'commit' },
    ]);
    isDone = !more;
  }
  expect(timesServed.every((times) => times === 1)).toBe(true);
  // The events alone would take several hundred MiB.
  expect(mostBytes).toBeLessThan(64 * MIB);
  expect(await core.host.verify(STORE)).toEqual([]);
});
