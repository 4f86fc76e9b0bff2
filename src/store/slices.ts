import { setImmediate } from 'node:timers/promises';

/** How many entries a background job handles before it lets requests in: a few milliseconds' worth. */
export const SLICE_WORK = 384;

export function nextLoopTurn(): Promise<void> {
  return setImmediate();
}
