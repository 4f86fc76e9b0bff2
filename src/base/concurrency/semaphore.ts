export type Release = () => void;

interface Waiter {
  start: () => void;
  next: Waiter | undefined;
}

/** Grants a fixed number of permits, strictly in order of arrival, so that no waiter starves. */
export class Semaphore {
  private first: Waiter | undefined;
  private last: Waiter | undefined;

  constructor(private permits = 1) {}

  /** Waits for a permit, and returns the function that releases it. Releasing twice has no further effect. */
  async acquire(): Promise<Release> {
    if (this.permits > 0) this.permits--;
    else await new Promise<void>((start) => this.enqueue({ start, next: undefined }));
    let isReleased = false;
    return () => {
      if (!isReleased) this.handOver();
      isReleased = true;
    };
  }

  async run<T>(work: () => T | Promise<T>): Promise<T> {
    const release = await this.acquire();
    try {
      return await work();
    } finally {
      release();
    }
  }

  private enqueue(waiter: Waiter): void {
    if (this.last) this.last.next = waiter;
    else this.first = waiter;
    this.last = waiter;
  }

  private handOver(): void {
    const waiter = this.first;
    if (!waiter) {
      this.permits++;
      return;
    }
    this.first = waiter.next;
    if (!this.first) this.last = undefined;
    waiter.start();
  }
}

/** One mutex for each name. A name takes no memory while nobody holds or waits for its mutex. */
export class KeyedMutex {
  private readonly queues = new Map<string, { mutex: Semaphore; users: number }>();

  async run<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    const queue = this.queues.get(name) ?? { mutex: new Semaphore(), users: 0 };
    this.queues.set(name, queue);
    queue.users++;
    try {
      return await queue.mutex.run(work);
    } finally {
      if (--queue.users === 0) this.queues.delete(name);
    }
  }

  /** Resolves once all work that was running or queued at the time of the call has finished. */
  async drained(): Promise<void> {
    await Promise.all([...this.queues.keys()].map((name) => this.run(name, () => {})));
  }
}
