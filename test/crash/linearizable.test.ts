import { expect, test } from 'vitest';
import { isLinearizable } from './linearizable.js';

test.each([
  [
    'overlapping accesses in either order',
    true,
    [{ wrote: '1' }, 1, 4],
    [{ read: null }, 2, 3],
    [{ read: '1' }, 2, 3],
  ],
  ['a write in doubt that never ran', true, [{ wrote: '1', isInDoubt: true }, 1, 2], [{ read: null }, 3, 4]],
  ['a lost write', false, [{ wrote: '1' }, 1, 2], [{ read: null }, 3, 4]],
  [
    'a read of what a crash then undid',
    false,
    [{ wrote: '1', isInDoubt: true }, 1, 4],
    [{ read: '1' }, 2, 3],
    [{ read: null }, 5, 6],
  ],
  ['two swaps from one value', false, [{ read: null, wrote: '1' }, 1, 4], [{ read: null, wrote: '2' }, 2, 3]],
  ['a swap refused without cause', false, [{ readOtherThan: null }, 1, 2]],
])('the checker judges %s', (_, verdict, ...rows) => {
  expect(
    isLinearizable(rows.map(([access, startedAt, endedAt]) => ({ ...access, startedAt, endedAt }))),
  ).toBe(verdict);
});
