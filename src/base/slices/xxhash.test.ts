import { expect, test } from 'vitest';
import { Slice } from './slice.js';
import { xxhash32 } from './xxhash.js';

// The expected values are those of the reference library, xxHash 0.8.
test.each([
  [0, 0, 0x02cc5d05],
  [1, 0, 0xcf65b03e],
  [3, 7, 0xa0445476],
  [4, 0, 0xc8f60fc5],
  [15, 1, 0x6b96c5a1],
  [16, 0, 0xb59b7e13],
  [17, -1, 0x3d246379],
  [100, -(2 ** 31), 0x6e1535e0],
  [1000, 12345, 0x842a5b09],
])('the hash of %i bytes with the seed %i', (length, seed, expected) => {
  const bytes = Uint8Array.from({ length }, (_, index) => index * 7);
  expect(xxhash32(Slice.copyOf(bytes), seed) >>> 0).toBe(expected);
});
