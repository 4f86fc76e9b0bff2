// `checkpoint/` keeps stores in a repository, so that they outlive a server and can move between servers. The
// Publisher in this file gets a delta from the store's change log, or one of `whole-files.ts`, uploads it with
// `files.ts` to the `repository/`, and lists it in the store's `manifest/` if `fencing/` allows. `merger.ts` then keeps
// the chain short, by `chain-policy.ts`. To restore, `catalog.ts` finds a checkpoint, and `reader.ts` builds a store
// from its `downloads.ts` and their `chain-records.ts`, or from its `snapshot-chain.ts`.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Semaphore } from '../base/concurrency/semaphore.js';
import { EbbError, quote, toEbbError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { listPositions, positionToJson } from '../state/positions.js';
import type { ChangeLog } from '../storage/runs/change-log.js';
import { sweepRecent } from '../store/maintenance/sweep-recent.js';
import type { Store } from '../store/store.js';
import { Fence, type FenceContext } from './fencing/fence.js';
import { rescue } from './fencing/rescue.js';
import { firstMissing, type LocalFile, removeOrphans, removeUnlisted, uploadFile } from './files.js';
import {
  type Checkpoint,
  currentCheckpoint,
  filesFolder,
  hasPublished,
  listedFiles,
  type Manifest,
  newFileName,
  parentCheckpoint,
  type StoredFile,
  withAuthor,
  withCheckpoint,
  withMerged,
  withoutCheckpoints,
} from './manifest/manifest.js';
import type { Swap } from './manifest/manifests.js';
import { beyondRetention, nextDeletionMs, type Retention } from './manifest/retention.js';
import { type ChainOwner, Merger, type MergerContext } from './merger.js';
import { repositoryUnavailable } from './repository/repository.js';
import { writeBase, writeSavepoint } from './whole-files.js';

/** A checkpoint starts again if the store is claimed, or its files are deleted, during the upload. */
const MAX_ATTEMPTS = 3;

export interface PublisherContext extends FenceContext, MergerContext {
  readonly retention: Retention;
  /** These bound the scratch space and the memory of all stores' uploads together. */
  readonly wholeUploads: Semaphore;
  readonly deltaUploads: Semaphore;
}

/** What a checkpoint uploads. `write` is called at the moment that the checkpoint is of. */
interface Content {
  readonly isSavepoint: boolean;
  /** The checkpoint to which it is a delta. */
  readonly parent?: Checkpoint;
  readonly cut?: string;
  /** Resolves to undefined if the changes are lost. */
  readonly write: () => Promise<LocalFile | undefined>;
}

/** Takes one store's checkpoints, one at a time. */
export class Publisher implements ChainOwner {
  readonly fence: Fence;
  readonly merger: Merger;
  /** Why the last attempt failed, if it did. */
  failure: EbbError | undefined;
  lastUploadedBytes = 0;
  /** As this server last saw it. */
  manifest: Manifest | undefined;
  /** When retention next deletes something from that manifest. */
  private pruning: { readonly manifest: Manifest; readonly atMs: number } | undefined;
  private readonly changes: ChangeLog;
  private writeCountAtLastSweep = 0;
  private mayHaveOrphans = true;
  private readonly mutex = new Semaphore();
  private readonly rescues = new Semaphore();

  constructor(
    readonly store: Store,
    private readonly context: PublisherContext,
  ) {
    this.fence = new Fence(store, context);
    this.merger = new Merger(store, this, context);
    this.changes = store.engine.changes as ChangeLog;
  }

  get isBehind(): boolean {
    return this.fence.record.published?.revision !== this.store.lastCommit.revision;
  }

  /** Whether the repository has all of the store, as far as this server knows, and retention has nothing to do yet. */
  get isIdle(): boolean {
    const { manifest, store, context } = this;
    if (!manifest || !currentCheckpoint(manifest) || this.isBehind || this.failure || this.fence.isDeposed)
      return false;
    const nowMs = store.context.clock.nowMs();
    if (this.pruning?.manifest !== manifest)
      this.pruning = { manifest, atMs: nextDeletionMs(manifest, context.retention, nowMs) ?? Infinity };
    return nowMs < this.pruning.atMs;
  }

  publish(isSavepoint: boolean): Promise<Checkpoint> {
    return this.exclusively(() => this.publishWithRetries(isSavepoint));
  }

  /** Takes a checkpoint that shares no file with an earlier one. No merge of earlier files outlasts the call. */
  async publishBase(): Promise<Checkpoint> {
    const checkpoint = await this.exclusively(async () => {
      await this.changes.resumeFrom(undefined);
      return this.publishWithRetries(false);
    });
    await this.merger.settled();
    return checkpoint;
  }

  /** Takes a checkpoint, unless the last one has all commits and can be restored. In that case it only prunes. */
  catchUp(): Promise<void> {
    return this.exclusively(async () => {
      if (!this.isBehind) {
        const manifest = await this.readManifest();
        // There is no current checkpoint if `confirm` has just added the store to an emptied repository.
        const current = currentCheckpoint(manifest);
        if (current && (await this.areIntact(current.files))) {
          if (this.pruned(manifest) !== manifest)
            await this.afterSwap(await this.fence.update((it) => this.pruned(it)));
          return;
        }
        await this.fence.forgetCheckpoint();
      }
      await this.publishWithRetries(false);
    });
  }

  /** Takes a checkpoint, unless one that was under way has this revision. */
  cover(revision: number): Promise<void> {
    return this.exclusively(async () => {
      if ((this.fence.record.published?.revision ?? -1) < revision) await this.publishWithRetries(false);
    });
  }

  /** Once this resolves for a deposed copy, discarding the copy loses nothing. */
  rescue(): Promise<void> {
    return this.rescues.run(() => rescue(this.fence, this.context));
  }

  confirm(): Promise<unknown> {
    return this.recordingFailure(() => this.readManifest());
  }

  async replaceFiles(epoch: number, inputs: readonly StoredFile[], merged: StoredFile): Promise<void> {
    const { repository } = this.context.manifests;
    const swap = await this.mutex.run(async () => {
      if (await firstMissing(repository, this.store.name, [merged]))
        throw repositoryUnavailable('a merged file is gone');
      // If the epoch has changed, the new holder may have removed the upload as an orphan.
      const swap = await this.fence.update((latest) =>
        latest.epoch === epoch ? withMerged(latest, inputs, merged) : latest,
      );
      if (!listedFiles(swap.after).has(merged.name))
        await repository.remove(`${filesFolder(this.store.name)}/${merged.name}`);
      this.manifest = swap.after;
      this.merger.review(swap.after);
      return swap;
    });
    // Removing many or large files takes long, so the next checkpoint does not wait for it.
    await this.tidying(() => removeUnlisted(repository, swap));
  }

  distrust(files: readonly StoredFile[], error: unknown): Promise<void> {
    return this.mutex.run(async () => {
      const chain = parentCheckpoint(await this.fence.confirm())?.files ?? [];
      // Otherwise the files were only replaced or deleted while they were read.
      if (!files.every(({ name }) => chain.some((file) => file.name === name))) return;
      this.context.log.error(
        { store: this.store.name, err: error },
        'A checkpoint is damaged. Taking a new base',
      );
      await this.changes.resumeFrom(undefined);
      await this.fence.forgetCheckpoint();
    });
  }

  suspectOrphans(): void {
    this.mayHaveOrphans = true;
  }

  private async readManifest(): Promise<Manifest> {
    this.manifest = await this.fence.confirm();
    return this.manifest;
  }

  private exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.run(() => this.recordingFailure(work));
  }

  private async recordingFailure<T>(work: () => Promise<T>): Promise<T> {
    try {
      this.store.closed.throwIfAborted();
      const result = await work();
      this.failure = undefined;
      return result;
    } catch (thrown) {
      const failure = toEbbError(this.store.closed.reason ?? thrown);
      this.failure = failure;
      // Rescue a deposed copy now, since the server may not run for long. The schedule retries if this fails.
      await Promise.allSettled([this.rescue()]);
      throw failure;
    }
  }

  private async publishWithRetries(isSavepoint: boolean): Promise<Checkpoint> {
    for (let tries = 0; tries < MAX_ATTEMPTS; tries++) {
      // Confirm first, so that no capture is wasted on a repository that is down.
      const manifest = await this.fence.confirm();
      if (isSavepoint) checkRoomForSavepoint(manifest);
      const attempt = isSavepoint ? this.attemptSavepoint(manifest) : this.attemptCheckpoint(manifest);
      const swap = await attempt.catch((error: unknown) => {
        this.suspectOrphans();
        throw error;
      });
      if (swap) {
        await this.afterSwap(swap);
        return swap.after.checkpoints.at(-1) as Checkpoint;
      }
      this.suspectOrphans();
    }
    throw repositoryUnavailable(
      `the store ${this.store.name} was claimed again, or lost its files, during each upload`,
    );
  }

  private attemptSavepoint(manifest: Manifest): Promise<Swap | undefined> {
    return this.withWholeFile((path) =>
      this.attempt(manifest, { isSavepoint: true, write: () => writeSavepoint(this.store, path) }),
    );
  }

  /** Takes a delta if the change log reaches back to the last checkpoint, and otherwise a base. */
  private async attemptCheckpoint(manifest: Manifest): Promise<Swap | undefined> {
    const { store, changes, context } = this;
    await sweepRecent(store, store.writeCount - this.writeCountAtLastSweep);
    this.writeCountAtLastSweep = store.writeCount;
    const parent = parentCheckpoint(manifest);
    const cut = randomUUID();
    const makeCut = (): Promise<void> => {
      // A restore must not bring back what has expired by now.
      store.clock.readAsHeld();
      store.saveClock();
      return changes.cut(cut);
    };
    if (await changes.resumeFrom(parent?.cut)) {
      const write = (): Promise<LocalFile | undefined> => makeCut().then(() => changes.delta());
      return context.deltaUploads.run(() =>
        this.attempt(manifest, { isSavepoint: false, parent, cut, write }),
      );
    }
    if (changes.loss)
      context.log.warn(
        { store: store.name, err: changes.loss },
        'Lost track of the changes. Taking a new base',
      );
    changes.loss = undefined;
    // An earlier holder's upload can end at any time, so each base looks for orphans too.
    this.suspectOrphans();
    return this.withWholeFile((path) => {
      const write = async (): Promise<LocalFile> => {
        // The base is of use even if the cut fails, though the next checkpoint must then be one too.
        const cutting = makeCut().catch((error: unknown) => changes.discard(error));
        const { reader, release } = await store.pin();
        return cutting.then(() => writeBase(reader, path, store.context.pacer)).finally(release);
      };
      return this.attempt(manifest, { isSavepoint: false, cut, write });
    });
  }

  private withWholeFile<T>(work: (path: string) => Promise<T>): Promise<T> {
    return this.context.wholeUploads.run(() => this.context.withScratch(work));
  }

  /** Writes, uploads and lists one checkpoint. Returns undefined if it has to be taken again. */
  private async attempt(
    { epoch }: Manifest,
    { isSavepoint, parent, cut, write }: Content,
  ): Promise<Swap | undefined> {
    const { store, fence, context } = this;
    const { revision, unreplayableRevision } = store.lastCommit;
    const createdAtMs = store.context.clock.nowMs();
    const positions = listPositions(store.engine).map(positionToJson);
    const local = await write();
    if (!local) return undefined;

    const name = newFileName(epoch, isSavepoint ? 'ebb' : 'run');
    const uploaded = await uploadFile(context.manifests.repository, store.name, name, local, store.closed);
    const files = [...(parent?.files ?? []), uploaded];
    if (!(await this.areIntact(files))) return undefined;
    const swap = await fence.update((latest) => {
      // If the epoch has changed, the new holder may have removed the upload as an orphan.
      if (latest.epoch !== epoch || (parent && !isDeepStrictEqual(parent, parentCheckpoint(latest))))
        return latest;
      const { copy } = fence.record;
      const isReplayable = hasPublished(latest, { copy, revision: unreplayableRevision });
      const checkpoint = { isSavepoint, createdAtMs, cut, files, positions };
      return this.pruned(withCheckpoint(withAuthor(latest, { copy, revision }), checkpoint, isReplayable));
    });
    if (swap.after === swap.before) return undefined;

    this.lastUploadedBytes = local.sizeBytes;
    await fence.save({ published: { revision, atMs: createdAtMs }, swaps: swap.after.swaps });
    if (cut) await this.changes.resumeFrom(cut);
    return swap;
  }

  /** Whether the repository has all the files. If it does not, the next checkpoint is a base. */
  private async areIntact(files: readonly StoredFile[]): Promise<boolean> {
    const { manifests, log } = this.context;
    const missing = await firstMissing(manifests.repository, this.store.name, files);
    if (!missing) return true;
    log.error(
      { store: this.store.name, file: missing.name },
      'A checkpoint file is missing or cut short. Taking a new base',
    );
    await this.changes.resumeFrom(undefined);
    return false;
  }

  private pruned(manifest: Manifest): Manifest {
    const gone = beyondRetention(manifest, this.context.retention, this.store.context.clock.nowMs());
    return gone.length > 0 ? withoutCheckpoints(manifest, gone) : manifest;
  }

  private async afterSwap(swap: Swap): Promise<void> {
    const { manifests } = this.context;
    this.manifest = swap.after;
    await this.tidying(async () => {
      await removeUnlisted(manifests.repository, swap);
      if (!this.mayHaveOrphans || swap.after === swap.before) return;
      this.mayHaveOrphans = false;
      await removeOrphans(manifests, swap.after, this.merger.uploading);
    });
    this.merger.review(swap.after);
  }

  /** A failure is only logged: the checkpoint is valid anyway, and a later search for orphans finds the files. */
  private async tidying(remove: () => Promise<void>): Promise<void> {
    try {
      await remove();
    } catch (err) {
      this.mayHaveOrphans = true;
      this.context.log.warn({ store: this.store.name, err }, 'Could not remove unneeded checkpoint files');
    }
  }
}

function checkRoomForSavepoint({ store, checkpoints }: Manifest): void {
  if (checkpoints.filter(({ isSavepoint }) => isSavepoint).length < LIMITS.savepoints) return;
  throw new EbbError(
    'LIMIT_REACHED',
    `The store ${quote(store)} has ${LIMITS.savepoints} savepoints. Delete some.`,
  );
}
