// When a checkpoint's chain of runs is merged. Each rule keeps what merges upload in proportion to what deltas did.
import { MIB } from '../base/limits.js';
import { type Tiers, tierToMerge } from '../storage/runs/merge-policy.js';
import type { StoredFile } from './manifest/manifest.js';

const TIERS: Tiers = { maxRuns: 24, growth: 8 };
/** The deltas are merged once a restore would read this much that is stale for each part that is not. */
const STALE_CHAIN = 1.5;
/** If this much is stale even then, a new base pays. */
const STALE_BASE = 0.5;
/** Less than this is quick to read, whatever its share. */
const LEAST_STALE_BYTES = MIB;
const LEAST_STALE_RECORDS = 50_000;

type Sized = Omit<StoredFile, 'name'>;

/** If there are too many files, returns the index from which to merge them. */
export function tooManyFrom(files: readonly Sized[]): number | undefined {
  return tierToMerge(files, TIERS);
}

/** Whether all deltas of the chain should be merged. */
export function areDeltasStale(chain: readonly Sized[]): boolean {
  return isStale(chain, STALE_CHAIN);
}

/** Whether one merged delta should be merged into its base too. If the same few keys keep changing, it should not. */
export function doesBasePay(base: Sized, delta: Sized): boolean {
  return isStale([base, delta], STALE_BASE);
}

function isStale(chain: readonly Sized[], share: number): boolean {
  const total = (field: Exclude<keyof Sized, 'crc32'>): number =>
    chain.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  const isOver = (stale: number, all: number, least: number): boolean =>
    stale >= Math.max(least, share * (all - stale));
  return (
    isOver(total('staleBytes'), total('sizeBytes'), LEAST_STALE_BYTES) ||
    isOver(total('staleRecords'), total('records'), LEAST_STALE_RECORDS)
  );
}
