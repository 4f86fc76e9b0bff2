// The one grammar of durations. The TypeScript client's build copies this file, so it must import nothing.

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

/**
 * Parses text such as `1h 30m`. Returns milliseconds, possibly fractional, or NaN if the text is not a duration.
 * Duration libraries skip what they do not understand, which would turn a typo into a wrong TTL.
 */
export function parseDuration(written: string): number {
  const text = written.trim();
  let totalMs = 0;
  let parsedLength = 0;
  let lastUnitMs = Infinity;
  for (const [part, amount, unit = ''] of text.matchAll(PART)) {
    // Many people mean months by a capital M, so it is refused.
    const unitMs = unit === 'M' ? undefined : UNIT_MS.get(unit.toLowerCase());
    if (unitMs === undefined || unitMs >= lastUnitMs) return Number.NaN;
    lastUnitMs = unitMs;
    const partMs = Number(amount) * unitMs;
    // In floating point, 1.1 times 1000 is a little over 1100.
    totalMs += Number.isInteger(partMs) ? partMs : Number(partMs.toPrecision(15));
    parsedLength += part.length;
  }
  return parsedLength > 0 && parsedLength === text.length ? totalMs : Number.NaN;
}
