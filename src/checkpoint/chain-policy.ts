// When a checkpoint's chain of runs is merged. Each rule keeps what merges upload in proportion to what deltas did.
import { MIB } from '../base/limits.js';
import type { Merged } from '../storage/runs/merge.js';
import { tierToMerge } from '../storage/runs/merge-policy.js';
import type { StoredFile } from './manifest/manifest.js';

/** Each delta is merged only once for the first 500 checkpoints or so, by when a busy store's chain is stale. */
const MAX_FILES = 32;
/** The deltas are merged once a restore would read this much that is stale for each part that is not. */
const STALE_CHAIN = 1.5;
/** If this much is stale even then, a new base pays. */
const STALE_BASE = 0.5;
/** A chain that is smaller than this is quick to read, however stale it is. */
const SMALL_CHAIN_BYTES = 1.5 * MIB;

type Sized = Omit<StoredFile, 'name'>;

/** If there are too many files, returns the index from which to merge them. */
export function tooManyFrom(files: readonly Sized[]): number | undefined {
  return tierToMerge(files, MAX_FILES);
}

/** Whether all deltas of the chain should be merged. */
export function areDeltasStale(chain: readonly Sized[]): boolean {
  return total(chain, 'sizeBytes') >= SMALL_CHAIN_BYTES && isStale(chain, STALE_CHAIN);
}

/** Whether one merged delta should be merged into its base too. If the same few keys keep changing, it should not. */
export function doesBasePay(base: Sized, delta: Sized): boolean {
  return isStale([base, delta], STALE_BASE);
}

/** The same in hindsight, for a base that was merged with its deltas in one pass. */
export function didBasePay({ replacedShare }: Merged): boolean {
  return replacedShare >= STALE_BASE;
}

/** Bytes tell of large values that were replaced, and records tell of removals. */
function isStale(chain: readonly Sized[], share: number): boolean {
  const isOver = (stale: number, all: number): boolean => stale >= share * (all - stale);
  return (
    isOver(total(chain, 'staleBytes'), total(chain, 'sizeBytes')) ||
    isOver(total(chain, 'staleRecords'), total(chain, 'records'))
  );
}

function total(chain: readonly Sized[], field: Exclude<keyof Sized, 'crc32'>): number {
  return chain.reduce((sum, file) => sum + (file[field] ?? 0), 0);
}
