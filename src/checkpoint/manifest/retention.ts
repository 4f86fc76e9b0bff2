// Chooses the checkpoints to delete, by the rules in `docs/operations/history.md`. `thinning.ts` has the default rule.
import type { Checkpoint, Manifest } from './manifest.js';
import { HISTORY_MS, thinnedOut } from './thinning.js';

export interface Retention {
  /** How many checkpoints to keep, not counting savepoints. At least 1. If unset, a thinned day of history is kept. */
  readonly keep: number | undefined;
  /** Older checkpoints are deleted, whatever `keep` says. If unset, there is no such limit. */
  readonly maxAgeMs: number | undefined;
}

/**
 * Returns the checkpoints to delete. Retention never deletes a savepoint, the newest other checkpoint, or the last one
 * that is known to restore.
 */
export function beyondRetention(
  { checkpoints, provenId }: Manifest,
  { keep, maxAgeMs = Infinity }: Retention,
  nowMs: number,
): Checkpoint[] {
  const all = checkpoints.filter(({ isSavepoint }) => !isSavepoint);
  const isSpared = (checkpoint: Checkpoint): boolean =>
    checkpoint === all.at(-1) || checkpoint.id === provenId;
  const young = all.filter((checkpoint) => nowMs - checkpoint.createdAtMs < maxAgeMs || isSpared(checkpoint));
  const surplus = keep === undefined ? thinnedOut(young, isSpared, nowMs) : all.slice(0, -keep);
  return all.filter(
    (checkpoint) => !isSpared(checkpoint) && (surplus.includes(checkpoint) || !young.includes(checkpoint)),
  );
}

/**
 * Returns the first time, from `nowMs` on, at which `beyondRetention` finds something to delete in this manifest.
 * Returns undefined if it never will.
 */
export function nextDeletionMs(manifest: Manifest, retention: Retention, nowMs: number): number | undefined {
  // Time alone changes the answer only when a checkpoint reaches one of these ages.
  const agesMs = [HISTORY_MS, retention.maxAgeMs ?? HISTORY_MS];
  const timesMs = manifest.checkpoints.flatMap(({ createdAtMs }) => agesMs.map((ms) => createdAtMs + ms));
  return [...new Set([nowMs, ...timesMs])]
    .filter((timeMs) => timeMs >= nowMs)
    .sort((a, b) => a - b)
    .find((timeMs) => beyondRetention(manifest, retention, timeMs).length > 0);
}
