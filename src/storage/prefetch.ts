// Fetches the records of keys that are about to be read. `tables` are a store's, in the order that a read tries them.
import type { HashedKey } from './hashed-key.js';
import type { PageFaults } from './lmdb/page-faults.js';
import { type KeyTable, PREFETCH_KEYS } from './memtable/key-table.js';

/** The most keys whose pages one thread fetches before other stores get their turn. */
const FETCH_KEYS = 32;
const hashes = new Int32Array(PREFETCH_KEYS);

/** Loads what the tables hold of these keys into the processor's cache. */
export function prefetchFromMemory(tables: readonly KeyTable[], keys: readonly HashedKey[]): void {
  for (let start = 0; start < keys.length; start += PREFETCH_KEYS) {
    let count = Math.min(PREFETCH_KEYS, keys.length - start);
    for (let index = 0; index < count; index++) hashes[index] = (keys[start + index] as HashedKey).hash;
    for (const table of tables) count = table.prefetch(hashes, count);
  }
}

/** Divides the keys that the tables lack among the threads, each of which calls `fetchPages`. */
export async function prefetchFromDisk(
  tables: readonly KeyTable[],
  keys: readonly HashedKey[],
  { permits, threads }: PageFaults,
  fetchPages: (keys: HashedKey[]) => Promise<void>,
): Promise<void> {
  const missing = keys.filter((key) => !tables.some((table) => table.mayHave(key.hash)));
  if (missing.length === 0) return;
  const share = Math.min(FETCH_KEYS, Math.ceil(missing.length / threads));
  let next = 0;
  // Each thread asks for its next turn only after its last, so another store never waits behind all of these keys.
  const fetchInTurns = async (): Promise<void> => {
    while (next < missing.length) {
      const some = missing.slice(next, next + share);
      next += share;
      await permits.run(() => fetchPages(some));
    }
  };
  await Promise.all(Array.from({ length: threads }, fetchInTurns));
}
