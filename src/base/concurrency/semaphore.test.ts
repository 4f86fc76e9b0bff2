import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { KeyedMutex, Semaphore } from './semaphore.js';

test('turns come in order of arrival, and ending one twice lets only one in', async () => {
  const mutex = new Semaphore(2);
  const [endFirst, endSecond] = [await mutex.acquire(), await mutex.acquire()];
  const admitted = [];
  for (const name of 'abc') void mutex.acquire().then(() => admitted.push(name));
  endFirst();
  endFirst();
  await nextTurn();
  expect(admitted).toEqual(['a']);
  endSecond();
  await nextTurn();
  expect(admitted).toEqual(['a', 'b']);
});

test('a name waits only for itself, and a failure passes its turn on', async () => {
  const mutex = new KeyedMutex();
  const done = [];
  const failing = mutex.run('a', () => nextTurn().then(() => Promise.reject(new Error('failed'))));
  void mutex.run('a', () => done.push('a'));
  void mutex.run('b', () => done.push('b'));
  await Promise.all([expect(failing).rejects.toThrow('failed'), mutex.drained()]);
  expect(done).toEqual(['b', 'a']);
});
