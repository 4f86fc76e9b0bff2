import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { KeyedMutex, Semaphore } from './semaphore.js';

test('permits are granted in order of arrival, and releasing one twice admits only one waiter', async () => {
  const semaphore = new Semaphore(2);
  const [releaseFirst, releaseSecond] = [await semaphore.acquire(), await semaphore.acquire()];
  const admitted = [];
  for (const name of 'abc') void semaphore.acquire().then(() => admitted.push(name));
  releaseFirst();
  releaseFirst();
  await setImmediate();
  expect(admitted).toEqual(['a']);
  releaseSecond();
  await setImmediate();
  expect(admitted).toEqual(['a', 'b']);
});

test('a name waits only for itself, and a failure releases its lock', async () => {
  const mutex = new KeyedMutex();
  const done = [];
  const failing = mutex.run('a', () => setImmediate().then(() => Promise.reject(new Error('failed'))));
  void mutex.run('a', () => done.push('a'));
  void mutex.run('b', () => done.push('b'));
  await Promise.all([expect(failing).rejects.toThrow('failed'), mutex.drained()]);
  expect(done).toEqual(['b', 'a']);
});
