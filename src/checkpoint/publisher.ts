// `checkpoint/` keeps stores in a repository, so that they outlive a server and can move between servers. The
// Publisher in this file spools a base, or a delta of the keys in `changed-keys.ts`, uploads it with `files.ts` to the
// `repository/`, and lists it in the store's `manifest/` if `fencing/` allows. To restore, `catalog.ts` finds a
// checkpoint, and `chain.ts` merges its base and deltas into one Source.
import { Semaphore } from '../base/concurrency/semaphore.js';
import { EbbError, quote, toEbbError } from '../base/errors.js';
import { LIMITS, MIB } from '../base/limits.js';
import { capture, captureChanges } from '../snapshot/capture/capture.js';
import { Spool } from '../snapshot/capture/spool.js';
import type { Store } from '../store/store.js';
import { type ChangeBudget, ChangedKeys } from './changed-keys.js';
import { Fence, type FenceContext } from './fencing/fence.js';
import { rescue } from './fencing/rescue.js';
import { firstMissing, positionsOf, removeOrphans, removeUnlisted, spoolStore, uploadFile } from './files.js';
import {
  type Checkpoint,
  currentCheckpoint,
  listedFiles,
  type Manifest,
  type StoredFile,
  withAuthor,
  withCheckpoint,
  withoutCheckpoints,
} from './manifest/manifest.js';
import type { Swap } from './manifest/manifests.js';
import { beyondRetention, type Retention } from './manifest/retention.js';
import { repositoryUnavailable } from './repository/repository.js';

/** Limits on a chain of deltas. A longer chain would make a restore slow, or hold too many keys in memory. */
const MAX_DELTAS = 16;
const MAX_DELTA_KEYS = 500_000;
const MAX_DELTA_SHARE = 0.5;
/** Deltas this small are quick to read, whatever the size of their base. */
const SMALL_DELTA_BYTES = MIB;

/** A checkpoint starts again if the store is claimed, or its files are deleted, during the upload. */
const MAX_ATTEMPTS = 3;

export interface PublisherContext extends FenceContext {
  readonly retention: Retention;
  readonly budget: ChangeBudget;
  /** Bounds the scratch space and the memory of all stores' uploads together. */
  readonly uploads: Semaphore;
  readonly scratchPath: () => string;
}

/** The last checkpoint that this process took, to which the next checkpoint can add a delta. */
interface Parent {
  readonly files: readonly StoredFile[];
  readonly deltaKeys: number;
  readonly nextSerial: number;
  readonly changed: ChangedKeys;
}

/** Takes one store's checkpoints, one at a time. */
export class Publisher {
  readonly fence: Fence;
  /** Why the last attempt failed, if it did. */
  failure: EbbError | undefined;
  lastUploadedBytes = 0;
  private parent: Parent | undefined;
  /** The keys changed since the parent, and those changed since the capture of a checkpoint that is under way. */
  private readonly tracked = new Set<ChangedKeys>();
  private mayHaveOrphans = true;
  private readonly mutex = new Semaphore();
  private readonly rescues = new Semaphore();

  constructor(
    readonly store: Store,
    private readonly context: PublisherContext,
  ) {
    this.fence = new Fence(store, context);
    store.commitListeners.add(({ kv }) => {
      for (const changed of this.tracked) changed.add(kv.keys());
    });
    store.closed.addEventListener('abort', () => this.trackOnly(undefined));
  }

  get isBehind(): boolean {
    return this.fence.record.published?.revision !== this.store.lastCommit.revision;
  }

  publish(isSavepoint: boolean): Promise<Checkpoint> {
    return this.exclusively(() => this.publishWithRetries(isSavepoint));
  }

  /** Takes a checkpoint, unless the last one has all commits and can be restored. In that case it only prunes. */
  catchUp(): Promise<void> {
    return this.exclusively(async () => {
      if (!this.isBehind) {
        const manifest = await this.fence.confirm();
        // There is no current checkpoint if `confirm` has just added the store to an emptied repository.
        const current = currentCheckpoint(manifest);
        if (current && (await this.areIntact(current.files))) {
          if (this.pruned(manifest) !== manifest)
            await this.removeUnneededFiles(await this.fence.update((it) => this.pruned(it)));
          return;
        }
        await this.fence.forgetCheckpoint();
      }
      await this.publishWithRetries(false);
    });
  }

  /** Once this resolves for a deposed copy, discarding the copy loses nothing. */
  rescue(): Promise<void> {
    return this.rescues.run(() => rescue(this.fence, this.context));
  }

