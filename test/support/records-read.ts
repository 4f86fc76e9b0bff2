import { vi } from 'vitest';
import { Engine } from '../../src/storage/engine.js';

/** Counts the records that `run` reads from the committed data. */
export async function recordsRead(run) {
  let count = 0;
  const { find, range } = Engine.prototype;
  const spies = [
    vi.spyOn(Engine.prototype, 'find').mockImplementation(function (key) {
      count++;
      return find.call(this, key);
    }),
    vi.spyOn(Engine.prototype, 'range').mockImplementation(function* (keys) {
      count++;
      for (const pair of range.call(this, keys)) if (++count) yield pair;
    }),
  ];
  await run().finally(() => spies.map((spy) => spy.mockRestore()));
  return count;
}
