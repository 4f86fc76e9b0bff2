import { isDeepStrictEqual } from 'node:util';
import type { Pacer } from '../base/concurrency/pacer.js';
import { EbbError } from '../base/errors.js';
import { capture } from '../snapshot/capture/capture.js';
import { readSnapshots, writeSnapshot } from '../snapshot/format/file.js';
import { countEntries, type Restored, type RestoreOptions, restore } from '../snapshot/restore/restore.js';
import type { Source } from '../snapshot/source.js';
import { loadMetadata, type StoreMetadata } from '../state/metadata.js';
import { listPositions } from '../state/positions.js';
import { isMetadata } from '../state/transfer/stored-records.js';
import type { DiskSpace } from '../storage/disk-space.js';
import { HashedKey, type Write } from '../storage/key-value.js';
import { WriteBatch } from '../storage/memtable/write-batch.js';
import { mergeRuns } from '../storage/runs/merge.js';
import { readRun } from '../storage/runs/run-file.js';
import type { ScratchBuilder, StoreBuilder } from '../store/builder/store-builder.js';
import { verifyView } from '../store/maintenance/admin-tasks.js';
import { Catalog, type CheckpointRef } from './catalog.js';
import { recordsOfChain } from './chain-records.js';
import { Downloads, forEachFile } from './downloads.js';
import { asDamage, downloadFile, isDamage, locateDamage } from './files.js';
import type { Checkpoint, StoredFile } from './manifest/manifest.js';
import type { Manifests } from './manifest/manifests.js';
import { readSnapshotChain } from './snapshot-chain.js';

const WHOLE: RestoreOptions = { split: undefined, positions: undefined };

export interface ReaderContext {
  readonly manifests: Manifests;
  readonly pacer: Pacer;
  readonly disk: Pick<DiskSpace, 'checkScratch'>;
  readonly withScratch: <T>(work: (path: string) => Promise<T>) => Promise<T>;
  readonly newBuilder: () => Promise<ScratchBuilder>;
}

export type Schema = Pick<StoreMetadata, 'options' | 'states'>;

/** Builds stores from checkpoints. Damage is a CORRUPT_SNAPSHOT that names the checkpoint. */
export class CheckpointReader {
  private readonly catalog: Catalog;

  constructor(private readonly context: ReaderContext) {
    this.catalog = new Catalog(context.manifests);
  }

  /** Fills an empty builder from one or more checkpoints. */
  async restore(
    builder: StoreBuilder,
    refs: readonly CheckpointRef[],
    options: RestoreOptions,
  ): Promise<Restored> {
    const [only, ...others] = refs;
    if (!only || others.length > 0 || options.split || options.positions) {
      return restore(builder, this.sources(refs), options, this.context.pacer).catch(
        async (error: unknown) => {
          // A checkpoint that was deleted while it was read is not damaged.
          if (isDamage(error)) for (const ref of refs) await this.catalog.find(ref);
          throw error;
        },
      );
    }
    await this.load(builder, only.store, await this.catalog.find(only));
    return { entries: countEntries(builder), positions: listPositions(builder.session.kv) };
  }

  /** Fills an empty builder with the checkpoint as it is. */
  async load(builder: StoreBuilder, store: string, checkpoint: Checkpoint): Promise<void> {
    const { manifests, pacer, disk, withScratch } = this.context;
    if (!checkpoint.cut) {
      await this.reading(store, checkpoint, () =>
        restore(builder, readSnapshotChain(manifests.repository, store, checkpoint), WHOLE, pacer),
      );
      return;
    }
    await withScratch(async (folder) => {
      const downloads = new Downloads(manifests.repository, disk, store, folder);
      const runs = await this.reading(store, checkpoint, (files) => downloads.fetch(files));
      await builder.load(recordsOfChain(runs), pacer).catch((error: unknown) => {
        throw locateDamage(asDamage(error), store, checkpoint.id);
      });
    });
    builder.session.change({ ownership: { ...builder.session.metadata.ownership, ownerId: '' } });
  }

