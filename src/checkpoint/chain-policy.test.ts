import { expect, test } from 'vitest';
import { areDeltasStale, doesBasePay, tooManyFrom } from './chain-policy.js';

const ENTRY_BYTES = 110;

/** A run that has this many of the keys, of which `added` are new. */
const run = (records, added) => ({
  records,
  sizeBytes: records * ENTRY_BYTES,
  staleRecords: records - added,
  staleBytes: (records - added) * ENTRY_BYTES,
  crc32: 0,
});

/** Each delta adds some keys, and changes a random share of the `hot` ones. */
function simulate({ keys, hot = keys, changed = 0, added = 0, deltas }) {
  const merge = (runs) => {
    const newKeys = runs.reduce((sum, each) => sum + each.records - each.staleRecords, 0);
    const untouched = runs.reduce((share, each) => share * (1 - each.staleRecords / hot), 1);
    return run(newKeys + hot * (1 - untouched), newKeys);
  };
  const asBase = (runs) => {
    const records = runs.reduce((sum, each) => sum + each.records - each.staleRecords, 0);
    return run(records, records);
  };
  let chain = [run(keys, keys)];
  const seen = { bases: 0, mostFiles: 0, uploaded: 0 };
  for (let count = 0; count < deltas; count++) {
    chain.push(run(changed + added, added));
    seen.mostFiles = Math.max(seen.mostFiles, chain.length);
    let from = tooManyFrom(chain);
    if (areDeltasStale(chain)) from = doesBasePay(chain[0], merge(chain.slice(1))) ? 0 : 1;
    if (from === undefined) continue;
    chain = [...chain.slice(0, from), from === 0 ? asBase(chain) : merge(chain.slice(from))];
    seen.uploaded += chain.at(-1).records;
    if (from === 0) seen.bases++;
  }
  return { ...seen, amplification: 1 + seen.uploaded / (deltas * (changed + added)) };
}

test.each([
  { keys: 1e6, changed: 150_000, deltas: 300 },
  { keys: 1e6, changed: 800_000, deltas: 300 },
  { keys: 1e7, changed: 75_000, deltas: 3000 },
  { keys: 1e7, changed: 200_000, deltas: 3000 },
])('at full speed, all uploads stay under three times the changes: %o', (load) => {
  const { amplification, mostFiles } = simulate(load);
  expect(amplification).toBeLessThan(3);
  expect(mostFiles).toBeLessThanOrEqual(33);
});

test('if the same keys keep changing, the base is never uploaded again', () => {
  expect(simulate({ keys: 1.5e6, hot: 150_000, changed: 150_000, deltas: 1000 })).toMatchObject({ bases: 0 });
});

test('a store that only grows rewrites each byte a few times in a day of one-second checkpoints', () => {
  const { amplification, mostFiles } = simulate({ keys: 1000, added: 1000, deltas: 86_400 });
  expect(amplification).toBeLessThan(6);
  expect(mostFiles).toBeLessThanOrEqual(33);
});

test('a small file among large ones does not get them rewritten', () => {
  const chain = [200, 6, 390, 360, ...Array(29).fill(3)].map((mib) => run(mib * 10_000, mib * 10_000));
  expect(tooManyFrom(chain)).toBe(4);
});
