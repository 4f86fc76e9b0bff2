/** A condition variable for one waiter at a time, which `notify` or the signal wakes. */
export class Condition {
  private wake: (() => void) | undefined;

  constructor(private readonly signal: AbortSignal) {
    signal.addEventListener('abort', this.notify, { once: true });
  }

  readonly notify = (): void => this.wake?.();

  /** Throws the signal's reason once that has aborted. */
  async until(isReady: () => boolean): Promise<void> {
    for (this.signal.throwIfAborted(); !isReady(); this.signal.throwIfAborted()) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }
}
