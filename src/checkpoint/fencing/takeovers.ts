// The manifest swaps by which a server takes a store that it has no usable copy of, replaces a store, or gives one up.
// A server that keeps its copy swaps through that copy's Fence instead.
import { EbbError, quote } from '../../base/errors.js';
import { sourcesConflict } from '../../snapshot/restore/merge-headers.js';
import type { Ownership } from '../../state/metadata.js';
import { type ClaimRequest, checkResume } from '../../store/ownership/claim.js';
import type { Store } from '../../store/store.js';
import { findIn } from '../catalog.js';
import { type LocalFile, uploadFile } from '../files.js';
import {
  currentCheckpoint,
  type Manifest,
  type NewCheckpoint,
  newFileName,
  type Origin,
  withAuthor,
  withCheckpoint,
  withNewHistory,
  withoutCheckpoints,
} from '../manifest/manifest.js';
import type { Swap } from '../manifest/manifests.js';
import {
  type CopyRecord,
  deposed,
  isRolledBack,
  isVacantFor,
  newCopyRecord,
  unrelated,
} from './copy-record.js';
import type { Fence, FenceContext } from './fence.js';

const NEVER = new AbortController().signal;

/** Decides whether a server may take the store, before the swap. Returns the manifest to write, or throws to refuse. */
export type Admit = (manifest: Manifest) => Promise<Manifest>;

/** What a new local copy must store to be recognized as the holder's copy. */
export interface Taken {
  readonly record: CopyRecord;
  /** Unset if the store was never claimed. */
  readonly ownership: Ownership | undefined;
}

/** A restored store, written as a base and waiting to become the store of its name. */
export interface Replacement extends Pick<NewCheckpoint, 'positions' | 'createdAtMs' | 'cut'> {
  readonly base: LocalFile;
  readonly origin: Origin | undefined;
  /** The owner's epoch in the restored store or in the one that it replaces, whichever is higher. */
  readonly claimedEpoch: number;
  /** The fence of this server's existing copy, if it has one. */
  readonly fence: Fence | undefined;
}

export class Takeovers {
  constructor(private readonly context: FenceContext) {}

  /** An Open takes only a store that was never claimed, and whose holder has no live lease. */
  readonly admitOpen: Admit = async (manifest) => {
    if (manifest.ownerId !== undefined) {
      throw new EbbError(
        'STORE_OWNED',
        `The store ${quote(manifest.store)} was claimed, and this server does not hold it. Claim it to bring it here.`,
      );
    }
    await this.context.lease.checkFree(manifest);
    return manifest;
  };

  /** A claim takes any store, unless it resumes an owner that another has replaced. */
  admitClaim(request: ClaimRequest): Admit {
    return async (manifest) => {
      checkResume(manifest.store, { epoch: manifest.epoch, ownerId: manifest.ownerId ?? '' }, request);
      return { ...manifest, ownerId: request.ownerId };
    };
  }

  /** Takes the store, at an epoch above `minEpoch`, for a copy that the caller then builds from the current checkpoint. */
  async take(store: string, minEpoch: number, admit: Admit): Promise<Taken & Swap> {
    const { copy } = newCopyRecord();
    const { before, after } = await this.context.manifests.update(store, async (manifest) => {
      const epoch = Math.max(manifest.epoch, minEpoch) + 1;
      const raised = manifest.isDropped
        ? withNewHistory(manifest, epoch, { copy, revision: 0 })
        : { ...manifest, epoch };
      const admitted = await admit(raised);
      await this.context.lease.hold();
      return this.heldHere(admitted, copy);
    });
    const ownership =
      before.ownerId === undefined ? undefined : { epoch: before.epoch, ownerId: before.ownerId };
    return { before, after, ownership, record: { ...recordFor(after, copy), basis: after.author } };
  }

  /**
   * Makes an earlier checkpoint the current one of a store that was just taken, by listing it again under a new id. The
   * damaged ones stay listed, but nothing builds on them, and the new author supersedes every copy of their state.
   */
  async fallBack(taken: Taken, store: string, id: string): Promise<Taken & { id: string }> {
    const { copy, epoch } = taken.record;
    const { after } = await this.context.manifests.update(store, (manifest) => {
      if (manifest.epoch !== epoch || manifest.holder?.copy !== copy) throw deposed(store);
      const { createdAtMs, cut, files, positions } = findIn(manifest, id);
      const again = { isSavepoint: false, createdAtMs, cut, files, positions, uploadedBytes: 0 };
      return withCheckpoint(withAuthor(manifest, { copy, revision: 0 }), again, true);
    });
    const record = { ...recordFor(after, copy), basis: after.author };
    return { id: String(after.lastId), ownership: taken.ownership, record };
  }

