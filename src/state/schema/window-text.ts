import { formatDuration } from '../../base/durations.js';
import type { Descriptor } from './descriptor.js';

/** Names a state's windows for people, as in `hopping 7d every 1d`. Returns undefined if it has none. */
export function showWindow({ window }: Descriptor): string | undefined {
  if (!window) return undefined;
  const { type, sizeMs, slideMs } = window;
  const slide = slideMs > 0 ? ` every ${formatDuration(slideMs)}` : '';
  return `${type} ${type === 'session' ? 'gap ' : ''}${formatDuration(sizeMs)}${slide}`;
}
