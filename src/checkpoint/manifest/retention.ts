import type { Checkpoint, Manifest } from './manifest.js';

export interface Retention {
  /** How many checkpoints to keep, not counting savepoints. At least 1. */
  readonly keep: number;
  /** If unset, no checkpoint is deleted for its age. */
  readonly maxAgeMs: number | undefined;
}

/** Returns the checkpoints to delete. Retention never deletes a savepoint, or the newest other checkpoint. */
export function beyondRetention(
  { checkpoints }: Manifest,
  { keep, maxAgeMs = Infinity }: Retention,
  nowMs: number,
): Checkpoint[] {
  const candidates = checkpoints.filter(({ isSavepoint }) => !isSavepoint).slice(0, -1);
  const surplus = candidates.length + 1 - keep;
  return candidates.filter(({ createdAtMs }, index) => index < surplus || nowMs - createdAtMs >= maxAgeMs);
}
