// How a state's windows lie in time. Windows that overlap are cut into panes, which do not, so a write changes one pane.
import { z } from 'zod';
import { LIMITS } from '../../base/limits.js';

/** Leaves room to add a window's length and lateness to any time that a window takes. */
const MAX_DURATION_MS = 2 ** 50;
export const MAX_WINDOW_TIME_MS = 2 ** 52;

const RULE = 'must be a whole number of milliseconds, from 0 to 2^50';
const span = z.int(RULE).nonnegative(RULE).max(MAX_DURATION_MS, RULE);

export const WINDOW_TYPES = ['tumbling', 'hopping', 'session', 'rolling'] as const;

export const windowingSchema = z
  .object({
    type: z.enum(WINDOW_TYPES, `must have a type, one of: ${WINDOW_TYPES.join(', ')}`),
    sizeMs: span,
    slideMs: span,
    offsetMs: z.int('must be a whole number of milliseconds'),
    allowedLatenessMs: span,
  })
  .superRefine((window, context) => {
    const problem = problemOf(window);
    if (problem) context.addIssue({ code: 'custom', path: [problem[0]], message: problem[1] });
  })
  // A negative offset gives the same windows as one that is a slide later.
  .transform(
    (window): Windowing =>
      window.offsetMs < 0 ? { ...window, offsetMs: window.offsetMs + strideMs(window) } : window,
  );

export interface Windowing {
  readonly type: (typeof WINDOW_TYPES)[number];
  /** For sessions, the gap. */
  readonly sizeMs: number;
  /** 0 for tumbling windows and sessions. */
  readonly slideMs: number;
  readonly offsetMs: number;
  readonly allowedLatenessMs: number;
}

/** A stretch of time that includes its start and not its end. */
export interface Bounds {
  readonly startMs: number;
  readonly endMs: number;
}

/** Returns the pane that a write of this time belongs to. For a session that is the write's own, before any merge. */
export function paneAt(window: Windowing, timeMs: number): Bounds {
  if (window.type === 'session') return { startMs: timeMs, endMs: timeMs + window.sizeMs };
  const lengthMs = paneMs(window);
  const startMs = roundDown(timeMs, lengthMs, window.offsetMs);
  return { startMs, endMs: startMs + lengthMs };
}

/** Returns the first time after this one at which a window ends. For sessions, that of a write at this time. */
export function firstEndAfter(window: Windowing, timeMs: number): number {
  if (window.type === 'session') return timeMs + window.sizeMs;
  return roundDown(timeMs, strideMs(window), window.offsetMs + window.sizeMs) + strideMs(window);
}

/** Returns the time at which the last window that holds the pane has ended, and its allowed lateness has passed. */
export function goneAtMs(window: Windowing, { startMs, endMs }: Bounds): number {
  const lastEndMs =
    window.type === 'session' ? endMs : roundDown(startMs, strideMs(window), window.offsetMs) + window.sizeMs;
  return lastEndMs + window.allowedLatenessMs;
}

export function panesPerWindow(window: Windowing): number {
  return window.sizeMs / paneMs(window);
}

function strideMs({ sizeMs, slideMs }: Windowing): number {
  return slideMs || sizeMs;
}

/** The greatest common divisor of the size and the slide. */
function paneMs({ sizeMs, slideMs }: Windowing): number {
  let divisor = sizeMs;
  for (let rest = slideMs; rest > 0; ) [divisor, rest] = [rest, divisor % rest];
  return divisor;
}

function roundDown(timeMs: number, stepMs: number, offsetMs: number): number {
  return Math.floor((timeMs - offsetMs) / stepMs) * stepMs + offsetMs;
}

function problemOf(window: Windowing): [field: keyof Windowing, problem: string] | undefined {
  const { type, sizeMs, slideMs, offsetMs, allowedLatenessMs } = window;
  const slides = type === 'hopping' || type === 'rolling';
  if (sizeMs === 0) return ['sizeMs', 'must be above 0'];
  if (!slides && slideMs > 0) return ['slideMs', 'goes only with hopping and rolling windows'];
  if (slides && (slideMs === 0 || slideMs > sizeMs))
    return ['slideMs', 'must be above 0, and at most the size'];
  if (type === 'session' && offsetMs !== 0) return ['offsetMs', 'does not go with sessions'];
  if (Math.abs(offsetMs) >= strideMs(window))
    return ['offsetMs', 'must be shorter than the time from one window to the next'];
  if (type === 'rolling' && sizeMs % slideMs !== 0) return ['sizeMs', 'must be a whole number of slides'];
  if (type === 'rolling' && allowedLatenessMs > 0)
    return ['allowedLatenessMs', 'does not go with a rolling aggregate'];
  if (panesPerWindow(window) > LIMITS.panesPerWindow) {
    const panes = `${panesPerWindow(window)} panes, and the limit is ${LIMITS.panesPerWindow}`;
    return ['slideMs', `cuts a window into ${panes}. Choose a longer one that divides the size`];
  }
  if (Math.min(sizeMs, allowedLatenessMs) > LIMITS.refiredWindows * strideMs(window))
    return ['allowedLatenessMs', `lets one write fire over ${LIMITS.refiredWindows} windows`];
  return undefined;
}
