// Reads a checkpoint whose files are snapshots as one source: a savepoint, or a base and its deltas of format 1. It
// reads the newest file first, so that only the deltas' keys need to be kept in memory.
import { isDeepStrictEqual } from 'node:util';
import { readFiles } from '../snapshot/format/file.js';
import { corruptSnapshot } from '../snapshot/format/kind.js';
import { type Header, isExpired, type Source } from '../snapshot/source.js';
import { cellKey, hashOf, timerKey, toKey } from '../state/encoding/keys.js';
import { firstSequenceOf } from '../state/operations/lists.js';
import { isCollection, type State } from '../state/schema/descriptor.js';
import { type ChangeRecord, type CollectionRecord, isLogical } from '../state/transfer/changes.js';
import { keepsExpired, type LogicalRecord } from '../state/transfer/logical-records.js';
import { downloadFile, locateDamage } from './files.js';
import type { Checkpoint } from './manifest/manifest.js';
import type { Repository } from './repository/repository.js';

const FILTER_BITS = 20;

/** Yields exactly one source. It is a generator so that it can close a download that the caller leaves half read. */
export async function* readSnapshotChain(
  repository: Repository,
  store: string,
  checkpoint: Checkpoint,
): AsyncGenerator<Source, void> {
  const files = filesNewestFirst(repository, store, checkpoint);
  try {
    const newest = (await files.next()).value as Source<ChangeRecord>;
    const { delta: _delta, ...header } = newest.header;
    yield { header, batches: new Merge(header).batches(newest, files) };
  } finally {
    await files.return();
  }
}

async function* filesNewestFirst(
  repository: Repository,
  store: string,
  { id, files }: Checkpoint,
): AsyncGenerator<Source<ChangeRecord>, void> {
  for (const file of files.toReversed()) {
    async function* named<T>(items: AsyncIterable<T>): AsyncGenerator<T, void> {
      try {
        yield* items;
      } catch (error) {
        throw locateDamage(error, store, id, file);
      }
    }
    for await (const { header, batches } of named(readFiles(downloadFile(repository, store, file)))) {
      const isBase = header.delta === undefined;
      if (isBase !== (file === files[0]))
        throw locateDamage(
          corruptSnapshot('is out of place: a checkpoint is one base, and then deltas'),
          store,
          id,
          file,
        );
      yield { header, batches: named(batches) };
    }
  }
}

/** Merges the files, newest first, and drops the records that a newer file has made obsolete. */
class Merge {
  private readonly states: Map<number, State>;
  /** The records that a newer file has replaced or removed. */
  private readonly replaced = new Set<string>();
  /** A filter on the hashes of the replaced keys. It spares most of a base's records the look-up in `replaced`. */
  private readonly mayBeReplaced = new Uint8Array(1 << FILTER_BITS);
  /** The descriptors in older files that equal those of the newest file. */
  private readonly unchanged = new Set<State>();
  private readonly collections = new Map<string, Pick<CollectionRecord, 'appended' | 'isNew'>>();

  constructor(private readonly header: Header) {
    this.states = new Map(header.states.map((state) => [state.id, state]));
  }

  async *batches(
    newest: Source<ChangeRecord>,
    older: AsyncIterator<Source<ChangeRecord>, void>,
  ): AsyncGenerator<LogicalRecord[], void> {
    for (
      let file: IteratorResult<Source<ChangeRecord>, void> = { value: newest };
      !file.done;
      file = await older.next()
    ) {
      const { header, batches } = file.value;
      for (const state of header.states)
        if (isDeepStrictEqual(state, this.states.get(state.id))) this.unchanged.add(state);
      const collections: [string, CollectionRecord['appended'], boolean][] = [];
      for await (const batch of batches) {
        const kept: LogicalRecord[] = [];
        for (const record of batch) {
          if (record.type === 'collection') {
            collections.push([cellKey(record.state.id, record).text, record.appended, record.isNew]);
            continue;
          }
          const current =
            this.isReplaced(record, header) || !isLogical(record) ? undefined : this.asOfNow(record);
          if (current) kept.push(current);
        }
        yield Object.assign(kept, { isOfDelta: header.delta !== undefined });
      }
      // Applied only after the whole file, since a collection record affects only the entries of older files.
      for (const [cell, appended, isNew] of collections) {
        const newer = this.collections.get(cell);
        this.collections.set(cell, {
          appended: newer?.appended ?? appended,
          isNew: isNew || newer?.isNew === true,
        });
      }
      for (const id of header.delta?.wholeStates ?? []) this.states.delete(id);
    }
  }

  private isReplaced(record: Exclude<ChangeRecord, CollectionRecord>, { delta }: Header): boolean {
    const slot =
      record.type === 'expiry' || record.type === 'removed-expiry'
        ? 0
        : hashOf(record.key) >>> (32 - FILTER_BITS);
    if (delta) this.mayBeReplaced[slot] = 1;
    else if (!this.mayBeReplaced[slot]) return false;
    const identity = identityOf(record);
    if (this.replaced.has(identity)) return true;
    if (delta) this.replaced.add(identity);
    return false;
  }

  /** Returns the record under the newest descriptors and clocks, or undefined if it is gone by then. */
  private asOfNow(record: LogicalRecord): LogicalRecord | undefined {
    if (record.type === 'timer') return record;
    const state = this.states.get(record.state.id);
    if (!state) return undefined;
    if (record.type === 'expiry') return { ...record, state };
    const collection = isCollection(state) ? this.collections.get(cellKey(state.id, record).text) : undefined;
    const isAsItWas = !collection && this.unchanged.has(record.state);
    const entry = isAsItWas
      ? record
      : { ...record, state, appended: collection?.appended ?? record.appended };
    const isGone =
      collection?.isNew ||
      (state.kind.type === 'list' && entry.sequence < firstSequenceOf(state, entry)) ||
      (isExpired(this.header, entry) && !keepsExpired(state));
    return isGone ? undefined : entry;
  }
}

function identityOf(record: Exclude<ChangeRecord, CollectionRecord>): string {
  switch (record.type) {
    case 'timer':
    case 'removed-timer':
      return timerKey(record, record).text;
    case 'expiry':
    case 'removed-expiry':
      return `${record.state.id}/${record.serial}`;
    default: {
      const cell = cellKey(record.state.id, record).text;
      if (!isCollection(record.state)) return cell;
      return cell + (record.state.kind.type === 'list' ? record.sequence : toKey(record.mapKey));
    }
  }
}
