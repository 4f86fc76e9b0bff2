import type { RunSummary } from './run-file.js';

/**
 * If there are more than `maxRuns` runs, given oldest first, returns the index from which to merge them into one.
 * It picks the merge that enlarges its largest run the most, so that each byte is rewritten seldom.
 */
export function tierToMerge(
  runs: readonly Pick<RunSummary, 'sizeBytes'>[],
  maxRuns: number,
): number | undefined {
  if (runs.length <= maxRuns) return undefined;
  let best = { index: 0, growth: 0 };
  let [totalBytes, largestBytes] = [0, 0];
  for (const [index, { sizeBytes }] of [...runs.entries()].reverse()) {
    totalBytes += sizeBytes;
    largestBytes = Math.max(largestBytes, sizeBytes);
    const growth = totalBytes / largestBytes;
    if (growth >= best.growth) best = { index, growth };
  }
  return best.index;
}
