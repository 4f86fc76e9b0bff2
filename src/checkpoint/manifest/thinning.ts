// The default retention: the last three checkpoints, and ever fewer older ones for a day.
//
// A checkpoint goes once the one before it is at most `MAX_AGE_RATIO` times as old as the one after it. Time only
// brings the ratio of two ages closer to 1, so a gap that was narrow enough when it was made stays so. That makes the
// rule safe to apply again and again. A rule that keeps one checkpoint for each band of ages is not: it deletes each
// checkpoint before it is old enough for the next band.
import type { Checkpoint } from './manifest.js';

export const HISTORY_MS = 24 * 3_600_000;
const NEWEST_KEPT = 3;
/** Gaps are narrower than this on average, so that it leaves about one checkpoint for each doubling of age. */
const MAX_AGE_RATIO = 2.25;
/** Younger checkpoints count as this old, so that a burst adds few to the manifest. */
const MIN_AGE_MS = 1000;
/** How many of the checkpoints that precede a drop or a restore are exempt from thinning. */
const NEWEST_ENDS_KEPT = 4;
const LONGEST_ENDS_KEPT = 8;

/** Returns the checkpoints that the history can do without. `checkpoints` are in the manifest's order. */
export function thinnedOut(
  checkpoints: readonly Checkpoint[],
  isSpared: (checkpoint: Checkpoint) => boolean,
  nowMs: number,
): Checkpoint[] {
  const newest = checkpoints.slice(-NEWEST_KEPT);
  const ends = endsToKeep(checkpoints);
  // Gaps are measured from the last checkpoint and not from now, so that an idle store keeps its detail.
  const lastMs = checkpoints.at(-1)?.createdAtMs ?? nowMs;
  const ageOf = ({ createdAtMs }: Checkpoint): number => Math.max(MIN_AGE_MS, lastMs - createdAtMs);
  // Servers' clocks differ, so the manifest's order need not be that of the times.
  const byTime = checkpoints.toSorted((a, b) => a.createdAtMs - b.createdAtMs);

  const gone: Checkpoint[] = [];
  let older: Checkpoint | undefined;
  for (const [index, checkpoint] of byTime.entries()) {
    const newer = byTime[index + 1];
    if (!newer) break;
    // A checkpoint stands for the store's state until the next one, so the age of the next one counts.
    const isOutdated = nowMs - newer.createdAtMs >= HISTORY_MS;
    const isCovered = older && ageOf(older) <= MAX_AGE_RATIO * ageOf(newer) && !ends.includes(checkpoint);
    if ((isOutdated || isCovered) && !newest.includes(checkpoint) && !isSpared(checkpoint))
      gone.push(checkpoint);
    else older = checkpoint;
  }
  if (gone.length === 0) return gone;
  // Deleting the end of one history can change which of the others are exempt.
  const kept = checkpoints.filter((checkpoint) => !gone.includes(checkpoint));
  return [...gone, ...thinnedOut(kept, isSpared, nowMs)];
}

/**
 * Returns the last checkpoints of earlier histories. If there are many, it prefers the histories that lasted longest, so
 * that a loop which drops and reopens a store does not displace the state from before the loop.
 */
function endsToKeep(checkpoints: readonly Checkpoint[]): Checkpoint[] {
  const ends: { end: Checkpoint; lastedMs: number }[] = [];
  for (const [index, end] of checkpoints.entries()) {
    const next = checkpoints[index + 1];
    if (next && next.history !== end.history)
      ends.push({ end, lastedMs: next.createdAtMs - (ends.at(-1)?.end.createdAtMs ?? 0) });
  }
  const longest = ends.slice(0, -NEWEST_ENDS_KEPT).sort((a, b) => b.lastedMs - a.lastedMs);
  return [...longest.slice(0, LONGEST_ENDS_KEPT), ...ends.slice(-NEWEST_ENDS_KEPT)].map(({ end }) => end);
}
