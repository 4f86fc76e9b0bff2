import type { RunSummary } from './run-file.js';

/** How many runs a list may have, and how a merge shortens it. */
export interface Tiers {
  readonly maxRuns: number;
  /** A run is rewritten only with this many times its size of newer runs, so each byte is rewritten seldom. */
  readonly growth: number;
}

/** If there are too many runs, given oldest first, returns the index from which to merge them into one. */
export function tierToMerge(
  runs: readonly Pick<RunSummary, 'sizeBytes'>[],
  { maxRuns, growth }: Tiers,
): number | undefined {
  if (runs.length <= maxRuns) return undefined;
  let start = runs.length - growth - 1;
  let newerBytes = 0;
  for (const [index, { sizeBytes }] of [...runs.entries()].reverse()) {
    if (growth * sizeBytes <= newerBytes) start = Math.min(start, index);
    newerBytes += sizeBytes;
  }
  return start;
}
