export type Cancel = () => void;

/** The only source of time, so that tests can move it. */
export interface Clock {
  /** The time that the server uses, in milliseconds since 1970. It may step in either direction. */
  nowMs(): number;
  /** The machine's wall clock. It differs from `nowMs` only while SteadyClock ignores a recent large step. */
  wallMs(): number;
  /** The time since an arbitrary origin. It never steps, and may stand still while the machine sleeps. */
  monotonicMs(): number;
  /** Calls back once this much time has elapsed, whatever the wall clock does. */
  after(delayMs: number, callback: () => void): Cancel;
}

export const systemClock: Clock = {
  nowMs: () => Date.now(),
  wallMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Resolves after the delay, or as soon as the signal aborts. */
export function pause(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      signal.removeEventListener('abort', finish);
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    signal.addEventListener('abort', finish);
  });
}

/** Waits for the work, but no longer than the limit. The work goes on after that. */
export async function waitAtMost(clock: Clock, limitMs: number, work: Promise<unknown>): Promise<void> {
  const waiting = new AbortController();
  await Promise.race([work, pause(clock, limitMs, waiting.signal)]);
  waiting.abort();
}
