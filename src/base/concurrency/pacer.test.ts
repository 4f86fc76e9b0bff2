import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Deferred } from './deferred.js';
import { areRequestsComing, giveWay, noteRequest } from './pacer.js';

const { rests } = vi.hoisted(() => ({ rests: [] }));
vi.mock('node:timers/promises', async (original) => ({
  ...(await original()),
  setTimeout: async (delayMs) => {
    rests.push(delayMs);
    nowMs += delayMs;
  },
}));

let nowMs = 0;
beforeEach(() => {
  nowMs += 1000;
  rests.length = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => nowMs);
});
afterEach(() => vi.restoreAllMocks());

test('a job rests only while requests come', async () => {
  await giveWay();
  expect(rests).toEqual([]);
  noteRequest();
  await giveWay();
  expect(rests).toEqual([3]);
});

test.each(['resolve', 'reject'])('a slow sync that ends by %s does not pass for quiet', async (end) => {
  const sync = new Deferred();
  noteRequest(sync.promise);
  nowMs += 500;
  expect(areRequestsComing()).toBe(true);
  sync[end]();
  await setImmediate();
  expect(areRequestsComing()).toBe(true);
  nowMs += 20;
  expect(areRequestsComing()).toBe(false);
});

test('a job waits for the oldest late answer, and for no later one', async () => {
  const [first, second] = [new Deferred(), new Deferred()];
  noteRequest(first.promise);
  noteRequest(second.promise);
  const goOn = vi.fn();
  const waited = giveWay().then(goOn);
  await setImmediate();
  expect(goOn).not.toHaveBeenCalled();
  first.resolve();
  await waited;
  expect(rests).toEqual([3, 3]);
  second.resolve();
});
