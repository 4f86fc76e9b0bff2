// How long jobs share the one thread with requests.
import { setImmediate, setTimeout } from 'node:timers/promises';

/** After this long without a request, jobs have the thread to themselves. */
const QUIET_MS = 20;
/** About twice a slice of a job, which leaves requests two thirds of the thread. */
const REST_MS = 3;
/** An answer that has waited this long for the disk shows that the machine is short of something. */
const LATE_MS = 2;

let lastRequestMs = -Infinity;
/** The syncs that answers wait for, each with the time since when. The oldest first. */
const awaitedSyncs = new Map<Promise<unknown>, number>();

export function nextLoopTurn(): Promise<void> {
  return setImmediate();
}

/**
 * The request counts until `synced` settles. A slow fsync would otherwise pass for quiet, and jobs would speed up
 * just when an answer is late.
 */
export function noteRequest(synced?: Promise<unknown>): void {
  lastRequestMs = performance.now();
  if (!synced || awaitedSyncs.has(synced)) return;
  awaitedSyncs.set(synced, lastRequestMs);
  const noteAnswer = (): void => {
    awaitedSyncs.delete(synced);
    noteRequest();
  };
  synced.then(noteAnswer, noteAnswer);
}

export function areRequestsComing(): boolean {
  return awaitedSyncs.size > 0 || performance.now() - lastRequestMs < QUIET_MS;
}

/**
 * For a background job, between two slices. A request needs several turns of the event loop, and without
 * a rest would wait for a slice in each of them. A job waits for one late answer at most, and so never starves.
 */
export async function giveWay(): Promise<void> {
  if (!areRequestsComing()) return nextLoopTurn();
  await setTimeout(REST_MS);
  const [oldest] = awaitedSyncs;
  if (!oldest || performance.now() - oldest[1] < LATE_MS) return;
  await Promise.allSettled([oldest[0]]);
  await setTimeout(REST_MS);
}
