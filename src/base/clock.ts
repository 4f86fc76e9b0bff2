export type Cancel = () => void;

/** The only source of time, so that tests can move it. */
export interface Clock {
  /** The wall clock, which may step in either direction. */
  nowMs(): number;
  /** Calls back once this much time has elapsed, whatever the wall clock does. */
  after(delayMs: number, callback: () => void): Cancel;
}

export const systemClock: Clock = {
  nowMs: () => Date.now(),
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
