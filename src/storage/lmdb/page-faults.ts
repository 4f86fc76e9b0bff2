import { Semaphore } from '../../base/concurrency/semaphore.js';

/** Reading ahead goes on for this long after the last burst of page faults. */
const FAULTING_MS = 10_000;
const LOOK_EVERY_MS = 5;
/** Fewer faults in a second are not worth the cost of reading ahead. Code that runs for the first time causes some. */
const BURST = { faults: 32, ms: 1000 };
/** libuv's default. */
const POOL_THREADS = Number(process.env.UV_THREADPOOL_SIZE) || 4;

/**
 * Tells whether the data files have outgrown the page cache. A read of a missing page would then stop the server's
 * only thread until the disk answers, so stores fetch their pages on the thread pool first.
 */
export class PageFaults {
  /** A quarter of the pool stays free for fsyncs and flushes. */
  readonly threads = Math.max(1, Math.floor(0.75 * POOL_THREADS));
  readonly permits = new Semaphore(this.threads);
  private count = process.resourceUsage().majorPageFault;
  private countedAtMs = 0;
  private lookedAtMs = 0;
  private faultedAtMs = -Infinity;

  get areHappening(): boolean {
    const nowMs = performance.now();
    if (nowMs - this.lookedAtMs >= LOOK_EVERY_MS) {
      const count = process.resourceUsage().majorPageFault;
      const isBurst = count - this.count >= BURST.faults;
      if (isBurst) this.faultedAtMs = nowMs;
      if (isBurst || nowMs - this.countedAtMs >= BURST.ms) [this.count, this.countedAtMs] = [count, nowMs];
      this.lookedAtMs = nowMs;
    }
    return nowMs - this.faultedAtMs < FAULTING_MS;
  }
}