  /**
   * Uploads the replacement as a new base, so that it depends on no file of its sources. Returns a function that swaps
   * it in, which the caller runs while the old copy takes no writes. That function returns undefined, and changes
   * nothing, if the epoch has changed since `seen`.
   */
  async uploadReplacement(
    seen: Manifest,
    replacement: Replacement,
  ): Promise<() => Promise<Taken | undefined>> {
    const { manifests, lease } = this.context;
    const { base, cut, origin, claimedEpoch, fence, positions, createdAtMs } = replacement;
    const { store } = seen;
    if (fence && seen.lineage !== fence.record.lineage && !isVacantFor(fence.record, seen))
      throw unrelated(store);
    const epoch = Math.max(seen.epoch, claimedEpoch, fence?.record.epoch ?? 0) + 1;
    const file = await uploadFile(manifests.repository, store, newFileName(epoch, 'run'), base, NEVER);
    const { copy } = newCopyRecord();
    await lease.hold();

    return async () => {
      const { before, after } = await manifests.update(store, (manifest) => {
        // If the epoch has changed, the new holder may have removed the upload as an orphan.
        if (manifest.epoch !== seen.epoch) return manifest;
        if (fence && origin) checkNothingLeftOut(fence.store, origin, manifest);
        const ownerId = manifest.ownerId ?? (claimedEpoch > 0 ? '' : undefined);
        const restored = this.heldHere(
          { ...withNewHistory(manifest, epoch, { copy, revision: 0 }), ownerId, origin },
          copy,
        );
        return withCheckpoint(restored, { isSavepoint: false, createdAtMs, cut, files: [file], positions });
      });
      if (after === before) return undefined;
      const { ownerId } = after;
      return {
        record: recordFor(after, copy),
        ownership: ownerId === undefined ? undefined : { epoch, ownerId },
      };
    };
  }

  /** Marks the store as dropped, and returns the new manifest. Returns undefined if this server does not hold it. */
  async drop(
    store: string,
    fence: Fence | undefined,
    deletesCheckpoints: boolean,
  ): Promise<Manifest | undefined> {
    const { before, after } = await this.context.manifests.update(store, (manifest) => {
      const isOurs =
        fence && (fence.holds(manifest) || (isRolledBack(fence.record, manifest) && !fence.isDeposed));
      if (!isOurs) return this.notHeldHere(manifest);
      const gone = manifest.checkpoints.filter(({ isSavepoint }) => deletesCheckpoints && !isSavepoint);
      const emptied = withNewHistory(withoutCheckpoints(manifest, gone), manifest.epoch + 1, {
        copy: '',
        revision: 0,
      });
      return { ...emptied, isDropped: true, holder: undefined, ownerId: undefined };
    });
    return after.epoch === before.epoch ? undefined : after;
  }

  /** Gives up a store that this server has taken but cannot serve, so that its lease does not block other servers. */
  async letGo(store: string): Promise<void> {
    await this.context.manifests.update(store, (manifest) => this.notHeldHere(manifest));
  }

  private heldHere(manifest: Manifest, copy: string): Manifest {
    return { ...manifest, holder: { server: this.context.lease.server, copy } };
  }

  private notHeldHere(manifest: Manifest): Manifest {
    return manifest.holder?.server === this.context.lease.server
      ? { ...manifest, holder: undefined }
      : manifest;
  }
}

/** The record of a copy that has just been built from the manifest's current checkpoint, or empty if there is none. */
function recordFor(manifest: Manifest, copy: string): CopyRecord {
  const { lineage, epoch, swaps } = manifest;
  const current = currentCheckpoint(manifest);
  return { lineage, copy, epoch, swaps, published: current && { revision: 0, atMs: current.createdAtMs } };
}

/**
 * Refuses a rescale that would lose writes: one that replaces a store by a partition of its own savepoint, when the
 * store has been written to since that savepoint.
 */
function checkNothingLeftOut(
  { name, lastCommit: { lastWriteMs = -Infinity } }: Store,
  origin: Origin,
  manifest: Manifest,
): void {
  if (origin.partition?.sourceCount === undefined) return;
  const id = origin.sources.find(({ store }) => store === name)?.id;
  const source = manifest.checkpoints.find((checkpoint) => checkpoint.id === id);
  if (!source || lastWriteMs <= source.createdAtMs) return;
  throw sourcesConflict(
    `The store ${quote(name)} was written to after its checkpoint ${source.id}. Stop its writers, and rescale afresh.`,
  );
}
