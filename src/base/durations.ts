import prettyMs from 'pretty-ms';
import { z } from 'zod';
import { parseDuration } from './duration-grammar.js';

const RULE =
  'must be a duration with a unit (w, d, h, m, s, ms; largest first), such as 500ms, 10m or "1h 30m", ' +
  'in whole milliseconds above 0';
const MONTHS_OR_YEARS = /\d\s*(M\b|[Mm][Oot]|[Yy])/;
const CALENDAR_RULE =
  'cannot be in months or years, whose length varies. Write days as 30d, or minutes as 30m';

export const duration = z.string(RULE).transform((text, context) => {
  const durationMs = parseDuration(text);
  if (Number.isSafeInteger(durationMs) && durationMs > 0) return durationMs;
  context.addIssue({ code: 'custom', message: MONTHS_OR_YEARS.test(text) ? CALENDAR_RULE : RULE });
  return z.NEVER;
});

/** Formats a duration without rounding, so that `duration` parses it back to the same number. */
export function formatDuration(durationMs: number): string {
  return prettyMs(BigInt(durationMs), { separateMilliseconds: true, hideYear: true });
}
