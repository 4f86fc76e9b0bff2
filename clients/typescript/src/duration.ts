import { inspect } from 'node:util';
import { invalid } from './errors.js';

/** Milliseconds as a number, or text with units: `'250ms'`, `'90 minutes'`, `'1h30m'`, `'1.5d'`. */
export type Duration = number | string;

const UNITS: readonly [names: string, sizeMs: number][] = [
  ['ms msec msecs millisecond milliseconds', 1],
  ['s sec secs second seconds', 1000],
  ['m min mins minute minutes', 60_000],
  ['h hr hrs hour hours', 3_600_000],
  ['d day days', 86_400_000],
  ['w week weeks', 604_800_000],
];
const UNIT_MS = new Map(UNITS.flatMap(([names, sizeMs]) => names.split(' ').map((name) => [name, sizeMs])));
const PART = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/giy;

/** Duration libraries skip what they do not understand, which would turn a typo into a wrong TTL. */
function parse(text: string): number {
  let totalMs = 0;
  let parsedLength = 0;
  let lastUnitMs = Infinity;
  for (const [part, amount, unit = ''] of text.matchAll(PART)) {
    // A capital M is a month to many.
    const unitMs = unit === 'M' ? undefined : UNIT_MS.get(unit.toLowerCase());
    if (unitMs === undefined || unitMs >= lastUnitMs) return Number.NaN;
    lastUnitMs = unitMs;
    totalMs += Number((Number(amount) * unitMs).toPrecision(15));
    parsedLength += part.length;
  }
  return parsedLength > 0 && parsedLength === text.length ? totalMs : Number.NaN;
}

/** Gives whole milliseconds, or throws an error that names `what`. */
export function toMilliseconds(duration: Duration, what = 'The duration', leastMs = 0): number {
  const totalMs = typeof duration === 'string' ? parse(duration.trim()) : duration;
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
