// `fencing/` ensures that only one server at a time publishes a store. A server takes a store by raising the epoch in
// its manifest: through the Fence in this file if it has a usable copy, and otherwise through `takeovers.ts`. Before
// each change to the manifest, the Fence compares it with the local `copy-record.ts`, and deposes a copy that has lost
// the store. `rescue.ts` then saves that copy's unpublished writes. `lease.ts` shows that a holder is alive.
import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { lastEpoch, readJson } from '../../state/metadata.js';
import type { Store, WriteFence } from '../../store/store.js';
import { type Manifest, withAuthor, withNewHistory } from '../manifest/manifest.js';
import type { Manifests, Swap } from '../manifest/manifests.js';
import {
  COPY_RECORD,
  type CopyRecord,
  deposed,
  isRolledBack,
  isSuperseded,
  isVacantFor,
  newCopyRecord,
  unrelated,
} from './copy-record.js';
import type { Lease } from './lease.js';

export interface FenceContext {
  readonly manifests: Manifests;
  readonly lease: Lease;
  readonly log: Logger;
}

/** A manifest to swap in, and the copy record that applies if the swap wins. */
interface Proposal {
  readonly manifest: Manifest;
  readonly record: CopyRecord;
}

/** Tracks whether this server still holds one store, and refuses writes and checkpoints once it does not. */
export class Fence implements WriteFence {
  record: CopyRecord;
  /** Whether the manifest has named this server as the holder since the store was opened. */
  isConfirmed = false;
  private readonly revisionAtOpen: number;
  /** The copy record is updated just after the manifest. This keeps others from comparing the two in between. */
  private readonly mutex = new Semaphore();

  constructor(
    readonly store: Store,
    private readonly context: FenceContext,
  ) {
    this.record = readJson<CopyRecord>(store.engine, COPY_RECORD) ?? newCopyRecord();
    this.revisionAtOpen = store.lastCommit.revision;
    store.fence = this;
  }

  /** Whether another server is known to have taken or dropped the store. A deposed copy accepts no writes. */
  get isDeposed(): boolean {
    return this.record.deposedAtMs !== undefined;
  }

  checkHeld(): void {
    if (this.isDeposed) throw deposed(this.store.name);
  }

  holds(manifest: Manifest): boolean {
    const { record } = this;
    return (
      manifest.lineage === record.lineage &&
      manifest.epoch === record.epoch &&
      (manifest.holder?.copy ?? record.copy) === record.copy &&
      !isRolledBack(record, manifest) &&
      !this.isSupersededBy(manifest)
    );
  }

  isSupersededBy(manifest: Manifest): boolean {
    // Until the copy is confirmed, ignore writes since it opened: they could make a stale disk look up to date.
    return isSuperseded(
      this.record,
      this.isConfirmed ? this.store.lastCommit.revision : this.revisionAtOpen,
      manifest,
    );
  }

  /**
   * Changes the manifest if this server still holds the store, and otherwise deposes the copy and throws. If the
   * manifest must first adopt the copy again, it changes nothing: `confirm` does the adopting.
   */
  update(change: (manifest: Manifest) => Manifest): Promise<Swap> {
    return this.swap((manifest) => {
      if (this.needsAdopting(manifest) && !this.isDeposed) return manifest;
      this.check(manifest);
      return change(manifest);
    });
  }

  /** Throws unless this server still holds the store. Makes the manifest name this server as its holder. */
  async confirm(): Promise<Manifest> {
    const { after } = await this.swap((manifest) => {
      if (this.needsAdopting(manifest) && !this.isDeposed) return this.propose(this.adopting(manifest));
      this.check(manifest);
      const isNamed = manifest.holder?.server === this.context.lease.server;
      return isNamed ? manifest : this.propose({ manifest, record: this.record });
    });
    this.isConfirmed = true;
    return after;
  }

  /**
   * Takes the store for this copy, at a new epoch. Returns undefined, and changes nothing, if the copy is superseded.
   * `admit` may throw to refuse.
   */
  async take(admit: (manifest: Manifest) => Promise<Manifest>): Promise<Manifest | undefined> {
    const { before, after } = await this.swap(async (manifest) => {
      const isAdopted = this.needsAdopting(manifest);
      if (!isAdopted && manifest.lineage !== this.record.lineage) throw unrelated(this.store.name);
      if (!isAdopted && this.isSupersededBy(manifest)) return manifest;
      const taken = isAdopted
        ? this.adopting(manifest)
        : { manifest: { ...manifest, epoch: this.nextEpoch(manifest) }, record: this.record };
      return this.propose({ manifest: await admit(taken.manifest), record: taken.record });
    });
    if (after === before) return undefined;
    this.isConfirmed = true;
    return after;
  }

