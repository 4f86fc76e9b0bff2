type Outcome<T> = { readonly value: T } | { readonly error: unknown };

/**
 * A value or an error that depends on commits which may not be on disk yet. `whenDurable` is the only way to
 * read it, so no client hears of a write that a crash could undo.
 */
export class PendingAnswer<T> {
  /** For results that promise nothing yet, such as those inside an owner's open transaction. */
  static uncommitted<T>(value: T): PendingAnswer<T> {
    return new PendingAnswer({ value }, undefined);
  }

  constructor(
    private readonly outcome: Outcome<T>,
    /** The fsync that the answer waits for. */
    readonly synced: Promise<void> | undefined,
  ) {}

  /** Converts the value at once, so that the conversion overlaps with the fsync. */
  map<U>(convert: (value: T) => U): PendingAnswer<U> {
    const { outcome, synced } = this;
    return new PendingAnswer('value' in outcome ? { value: convert(outcome.value) } : outcome, synced);
  }

  /** Rejects with STORAGE_FAILED if the fsync fails. The outcome of the writes is then unknown. */
  async whenDurable(): Promise<T> {
    await this.synced;
    if ('error' in this.outcome) throw this.outcome.error;
    return this.outcome.value;
  }
}
