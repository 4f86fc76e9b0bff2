import { Cell } from '../state/cell.js';
import { addressOf } from '../state/encoding/keys.js';
import type { Address } from '../state/operations/operation.js';
import type { State } from '../state/schema/descriptor.js';
import type { HotKey } from './skew-tracker.js';
import type { Store } from './store.js';

const REPORTED = 10;

export interface LargeCollection extends Address {
  readonly entries: number;
  readonly sizeBytes: number;
}

export interface Skew {
  /** Weighted as those of the hot keys are. */
  readonly operations: number;
  readonly hotKeys: readonly HotKey[];
  /** Among those that were used since the store was opened. */
  readonly largestCollections: readonly LargeCollection[];
  readonly shardEntries: readonly number[];
}

export function skewOf(store: Store, stateName: string): Skew {
  const session = store.latest();
  const state: State = session.state(stateName);
  const usage = store.usage.of(state);
  const collections = [...usage.large.keys()].flatMap((key) => {
    const { head } = new Cell(session, state, key);
    usage.noteSize(key, head?.count ?? 0);
    return head ? [{ ...addressOf(key), entries: head.count, sizeBytes: head.sizeBytes }] : [];
  });
  const hotKeys = usage.hottest().slice(0, REPORTED);
  return {
    operations: usage.operations,
    hotKeys,
    largestCollections: collections.sort((a, b) => b.entries - a.entries).slice(0, REPORTED),
    shardEntries: session.tally(state).shardEntries,
  };
}