  /**
   * Runs `work`, which swaps the manifest and then closes this copy. Checkpoints wait meanwhile, since one that ran
   * between those two steps would be fenced.
   */
  whileReplacing<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.run(work);
  }

  save(changes: Partial<CopyRecord>): Promise<void> {
    this.record = { ...this.record, ...changes };
    return this.store.saveNote(COPY_RECORD, this.record);
  }

  /** Records that the repository no longer has a restorable checkpoint of this copy. */
  forgetCheckpoint(): Promise<void> {
    return this.save({ published: undefined, basis: undefined });
  }

  /** Stops all writes to this copy, even after a restart. */
  depose(): void {
    const { store } = this;
    const err = deposed(store.name);
    store.owner?.end(err);
    if (this.isDeposed) return;
    this.record = { ...this.record, deposedAtMs: store.context.clock.nowMs() };
    if (!store.isServing) return;
    this.context.log.error({ store: store.name, err }, 'A store has moved away');
    // If saving fails, the manifest deposes the copy again after the store is reopened.
    this.save({}).catch(() => {});
  }

  private check(manifest: Manifest): void {
    if (this.holds(manifest) && !this.isDeposed) return;
    if (manifest.lineage !== this.record.lineage) throw unrelated(this.store.name);
    this.depose();
    this.checkHeld();
  }

  private swap(change: (manifest: Manifest) => Manifest | Promise<Manifest>): Promise<Swap> {
    return this.mutex.run(async () => {
      this.store.closed.throwIfAborted();
      const swap = await this.context.manifests.update(this.store.name, async (manifest) => {
        await this.applyProposalIfWon(manifest);
        return change(manifest);
      });
      await this.applyProposalIfWon(swap.after);
      return swap;
    });
  }

  /**
   * Returns the manifest to swap in, with this server as its holder. Saves the proposed copy record first, so that the
   * server can tell after a crash whether the swap won.
   */
  private async propose(proposal: Proposal): Promise<Manifest> {
    const { lease } = this.context;
    const { manifest, record } = this.isConfirmed ? proposal : renamed(proposal, this.unusedName());
    await lease.hold();
    const cleared = { deposedAtMs: undefined, isRescued: undefined, next: undefined };
    await this.save({ next: { ...record, ...cleared, epoch: manifest.epoch, swaps: manifest.swaps + 1 } });
    return { ...manifest, holder: { server: lease.server, copy: record.copy } };
  }

  /** Returns a new name for the copy. It reuses the name of an earlier proposal, whose swap may still succeed. */
  private unusedName(): string {
    const { copy, next } = this.record;
    return next && next.copy !== copy ? next.copy : randomUUID();
  }

  /** Makes the proposed copy record the current one, if the manifest shows that its swap has won. */
  private async applyProposalIfWon({ holder, epoch, swaps }: Manifest): Promise<void> {
    const { next } = this.record;
    if (!next || holder?.copy !== next.copy || epoch !== next.epoch || swaps < (next.swaps ?? 0)) return;
    this.record = next;
    await this.save({});
  }

  private needsAdopting(manifest: Manifest): boolean {
    return isVacantFor(this.record, manifest) || isRolledBack(this.record, manifest);
  }

  /** Proposes this copy as the store, in a repository that has never seen it, was emptied, or was rolled back. */
  private adopting(manifest: Manifest): Proposal {
    const { store, record } = this;
    if (record.epoch > 0) {
      this.context.log.error(
        { store: store.name },
        "The repository has lost this store's latest checkpoints. The server keeps its own copy, and publishes that",
      );
    }
    const { epoch, ownerId } = store.metadata.ownership;
    return {
      manifest: {
        ...withNewHistory(manifest, this.nextEpoch(manifest), { copy: record.copy, revision: 0 }),
        lineage: record.lineage,
        swaps: Math.max(manifest.swaps, record.swaps ?? 0),
        // This copy lacks what other servers have published since the backup, so they must rescue their copies.
        pastAuthors: record.basis ? [record.basis] : [],
        ownerId: epoch > 0 ? ownerId : undefined,
      },
      record: { ...record, basis: undefined, published: undefined },
    };
  }

  private nextEpoch(manifest: Manifest): number {
    return Math.max(manifest.epoch, this.record.epoch, lastEpoch(this.store.metadata.ownership)) + 1;
  }
}

/** Gives the copy a new name, which fences any other server that runs from a copy of its data directory. */
function renamed({ manifest, record }: Proposal, copy: string): Proposal {
  const basis = record.basis?.copy === record.copy ? { ...record.basis, copy } : record.basis;
  const next = { ...record, copy, basis };
  if (manifest.author.copy !== record.copy) return { manifest, record: next };
  // Later revisions under the old name may be the other server's, so claim only what this copy published.
  const previous = { copy: record.copy, revision: record.published?.revision ?? 0 };
  return { manifest: withAuthor(manifest, { ...manifest.author, copy }, previous), record: next };
}
