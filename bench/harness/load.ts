import { createHistogram } from 'node:perf_hooks';

export const IN_FLIGHT = 1024;
/** Timing every event would cost the client a tenth of its speed. */
const TIMED_EVERY = 16;

export interface Measured {
  readonly perSecond: number;
  /** Unset where events have no latency of their own. */
  readonly latencyMs?: { readonly p50: number; readonly p99: number; readonly max: number };
}

/** Keeps `inFlight` events under way until the time is up, or `until` settles. */
export async function drive(
  event: () => Promise<unknown>,
  until: number | Promise<unknown>,
  inFlight = IN_FLIGHT,
): Promise<Measured> {
  const latencies = createHistogram();
  let isOver = false;
  const end = (): void => {
    isOver = true;
  };
  if (typeof until === 'number') setTimeout(end, until * 1000);
  else until.then(end, end);

  let count = 0;
  const timedEvery = inFlight < TIMED_EVERY ? 1 : TIMED_EVERY;
  const lane = async (): Promise<void> => {
    while (!isOver) {
      const startMs = count++ % timedEvery === 0 ? performance.now() : undefined;
      await event();
      if (startMs !== undefined) latencies.record(Math.ceil(1000 * (performance.now() - startMs)) || 1);
    }
  };
  const seconds = await secondsOf(() => Promise.all(Array.from({ length: inFlight }, lane)));
  const latencyMs = {
    p50: latencies.percentile(50) / 1000,
    p99: latencies.percentile(99) / 1000,
    max: latencies.max / 1000,
  };
  return { perSecond: count / seconds, latencyMs };
}

/** Runs the event once for each index. */
export async function forEachIndex(count: number, event: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < count) await event(next++);
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return (performance.now() - startMs) / 1000;
}
