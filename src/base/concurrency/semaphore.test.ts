import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { NamedTurns, Turns } from './semaphore.js';

test('turns come in order of arrival, and ending one twice lets only one in', async () => {
  const turns = new Turns(2);
  const [endFirst, endSecond] = [await turns.take(), await turns.take()];
  const admitted = [];
  for (const name of 'abc') void turns.take().then(() => admitted.push(name));
  endFirst();
  endFirst();
  await nextTurn();
  expect(admitted).toEqual(['a']);
  endSecond();
  await nextTurn();
  expect(admitted).toEqual(['a', 'b']);
});

test('a name waits only for itself, and a failure passes its turn on', async () => {
  const turns = new NamedTurns();
  const done = [];
  const failing = turns.run('a', () => nextTurn().then(() => Promise.reject(new Error('failed'))));
  void turns.run('a', () => done.push('a'));
  void turns.run('b', () => done.push('b'));
  await Promise.all([expect(failing).rejects.toThrow('failed'), turns.drained()]);
  expect(done).toEqual(['b', 'a']);
});
