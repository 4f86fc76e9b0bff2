// `restore/` builds one store from one or more Sources, which is also how stores are merged and rescaled. For each
// source, `merge-headers.ts` merges its descriptors and clocks, `partition-filter.ts` selects the records of the
// wanted partition, and this file writes those records to a StoreBuilder.
import type { Pacer } from '../../base/concurrency/pacer.js';
import { type EbbError, invalidOperation, quote } from '../../base/errors.js';
import { firstSequenceOf } from '../../state/operations/lists.js';
import type { Position } from '../../state/operations/operation.js';
import { setPosition } from '../../state/positions.js';
import { isCollection, isOperatorState } from '../../state/schema/descriptor.js';
import { setTimer } from '../../state/timers/timers.js';
import { EntryImporter, importExpiry } from '../../state/transfer/import-records.js';
import { type EntryRecord, keepsExpired, type LogicalRecord } from '../../state/transfer/logical-records.js';
import { sweep } from '../../state/ttl/sweep.js';
import { deadlineOf } from '../../state/ttl/ttl.js';
import type { StoreBuilder } from '../../store/builder/store-builder.js';
import { SLICE_WORK } from '../../store/maintenance/slices.js';
import { corruptSnapshot } from '../format/kind.js';
import { type Header, isExpired, type Source } from '../source.js';
import { mergeHeader, noteFloors, sourcesConflict } from './merge-headers.js';
import { PartitionFilter, type Split } from './partition-filter.js';

export interface RestoreOptions {
  /** The partition to keep. If unset, all records are kept. */
  readonly split: Split | undefined;
  /** The new store's positions. If unset, it takes those of its source, which must be a single one and not split. */
  readonly positions: readonly Position[] | undefined;
}

export interface Restored {
  readonly entries: number;
  readonly positions: readonly Position[];
}

/** Fills an empty builder from one or more sources. */
export async function restore(
  builder: StoreBuilder,
  sources: AsyncIterable<Source>,
  options: RestoreOptions,
  pacer: Pacer,
): Promise<Restored> {
  const filter = new PartitionFilter(options.split);
  let sourcePositions: readonly Position[] = [];
  const progresses: Header['progress'][] = [];
  for await (const { header, batches } of sources) {
    const count = progresses.push(header.progress);
    const isFirst = count === 1;
    if (header.positions.length > 0) sourcePositions = header.positions;
    if (sourcePositions.length > 0 && !options.positions && (options.split || !isFirst)) {
      throw invalidOperation(
        'The sources have positions, which cannot be merged or split. State the new ones.',
      );
    }
    if (count === 2) await expireAll(builder, pacer);
    mergeHeader(builder.session, header, isFirst);
    filter.startSource(header);
    const reading = {
      header,
      isFirst,
      filter,
      entries: new EntryImporter(builder.session, builder.session.metadata.counters.nextSerial),
    };
    for await (const batch of batches) {
      builder.expectKeyOrder(!batch.isOfDelta);
      addAll(builder, batch, reading);
      await builder.spill();
      await pacer.giveWay();
    }
    await builder.settle();
    filter.endSource();
  }
  filter.checkSourceCount();
  noteFloors(builder.session, progresses, options.split?.sourceCount ? options.split.partitioner : undefined);

  const positions = options.positions ?? sourcePositions;
  for (const position of positions) setPosition(builder.session, { type: 'setPosition', ...position });
  return { entries: countEntries(builder), positions };
}

export function countEntries({ session }: StoreBuilder): number {
  return [...session.metadata.statistics.values()].reduce((sum, { entries }) => sum + entries, 0);
}

interface Reading {
  readonly header: Header;
  readonly isFirst: boolean;
  readonly filter: PartitionFilter;
  readonly entries: EntryImporter;
}

function addAll(builder: StoreBuilder, records: readonly LogicalRecord[], reading: Reading): void {
  const { session } = builder;
  for (const record of records) {
    if (!reading.filter.includes(record)) continue;
    if (record.type === 'timer') setTimer(session, record, record);
    else if (record.type === 'expiry') importExpiry(session, session.state(record.state.name), record);
    else addEntry(builder, record, reading);
  }
}

function addEntry(builder: StoreBuilder, record: EntryRecord, reading: Reading): void {
  const { session } = builder;
  const { header, isFirst, entries } = reading;
  const state = session.state(record.state.name);
  if (state.kind.type === 'list' && record.sequence < firstSequenceOf(state, record)) return;
  if (isExpired(header, record) && (state.notifyOnExpiry || !isFirst || !keepsExpired(state))) {
    if (state.notifyOnExpiry)
      importExpiry(session, state, { ...record, expiresAtMs: deadlineOf(state, record) });
  } else if (isCollection(state) && isOperatorState(state)) entries.addAtEnd(state, record);
  else if (!entries.add(state, record)) throw duplicate(reading);
}

function duplicate({ header, isFirst }: Reading): EbbError {
  if (isFirst) return corruptSnapshot('holds an entry twice');
  return sourcesConflict(
    `Source ${quote(header.store)} holds a key that an earlier source holds in the same state. Merge only stores whose keys differ.`,
  );
}

/**
 * Removes the expired entries that the first source kept. The merged event clock may be lower than that source's, and
 * would otherwise revive them.
 */
async function expireAll(builder: StoreBuilder, pacer: Pacer): Promise<void> {
  for (const state of builder.session.metadata.states.values()) {
    while (!sweep(builder.session, state, { workLimit: builder.session.work + SLICE_WORK })) {
      await builder.spill();
      await pacer.giveWay();
    }
  }
}
