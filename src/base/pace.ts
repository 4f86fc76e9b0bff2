// How long jobs share the one thread with requests.
import { setImmediate, setTimeout } from 'node:timers/promises';

/** After this long without a request, jobs have the thread to themselves. */
const QUIET_MS = 20;
/** About twice a slice of a job, which leaves requests two thirds of the thread. */
const REST_MS = 3;

let lastRequestMs = -Infinity;

export function nextLoopTurn(): Promise<void> {
  return setImmediate();
}

export function noteRequest(): void {
  lastRequestMs = performance.now();
}

export function areRequestsComing(): boolean {
  return performance.now() - lastRequestMs < QUIET_MS;
}

/**
 * For a background job, between two slices. A request needs several turns of the event loop, and without
 * a rest would wait for a slice in each of them.
 */
export function giveWay(): Promise<void> {
  return areRequestsComing() ? setTimeout(REST_MS) : nextLoopTurn();
}
