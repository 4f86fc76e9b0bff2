import { rolling, windowed } from '@ebbstore/client';
import type { WindowSpec } from '../../../../test/workers/script.js';

/** Gives a state the window that a scenario or a script describes. */
export function withWindow(state, { type, sizeMs, slideMs, offsetMs, latenessMs }: WindowSpec) {
  const all = { every: slideMs, offset: offsetMs, allowedLateness: latenessMs };
  const given = Object.fromEntries(Object.entries(all).filter(([, ms]) => ms !== undefined));
  if (type === 'rolling') return rolling(state, { last: sizeMs, ...given });
  return windowed(state, { [type]: sizeMs, ...given });
}