  /** Yields each checkpoint as a snapshot would have it. One of runs is first built in scratch. */
  async *sources(refs: readonly CheckpointRef[]): AsyncGenerator<Source, void> {
    const { manifests, pacer, newBuilder } = this.context;
    for (const ref of refs) {
      const checkpoint = await this.catalog.find(ref);
      if (!checkpoint.cut) {
        yield* readSnapshotChain(manifests.repository, ref.store, checkpoint);
        continue;
      }
      const { builder, remove } = await newBuilder();
      try {
        await this.load(builder, ref.store, checkpoint);
        yield capture(ref.store, (await builder.view()).session, pacer);
      } finally {
        await remove();
      }
    }
  }

  /** Restores the checkpoint in scratch, and checks the result as `Verify` does. Returns its number of entries. */
  async verify(store: string, checkpoint: Checkpoint): Promise<number> {
    const { pacer, newBuilder } = this.context;
    const { builder, remove } = await newBuilder();
    try {
      await this.load(builder, store, checkpoint);
      const view = await builder.view();
      const [problem] = await verifyView(view, pacer);
      if (problem) throw new EbbError('CORRUPT_SNAPSHOT', problem);
      // Runs are loaded as they are, but a merge or a partition takes them by the rules of a snapshot.
      if (checkpoint.cut)
        for await (const { batches } of readSnapshots(writeSnapshot(capture(store, view.session, pacer))))
          for await (const _batch of batches) await pacer.giveWay();
      return countEntries(builder);
    } catch (error) {
      throw locateDamage(asDamage(error), store, checkpoint.id);
    } finally {
      await remove();
    }
  }

  /** Returns the checkpoint's options and states. It reads only the start of each file. */
  schemaOf(store: string, checkpoint: Checkpoint): Promise<Schema> {
    const { repository } = this.context.manifests;
    return this.reading(store, checkpoint, async (files) => {
      if (!checkpoint.cut) {
        for await (const { header } of readSnapshotChain(repository, store, checkpoint))
          return {
            options: header.options,
            states: new Map(header.states.map((state) => [state.name, state])),
          };
      }
      const writes = await forEachFile(files, (file) =>
        metadataIn(downloadFile(repository, store, file)).catch((error: unknown) => {
          throw locateDamage(error, store, checkpoint.id, file);
        }),
      );
      try {
        return loadMetadata(WriteBatch.of(writes.flat()));
      } catch (error) {
        throw asDamage(error);
      }
    });
  }

  /** Runs `read` again if the store's holder has merged the checkpoint's files meanwhile. */
  private async reading<T>(
    store: string,
    { id, files }: Checkpoint,
    read: (files: StoredFile[]) => Promise<T>,
  ): Promise<T> {
    for (let tried = files; ; ) {
      try {
        return await read(tried);
      } catch (thrown) {
        const error = await this.causeOf(thrown, store, tried);
        if (!isDamage(error)) throw error;
        const listed = await this.catalog.find({ store, id });
        if (isDeepStrictEqual(listed.files, tried)) throw locateDamage(error, store, id);
        tried = listed.files;
      }
    }
  }

  /** A file's version is read before its checksum, so a flipped bit can pass for a later format. */
  private async causeOf(error: unknown, store: string, files: readonly StoredFile[]): Promise<unknown> {
    if (!(error instanceof EbbError) || error.reason !== 'UNSUPPORTED_FORMAT') return error;
    const checking = forEachFile(files, async (file) => {
      for await (const _chunk of downloadFile(this.context.manifests.repository, store, file));
    });
    return checking.then(
      () => error,
      (damage: unknown) => damage,
    );
  }
}

async function metadataIn(chunks: AsyncIterable<Buffer>): Promise<Write[]> {
  const writes: Write[] = [];
  for await (const changes of mergeRuns([readRun(chunks)], false)) {
    for (const { key, value } of changes) {
      if (!isMetadata(key)) return writes;
      writes.push([new HashedKey(key), value]);
    }
  }
  return writes;
}
