import { sliceOfLatin1 } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import { type Key, type KeyRange, prefixEnd, type Reader, resumed } from '../../storage/key-value.js';
import { POINT } from '../cell.js';
import {
  cellKeyOf,
  elementPrefix,
  firstCellKey,
  SHARDS,
  serialOf,
  Table,
  tablePrefix,
  toBytes,
  toKey,
} from '../encoding/keys.js';
import {
  type CollectionHeader,
  decodeCollectionHeader,
  decodeEntry,
  type StoredEntry,
} from '../encoding/records.js';
import { isCollection, type State } from '../schema/descriptor.js';
import { type WindowStep, windowSteps } from '../windows/window-steps.js';
import { firstSequenceOf } from './lists.js';

/** One record of a state's data. Headers and garbage are steps too, so that callers can bound their work. */
export type Step =
  | { readonly type: 'header'; readonly key: Key; readonly header: CollectionHeader }
  | { readonly type: 'garbage' | 'bookkeeping'; readonly key: Key }
  | WindowStep
  | {
      /** A `trimmed` element lies beyond a list cap that was just lowered, and awaits removal. */
      readonly type: 'entry' | 'trimmed';
      readonly key: Key;
      readonly cell: Key;
      readonly sub: Slice;
      readonly entry: StoredEntry;
      readonly header: CollectionHeader | undefined;
    };

export function sizeOfStep(step: Step): number {
  if (step.type === 'window') return step.payload.length;
  return 'entry' in step ? step.entry.payload.length : 0;
}

/** Yields a state's records in key order, from `resumeAt` on. Finish or close it before a write or `await`. */
export function* walk(
  reader: Reader,
  state: State,
  resumeAt: Key = '',
  keyPrefix?: Buffer,
): Generator<Step, void> {
  for (let shard = 0; shard < SHARDS; shard++) {
    yield* walkRange(reader, state, resumed(shardRange(state, shard, keyPrefix), resumeAt));
  }
}

/** Yields a state's records in a range inside one shard. Finish or close it before a write or `await`. */
export function* walkRange(reader: Reader, state: State, keys: KeyRange): Generator<Step, void> {
  if (keys.from >= keys.to) return;
  if (state.window)
    yield* windowSteps(reader, state, keys, (stored) => walkCollections(reader, state, stored));
  else if (isCollection(state)) yield* walkCollections(reader, state, keys);
  else {
    for (const [key, record] of reader.range(keys)) {
      yield { type: 'entry', key, cell: key, sub: POINT, entry: decodeEntry(record), header: undefined };
    }
  }
}

function* walkCollections(reader: Reader, state: State, keys: KeyRange): Generator<Step, void> {
  let cell: Key | undefined;
  let header: CollectionHeader | undefined;
  let prefix: Key | undefined;
  for (const [key, record] of reader.range(keys)) {
    if (cell === undefined || !key.startsWith(cell)) {
      cell = cellKeyOf(key);
      const headerRecord = key === cell ? record : reader.get(cell);
      header = headerRecord && decodeCollectionHeader(headerRecord);
      prefix = header && elementPrefix(cell, header.generation);
    }
    if (header && key === cell) yield { type: 'header', key, header };
    else if (header && prefix && key.startsWith(prefix)) {
      const sub = sliceOfLatin1(key, prefix.length);
      const isTrimmed = state.isBeingTrimmed && serialOf(sub) < firstSequenceOf(state, header);
      yield {
        type: isTrimmed ? 'trimmed' : 'entry',
        key,
        cell,
        sub,
        entry: decodeEntry(record, header),
        header,
      };
    } else yield { type: 'garbage', key };
  }
}

function shardRange(state: State, shard: number, keyPrefix: Buffer | undefined): KeyRange {
  const whole = tablePrefix(Table.data, state.id, shard);
  if (!keyPrefix) return { from: whole, to: prefixEnd(whole) };
  const keyEnd = prefixEnd(toKey(keyPrefix));
  return {
    from: firstCellKey(state.id, shard, keyPrefix),
    to: keyEnd === '' ? prefixEnd(whole) : firstCellKey(state.id, shard, toBytes(keyEnd)),
  };
}
