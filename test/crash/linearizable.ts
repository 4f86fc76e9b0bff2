/** One client's request on one key: a read, a write, or both at once. Times are ticks of one counter. */
export interface Access {
  /** The value that it found, where null is none. Left out if it did not look. */
  read?: string | null;
  /** It found any value but this one. */
  readOtherThan?: string | null;
  wrote?: string | null;
  startedAt: number;
  endedAt: number;
  /** Its answer was lost, so it may not have run at all. */
  isInDoubt?: boolean;
}

/**
 * Whether the accesses have an order that a single register would explain, and in which none comes
 * before another that had ended when it started. A search that remembers where it has been.
 */
export function isLinearizable(history: readonly Access[]): boolean {
  const accesses = history.toSorted((a, b) => a.startedAt - b.startedAt);
  const seen = new Set<string>();
  // All accesses before `next` are placed, but for those in `open`.
  const stack = [{ value: null, next: 0, open: [] }];
  for (let state = stack.pop(); state; state = stack.pop()) {
    let { value, next, open } = state;
    const firstEnd = () => Math.min(...open.map((index) => accesses[index].endedAt));
    while (next < accesses.length && accesses[next].startedAt < firstEnd()) open = [...open, next++];
    if (open.length === 0) return true;
    const id = JSON.stringify([value, next, open]);
    if (seen.has(id)) continue;
    seen.add(id);
    for (const index of open) {
      const { read = value, readOtherThan, wrote = value, isInDoubt } = accesses[index];
      const rest = open.filter((other) => other !== index);
      if (isInDoubt) stack.push({ value, next, open: rest });
      if (read === value && readOtherThan !== value) stack.push({ value: wrote, next, open: rest });
    }
  }
  return false;
}
