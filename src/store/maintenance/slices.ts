import type { Pacer } from '../../base/concurrency/pacer.js';
import { MIB } from '../../base/limits.js';
import {
  FIRST_KEY,
  firstPairs,
  keyAfter,
  PAST_ALL_KEYS,
  type Pair,
  type Reader,
} from '../../storage/key-value.js';

/** How many entries a background job handles before it lets requests in: a millisecond or two's worth. */
export const SLICE_WORK = 256;
const SLICE_BYTES = 4 * MIB;

/** Yields every record of a view that does not change, in key order, and gives way between slices. */
export async function* allRecords(
  reader: Reader,
  pacer: Pacer,
  sliceRecords = 2 * SLICE_WORK,
): AsyncGenerator<Pair[], void> {
  for (let from = FIRST_KEY; ; await pacer.giveWay()) {
    const pairs = firstPairs(reader, { from, to: PAST_ALL_KEYS }, sliceRecords, SLICE_BYTES);
    const last = pairs.at(-1);
    if (!last) return;
    yield pairs;
    from = keyAfter(last[0]);
  }
}
