import { setImmediate } from 'node:timers/promises';
import { beforeEach, expect, test, vi } from 'vitest';
import { Deferred } from './deferred.js';
import { Pacer } from './pacer.js';

let nowMs: number;
let rests: number[];
let pacer: Pacer;

beforeEach(() => {
  [nowMs, rests] = [0, []];
  pacer = new Pacer({
    monotonicMs: () => nowMs,
    after(delayMs, callback) {
      rests.push(delayMs);
      nowMs += delayMs;
      callback();
    },
  });
});

test('a job rests only while requests come', async () => {
  await pacer.giveWay();
  expect(rests).toEqual([]);
  pacer.noteRequest();
  await pacer.giveWay();
  expect(rests).toEqual([3]);
});

test.each(['resolve', 'reject'])('a slow sync that ends by %s does not count as idle time', async (end) => {
  const sync = new Deferred();
  pacer.noteRequest(sync.promise);
  nowMs += 500;
  expect(pacer.areRequestsComing).toBe(true);
  sync[end]();
  await setImmediate();
  expect(pacer.areRequestsComing).toBe(true);
  nowMs += 20;
  expect(pacer.areRequestsComing).toBe(false);
});

test('a job waits for the oldest late answer, and for no later one', async () => {
  const [first, second] = [new Deferred(), new Deferred()];
  pacer.noteRequest(first.promise);
  pacer.noteRequest(second.promise);
  const goOn = vi.fn();
  const waited = pacer.giveWay().then(goOn);
  await setImmediate();
  expect(goOn).not.toHaveBeenCalled();
  first.resolve();
  await waited;
  expect(rests).toEqual([3, 3]);
  second.resolve();
});

test('a timed job gives way once its slice is used up, and does not count the rest as its own time', async () => {
  const job = pacer.startTimedJob();
  pacer.noteRequest();
  for (let step = 0; step < 5; step++) {
    nowMs++;
    await job.giveWay();
  }
  expect([rests, job.busyMs]).toEqual([[3], 5]);
});
