// The windows' clock is the state's, moved so that a window is closed exactly when the clock has reached its end.

import type { Slice } from '../../base/slices/slice.js';
import type { Floor } from '../metadata.js';
import { partitionOf } from '../partitioners.js';
import { closesWindows, type Descriptor, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';

/** A watermark says that its own millisecond is over, so a window in event time closes 1 ms before its end. */
export function leadMs(state: Descriptor): number {
  return state.timeDomain === 'event' && closesWindows(state) ? 1 : 0;
}

export function windowClockMs(session: Session, state: State, key: Slice): number {
  const { floors } = session.metadata.progress;
  const clockMs = session.clockOf(state);
  const floorMs =
    floors && state.timeDomain === 'event' && !session.hasWaited ? floorOf(floors, key) : -Infinity;
  return Math.max(clockMs, floorMs) + leadMs(state);
}

/** After a merge, a key keeps the watermark of the store that it came from, so that nothing fires twice. */
export function floorOf(floors: readonly Floor[], key: Slice): number {
  let floorMs = -Infinity;
  for (const { partitioner, watermarksMs } of floors) {
    const index = partitioner ? partitionOf(key.asBuffer(), partitioner, watermarksMs.length) : 0;
    floorMs = Math.max(floorMs, watermarksMs[index] as number);
  }
  return floorMs;
}
