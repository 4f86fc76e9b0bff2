import { createHistogram, type Histogram } from 'node:perf_hooks';
import { setTimeout as delay } from 'node:timers/promises';

export const IN_FLIGHT = 1024;
/** Timing every event would cost the client a tenth of its speed. */
const TIMED_EVERY = 16;

export interface Measured {
  readonly perSecond: number;
  /** Unset where events have no latency of their own. */
  readonly latencyMs?: { readonly p50: number; readonly p99: number; readonly max?: number };
}

/** A number of seconds, or something to wait for. */
export type Until = number | Promise<unknown>;

/** Keeps `inFlight` events under way until the time is up, or `until` settles. */
export async function drive(
  event: () => Promise<unknown>,
  until: Until,
  inFlight = IN_FLIGHT,
): Promise<Measured> {
  const latencies = createHistogram();
  const run = runUntil(until);
  let count = 0;
  const timedEvery = inFlight < TIMED_EVERY ? 1 : TIMED_EVERY;
  const sendInSequence = async (): Promise<void> => {
    while (!run.isOver) {
      const startMs = count++ % timedEvery === 0 ? performance.now() : undefined;
      await event();
      if (startMs !== undefined) latencies.record(microsSince(startMs));
    }
  };
  const seconds = await secondsOf(() => Promise.all(Array.from({ length: inFlight }, sendInSequence)));
  return measured(count / seconds, latencies);
}

/** Starts events at a fixed rate, however long they take, so that a stall counts for all that it delays. */
export async function driveSteadily(
  event: () => Promise<unknown>,
  until: Until,
  perSecond: number,
): Promise<Measured> {
  const latencies = createHistogram();
  const run = runUntil(until);
  const events: Promise<void>[] = [];
  for (const firstMs = performance.now(); !run.isOver; await delay(1)) {
    while (events.length < ((performance.now() - firstMs) / 1000) * perSecond) {
      const startMs = performance.now();
      events.push(event().then(() => latencies.record(microsSince(startMs))));
    }
  }
  await Promise.all(events);
  return measured(perSecond, latencies);
}

function runUntil(until: Until): { readonly isOver: boolean } {
  const run = { isOver: false };
  const end = (): void => {
    run.isOver = true;
  };
  if (typeof until === 'number') setTimeout(end, until * 1000);
  else until.then(end, end);
  return run;
}

function microsSince(startMs: number): number {
  return Math.ceil(1000 * (performance.now() - startMs)) || 1;
}

function measured(perSecond: number, micros: Histogram): Measured {
  const [p50, p99, max] = [micros.percentile(50), micros.percentile(99), micros.max];
  return { perSecond, latencyMs: { p50: p50 / 1000, p99: p99 / 1000, max: max / 1000 } };
}

/** Runs the event once for each index. */
export async function forEachIndex(count: number, event: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const sendInSequence = async (): Promise<void> => {
    while (next < count) await event(next++);
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, sendInSequence));
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return (performance.now() - startMs) / 1000;
}
