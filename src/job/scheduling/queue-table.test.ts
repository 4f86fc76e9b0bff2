import { expect, test } from 'vitest';
import { SEED } from '../../../test/support/form.js';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { sliceOfLatin1 } from '../../base/bytes.js';
import { HashedKey } from '../../storage/key-value.js';
import { BROADCAST_KEY, NO_KEY } from '../plan/task.js';
import { KeyQueue } from './key-queue.js';
import { QueueTable } from './queue-table.js';

test(`finds the same queues as a Map while it grows, also where hashes collide (seed ${SEED})`, () => {
  const random = seededRandom(SEED);
  const table = new QueueTable();
  const model = new Map();
  for (let step = 0; step < 20_000; step++) {
    const number = random(1000);
    const key = new HashedKey(sliceOfLatin1(`key ${number}`), 2 * (number % 200) + 1);
    const queue = table.get(key);
    expect(queue).toBe(model.get(number));
    if (queue) {
      table.delete(queue);
      model.delete(number);
    } else {
      model.set(number, new KeyQueue(key, 1));
      table.add(model.get(number));
    }
  }
  const keysOf = (queues) => [...queues].map(({ key }) => key.text).sort();
  expect(keysOf(table.all())).toEqual(keysOf(model.values()));
});

test('the empty key shares its queue with neither broadcast nor rejected records', () => {
  const table = new QueueTable();
  const queue = new KeyQueue(HashedKey.of(''), 1);
  table.add(queue);
  expect(table.get(BROADCAST_KEY)).toBeUndefined();
  table.delete(new KeyQueue(NO_KEY, 1));
  expect(table.get(HashedKey.of(''))).toBe(queue);
});
