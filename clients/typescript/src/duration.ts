import { inspect } from 'node:util';
import { invalid } from './errors.js';
import { parseDuration } from './gen/duration-grammar.js';

/** Milliseconds as a number, or text with units: `'250ms'`, `'90 minutes'`, `'1h30m'`, `'1.5d'`. */
export type Duration = number | string;

/** Gives whole milliseconds, or throws an error that names `what`. */
export function toMilliseconds(duration: Duration, what = 'The duration', leastMs = 0): number {
  const totalMs = typeof duration === 'string' ? parseDuration(duration) : duration;
  if (Number.isSafeInteger(totalMs) && totalMs >= leastMs) return totalMs;
  throw invalid(
    `${what} is ${inspect(duration)}. Give a whole number of milliseconds, at least ${leastMs}: as a number, ` +
      `or as text with units (w, d, h, m, s, ms; largest first), such as '90s' or '1h30m'.`,
    'INVALID_DURATION',
  );
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function toTimeoutMs(duration: Duration, what: string): number {
  return Math.min(toMilliseconds(duration, what, 1), LONGEST_TIMER_MS);
}