  confirm(): Promise<unknown> {
    return this.recordingFailure(() => this.fence.confirm());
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
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      // Confirm first, so that no capture is wasted on a repository that is down.
      const manifest = await this.fence.confirm();
      if (isSavepoint) checkRoomForSavepoint(manifest);
      const swap = await this.context.uploads
        .run(() =>
          Spool.at(this.context.scratchPath(), (spool) => this.attempt(manifest, isSavepoint, spool)),
        )
        .finally(() => this.trackOnly(this.parent?.changed));
      if (swap.after === swap.before) continue;
      await this.removeUnneededFiles(swap);
      return swap.after.checkpoints.at(-1) as Checkpoint;
    }
    throw repositoryUnavailable(
      `the store ${this.store.name} was claimed again, or lost its files, during each upload`,
    );
  }

  /** Captures, uploads and lists one checkpoint. Returns an unchanged manifest if it has to be taken again. */
  private async attempt(manifest: Manifest, isSavepoint: boolean, spool: Spool): Promise<Swap> {
    const { store, fence, context } = this;
    const parent = isSavepoint ? undefined : this.usableParent(manifest);
    const keys = parent?.changed.keys && [...parent.changed.keys];
    const changed = new ChangedKeys(context.budget);
    this.tracked.add(changed);
    const { revision } = store.lastCommit;
    const createdAtMs = store.context.clock.nowMs();
    const { metadata, header } = await spoolStore(store, spool, (session) =>
      parent && keys
        ? captureChanges(store.name, session, keys, parent.nextSerial, store.context.pacer)
        : capture(store.name, session, store.context.pacer),
    );

    const hadOrphans = this.mayHaveOrphans;
    this.mayHaveOrphans = true;
    const inherited = parent?.files ?? [];
    const files = [
      ...inherited,
      await uploadFile(context.manifests.repository, manifest, spool, store.closed),
    ];
    if (!(await this.areIntact(files))) return { before: manifest, after: manifest };
    const checkpoint = { isSavepoint, createdAtMs, files, positions: positionsOf(header) };
    const swap = await fence.update((latest) => {
      // If the epoch has changed, the new holder may have removed the upload as an orphan.
      if (latest.epoch !== manifest.epoch || !areListed(inherited, latest)) return latest;
      return this.pruned(
        withCheckpoint(withAuthor(latest, { copy: fence.record.copy, revision }), checkpoint),
      );
    });
    if (swap.after === swap.before) return swap;

    // An earlier holder's upload can end at any time, so each base looks for orphans too.
    this.mayHaveOrphans = hadOrphans || !parent;
    this.lastUploadedBytes = spool.sizeBytes;
    if (!isSavepoint) {
      const deltaKeys = parent && keys ? parent.deltaKeys + keys.length : 0;
      this.parent = { files, deltaKeys, nextSerial: metadata.counters.nextSerial, changed };
    }
    await fence.save({ published: { revision, atMs: createdAtMs }, swaps: swap.after.swaps });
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
    this.parent = undefined;
    return false;
  }

  private usableParent(manifest: Manifest): Parent | undefined {
    const { parent } = this;
    if (!parent?.changed.keys || !areListed(parent.files, manifest)) return undefined;
    const [base, ...deltas] = parent.files;
    const deltaBytes = deltas.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
    const isShort =
      deltas.length < MAX_DELTAS &&
      parent.deltaKeys + parent.changed.keys.size <= MAX_DELTA_KEYS &&
      deltaBytes <= Math.max(SMALL_DELTA_BYTES, MAX_DELTA_SHARE * (base?.sizeBytes ?? 0));
    return isShort ? parent : undefined;
  }

  private pruned(manifest: Manifest): Manifest {
    const gone = beyondRetention(manifest, this.context.retention, this.store.context.clock.nowMs());
    return gone.length > 0 ? withoutCheckpoints(manifest, gone) : manifest;
  }

  /** A failure is only logged: the checkpoint is valid anyway, and a later search for orphans finds the files. */
  private async removeUnneededFiles(swap: Swap): Promise<void> {
    const { repository } = this.context.manifests;
    try {
      await removeUnlisted(repository, swap);
      if (!this.mayHaveOrphans || swap.after === swap.before) return;
      await removeOrphans(this.context.manifests, swap.after);
      this.mayHaveOrphans = false;
    } catch (err) {
      this.mayHaveOrphans = true;
      this.context.log.warn({ store: this.store.name, err }, 'Could not remove unneeded checkpoint files');
    }
  }

  private trackOnly(kept: ChangedKeys | undefined): void {
    for (const changed of this.tracked) {
      if (changed === kept) continue;
      changed.discard();
      this.tracked.delete(changed);
    }
  }
}

function areListed(files: readonly StoredFile[], manifest: Manifest): boolean {
  const listed = listedFiles(manifest);
  return files.every(({ name }) => listed.has(name));
}

function checkRoomForSavepoint({ store, checkpoints }: Manifest): void {
  if (checkpoints.filter(({ isSavepoint }) => isSavepoint).length < LIMITS.savepoints) return;
  throw new EbbError(
    'LIMIT_REACHED',
    `The store ${quote(store)} has ${LIMITS.savepoints} savepoints. Delete some.`,
  );
}
