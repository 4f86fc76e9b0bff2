import parseDuration from 'parse-duration';
import prettyMs from 'pretty-ms';
import { z } from 'zod';

const PART = /\d+(?:\.\d+)?\s*[a-z]+/gi;
const RULE = 'must be a duration with a unit, such as 500ms, 90s, 10m or "1h 30m"';

/** Stricter than the library, which skips what it does not understand and takes a bare number for milliseconds. */
export const duration = z.string(RULE).transform((text, context) => {
  const parts = text.match(PART)?.map((part) => parseDuration(part) ?? Number.NaN) ?? [];
  const durationMs = Math.round(parts.reduce((sum, part) => sum + part, 0));
  if (text.replace(PART, '').trim() === '' && Number.isSafeInteger(durationMs) && durationMs > 0)
    return durationMs;
  context.addIssue({ code: 'custom', message: RULE });
  return z.NEVER;
});

/** Exact: `duration` reads it back as the same number. */
export function formatDuration(durationMs: number): string {
  // Years are left out, since the two libraries give them different lengths.
  return prettyMs(BigInt(durationMs), { separateMilliseconds: true, hideYear: true });
}
