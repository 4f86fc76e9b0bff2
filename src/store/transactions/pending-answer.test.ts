import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Deferred } from '../../base/concurrency/deferred.js';
import { PendingAnswer } from './pending-answer.js';

test.each([
  ['a value', { value: 1 }, 2],
  ['an error', { error: 'refused' }, 'refused'],
])('%s comes out only after the fsync', async (_what, outcome, expected) => {
  const sync = new Deferred();
  const heard = vi.fn();
  const answer = new PendingAnswer(outcome, sync.promise).map((value) => value + 1);
  const waiting = answer.whenDurable().then(heard, heard);
  await setImmediate();
  expect(heard).not.toHaveBeenCalled();
  sync.resolve();
  await waiting;
  expect(heard).toHaveBeenCalledWith(expected);
});

test('a failed fsync takes the place of the answer', async () => {
  await expect(new PendingAnswer({ value: 1 }, Promise.reject('lost')).whenDurable()).rejects.toBe('lost');
});
