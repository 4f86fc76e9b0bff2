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
  /** All operations on the state. As for hot keys, their weight halves each minute. */
  readonly operations: number;
  readonly hotKeys: readonly HotKey[];
  /** The largest of the collections that were used since the store was opened. */
  readonly largestCollections: readonly LargeCollection[];
  readonly shardEntries: readonly number[];
}

export function skewOf(store: Store, stateName: string): Skew {
  const session = store.latest();
  const state: State = session.state(stateName);
  const skew = store.skew.of(state);
  const collections = [...skew.large.keys()].flatMap((key) => {
    const { header } = new Cell(session, state, key);
    skew.noteSize(key, header?.count ?? 0);
    return header ? [{ ...addressOf(key), entries: header.count, sizeBytes: header.sizeBytes }] : [];
  });
  const hotKeys = skew.hottest().slice(0, REPORTED);
  return {
    operations: skew.operations,
    hotKeys,
    largestCollections: collections.sort((a, b) => b.entries - a.entries).slice(0, REPORTED),
    shardEntries: session.statisticsOf(state).shardEntries,
  };
}
