/** Lets any number of waiters sleep until something has changed. */
export class Bell {
  private next: Promise<void> | undefined;
  private wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.wake?.();
    this.next = this.wake = undefined;
  };

  /** Resolves at the next ring. */
  wait(): Promise<void> {
    this.next ??= new Promise((resolve) => {
      this.wake = resolve;
    });
    return this.next;
  }

  async until(isReady: () => boolean): Promise<void> {
    while (!isReady()) await this.wait();
  }
}
