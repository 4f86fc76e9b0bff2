/** A condition variable for one waiter at a time. Both `notify` and an abort of the signal wake the waiter. */
export class Condition {
  private wake: (() => void) | undefined;

  constructor(private readonly signal: AbortSignal) {
    signal.addEventListener('abort', this.notify, { once: true });
  }

  readonly notify = (): void => this.wake?.();

  /** Waits until `isReady` returns true, checking after each `notify`. Throws the signal's reason if it aborts. */
  async until(isReady: () => boolean): Promise<void> {
    for (this.signal.throwIfAborted(); !isReady(); this.signal.throwIfAborted()) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }
}
