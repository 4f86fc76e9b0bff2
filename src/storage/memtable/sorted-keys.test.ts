import { expect, test } from 'vitest';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { HashedKey } from '../hashed-key.js';
import { KeyTable } from './key-table.js';
import { SortedKeys } from './sorted-keys.js';

const nameOf = (number) => `part-a${String(number).padStart(5, '0')}`;

function subject() {
  const table = new KeyTable();
  const sorted = new SortedKeys(table);
  const live = new Set();
  const put = (name) => {
    const key = HashedKey.of(name);
    sorted.add(table.set(key, key.bytes));
    live.add(name);
  };
  const remove = (name, isForgotten = false) => {
    const offset = table.set(HashedKey.of(name), null);
    if (isForgotten) table.forgetAt(offset);
    live.delete(name);
  };
  const expected = ({ from, to, reverse }) => {
    const names = [...live].filter((name) => name >= from && name < to).sort();
    return reverse ? names.reverse() : names;
  };
  return { sorted, put, remove, expected };
}

test.each([1, 2, 3])('ranges match a sorted set, across puts and runs of removals (seed %i)', (seed) => {
  const below = seededRandom(seed);
  const { sorted, put, remove, expected } = subject();
  for (let round = 0; round < 300; round++) {
    for (let count = below(150); count > 0; count--) put(nameOf(below(3000)));
    for (let count = below(400), next = below(3000); count > 0; count--)
      remove(nameOf(next++), below(2) === 0);
    const first = below(3000);
    const range = { from: nameOf(first), to: nameOf(first + below(1500)), reverse: below(2) === 0 };
    const pairs = [...sorted.read(range)];
    expect(pairs.map(([key]) => key)).toEqual(expected(range));
    expect(pairs.map(([, value]) => value.latin1())).toEqual(expected(range));
  }
});

test.each([false, true])(
  'a read keeps its place while another drops removed keys (reverse: %s)',
  (reverse) => {
    const { sorted, put, remove, expected } = subject();
    for (let number = 0; number < 2000; number++) put(nameOf(number));
    for (let number = 0; number < 2000; number++) if (number % 300 > 4) remove(nameOf(number));
    const range = { from: nameOf(0), to: nameOf(2000), reverse };
    const seen = [];
    for (const [key] of sorted.read(range)) {
      if (seen.push(key) === 7) expect([...sorted.read({ ...range, reverse: !reverse })]).toHaveLength(35);
    }
    expect(seen).toEqual(expected(range));
  },
);
