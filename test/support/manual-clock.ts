import type { Cancel, Clock } from '../../src/base/clock.js';

/** A clock that stands still until a test moves it. */
export class ManualClock implements Clock {
  private elapsedMs = 0;
  private readonly waiting = new Set<{ dueMs: number; callback: () => void }>();

  constructor(private timeMs = 0) {}

  nowMs(): number {
    return this.timeMs;
  }

  wallMs(): number {
    return this.timeMs;
  }

  monotonicMs(): number {
    return this.elapsedMs;
  }

  after(delayMs: number, callback: () => void): Cancel {
    const timer = { dueMs: this.elapsedMs + delayMs, callback };
    this.waiting.add(timer);
    return () => void this.waiting.delete(timer);
  }

  /** Lets time pass, and calls back in order all that falls due meanwhile. */
  advance(byMs: number): void {
    const endMs = this.elapsedMs + byMs;
    for (;;) {
      const [next] = [...this.waiting]
        .filter(({ dueMs }) => dueMs <= endMs)
        .sort((a, b) => a.dueMs - b.dueMs);
      const passedMs = (next?.dueMs ?? endMs) - this.elapsedMs;
      this.elapsedMs += passedMs;
      this.timeMs += passedMs;
      if (!next) return;
      this.waiting.delete(next);
      next.callback();
    }
  }

  /** Sets the wall clock, as an operator or NTP does. No time passes, so nothing is called back. */
  stepTo(wallMs: number): void {
    this.timeMs = wallMs;
  }
}
