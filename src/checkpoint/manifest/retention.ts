import type { Checkpoint, Manifest } from './manifest.js';

export interface Retention {
  /** At least 1. */
  readonly keep: number;
  /** Unset: age takes none. */
  readonly maxAgeMs: number | undefined;
}

/** Never a savepoint, and never the last of the others. */
export function beyondRetention(
  { checkpoints }: Manifest,
  { keep, maxAgeMs = Infinity }: Retention,
  nowMs: number,
): Checkpoint[] {
  const candidates = checkpoints.filter(({ isSavepoint }) => !isSavepoint).slice(0, -1);
  const surplus = candidates.length + 1 - keep;
  return candidates.filter(({ createdAtMs }, index) => index < surplus || nowMs - createdAtMs >= maxAgeMs);
}
