import { waitAtMost } from '../../base/clock.js';
import { EbbError, quote } from '../../base/errors.js';
import { readCheckpoint } from '../../checkpoint/chain.js';
import {
  isRolledBack,
  isVacantFor,
  LINK_RECORD,
  type Link,
  newLink,
  unrelated,
} from '../../checkpoint/fencing/copy-record.js';
import type { Lease } from '../../checkpoint/fencing/lease.js';
import { positionsOf, removeOrphans, uploadFile } from '../../checkpoint/files.js';
import {
  currentCheckpoint,
  type Head,
  type Origin,
  withCheckpoint,
  withNewHistory,
  withoutCheckpoints,
} from '../../checkpoint/manifest/manifest.js';
import type { Heads } from '../../checkpoint/manifest/manifests.js';
import type { Publisher } from '../../checkpoint/publisher.js';
import { repositoryUnavailable } from '../../checkpoint/repository/repository.js';
import { capture } from '../../snapshot/capture/capture.js';
import { Spool } from '../../snapshot/capture/spool.js';
import { sourcesConflict } from '../../snapshot/restore/merge-headers.js';
import { restore } from '../../snapshot/restore/restore.js';
import { loadLedger, writeJson } from '../../state/metadata.js';
import { NOTHING } from '../../storage/key-value.js';
import { type Declaration, planChanges } from '../../store/declare.js';
import { type Claim, type ClaimRequest, checkResume, claim } from '../../store/ownership/claim.js';
import type { Store } from '../../store/store.js';
import type { Draft } from '../../store/store-builder.js';
import type { Checkpoints } from '../schedules/checkpoint-schedule.js';
import { type Shelf, storeNotFound } from '../store-registry.js';
import { type Custody, draftEmptyStore, type Provided, storeExists } from './placement.js';

/** How long an Open of a store that is here waits to hear that it still belongs here. */
const CONFIRM_MS = 2000;
const MAX_RESTORE_UPLOADS = 3;
const NEVER = new AbortController().signal;

/** With a repository, a store's head says which server's copy counts. */
export class RepositoryCustody implements Custody {
  private readonly heads: Heads;
  private readonly lease: Lease;

  constructor(
    private readonly shelf: Shelf,
    private readonly checkpoints: Checkpoints,
  ) {
    this.heads = checkpoints.context.heads;
    this.lease = checkpoints.context.lease;
  }

  async provide(name: string, declaration: Declaration): Promise<Provided> {
    const local = this.shelf.find(name);
    if (local && (await this.seemsHeld(this.checkpoints.publisherOf(local))))
      return { store: local, created: false };
    return this.takeOver(name, declaration, async (head) => {
      if (head.ownerId !== undefined) {
        throw new EbbError(
          'STORE_OWNED',
          `The store ${quote(name)} was claimed, and this server does not hold it. Claim it to bring it here.`,
        );
      }
      await this.lease.checkFree(head);
      return head;
    });
  }

  async claim(name: string, request: ClaimRequest): Promise<Claim> {
    const { store, epoch } = await this.takeOver(name, request.declaration, async (head) => {
      checkResume(name, { epoch: head.epoch, ownerId: head.ownerId ?? '' }, request);
      return { ...head, ownerId: request.ownerId };
    });
    // The head has judged the resumption, and a restored copy does not know the owner.
    return claim(store, { ...request, resume: false }, epoch);
  }

  /** The restored store gets a base of its own before it counts, so it depends on no file of its sources. */
  async install(name: string, draft: Draft, replace: boolean, origin: Origin | undefined): Promise<void> {
    const { shelf, heads } = this;
    if (!replace && shelf.has(name)) throw storeExists(name);
    const local = shelf.serving(name);
    local?.checkUnowned();
    shelf.checkRoomFor(name);
    const tenure = local && this.checkpoints.publisherOf(local).tenure;

    await Spool.at(shelf.directory.scratchPath(), async (spool) => {
      const positions = await draft.read(async (session) => {
        const source = capture(name, session);
        await spool.fill(source, NEVER);
        return positionsOf(source.header);
      });
      for (let attempt = 0; attempt < MAX_RESTORE_UPLOADS; attempt++) {
        const seen = await heads.read(name);
        if (!replace && !seen.isDropped) throw storeExists(name);
        if (tenure && seen.lineage !== tenure.link.lineage && !isVacantFor(tenure.link, seen))
          throw unrelated(name);
        const claimedEpoch = Math.max(
          draft.session.ledger.ownership.epoch,
          local?.ledger.ownership.epoch ?? 0,
        );
        const epoch = Math.max(seen.epoch, claimedEpoch, tenure?.link.epoch ?? 0) + 1;
        const file = await uploadFile(heads.repository, { store: name, epoch }, spool, NEVER);
        const { copy } = newLink();
        const createdAtMs = shelf.context.clock.nowMs();

        await this.lease.hold();
        const installed = await this.whileReplacing(name, async () => {
          const { before, after } = await heads.update(name, (head) => {
            // At another epoch, somebody may have taken the upload for an orphan.
            if (head.epoch !== seen.epoch) return head;
            if (local && origin) checkNothingLeftOut(local, origin, head);
            const ownerId = head.ownerId ?? (claimedEpoch > 0 ? '' : undefined);
            const restored = {
              ...withNewHistory(head, epoch, { copy, revision: 0 }),
              holder: { server: this.lease.server, copy },
              ownerId,
              origin,
            };
            return withCheckpoint(restored, { isSavepoint: false, createdAtMs, files: [file], positions });
          });
          if (after === before) return false;
          if (after.ownerId !== undefined)
            draft.session.change({ ownership: { epoch, ownerId: after.ownerId } });
          await this.shelve(name, draft, {
            lineage: after.lineage,
            copy,
            epoch,
            swaps: after.swaps,
            published: { revision: 0, atMs: createdAtMs },
          }).catch((error: unknown) => {
            tenure?.depose();
            throw error;
          });
          return true;
        });
        if (installed) return;
      }
      throw repositoryUnavailable(`the store ${name} was claimed again during each upload`);
    });
  }

  /** A copy that this server no longer holds is only removed from its disk. */
  async drop(name: string): Promise<void> {
    const { shelf, heads } = this;
    if (!shelf.has(name)) throw storeNotFound(name);
    const local = shelf.serving(name);
    const tenure = local && this.checkpoints.publisherOf(local).tenure;
    const { before, after } = await this.whileReplacing(name, async () => {
      const swap = await heads.update(name, (head) => {
        const isOurs =
          tenure && (tenure.holds(head) || (isRolledBack(tenure.link, head) && !local?.deposedBy));
        return isOurs ? this.dropped(head) : this.withoutThisHolder(head);
      });
      await shelf.remove(name);
      return swap;
    });
    if (after.epoch === before.epoch) return;
    // The store is dropped whether or not this works, and its next life looks for orphans again.
    await Promise.allSettled([removeOrphans(heads, after)]);
  }

  private dropped(head: Head): Head {
    const { deleteOnDrop } = this.checkpoints.options;
    const gone = head.checkpoints.filter(({ isSavepoint }) => deleteOnDrop && !isSavepoint);
    const emptied = withNewHistory(withoutCheckpoints(head, gone), head.epoch + 1, { copy: '', revision: 0 });
    return { ...emptied, isDropped: true, holder: undefined, ownerId: undefined };
  }

  /** For a store that this server is named for but cannot serve, so that its lease does not keep others from it. */
  private withoutThisHolder(head: Head): Head {
    return head.holder?.server === this.lease.server ? { ...head, holder: undefined } : head;
  }

  /** Runs `work` while the local copy, if there is one, takes no write and publishes no checkpoint. */
  private whileReplacing<T>(name: string, work: () => Promise<T>): Promise<T> {
    const local = this.shelf.serving(name);
    const tenure = local && this.checkpoints.publisherOf(local).tenure;
    return this.shelf.whileStill(name, () => (tenure ? tenure.whileReplacing(work) : work()));
  }

  /** A repository that is down or slow must not keep a store that is here from serving. */
  private async seemsHeld(publisher: Publisher): Promise<boolean> {
    const { store, tenure } = publisher;
    if (!tenure.isConfirmed && !store.deposedBy) {
      await waitAtMost(store.context.clock, CONFIRM_MS, Promise.allSettled([publisher.confirm()]));
    }
    if (publisher.failure?.reason === 'STORE_UNRELATED') await publisher.confirm();
    return !store.deposedBy;
  }

  /** Makes this server the holder. `admit` may refuse, by throwing, before anybody is disturbed. */
  private async takeOver(
    name: string,
    declaration: Declaration,
    admit: (head: Head) => Promise<Head>,
  ): Promise<Provided & { epoch: number }> {
    const local = this.shelf.find(name);
    if (local) {
      const publisher = this.checkpoints.publisherOf(local);
      const { tenure } = publisher;
      const taken = await tenure.take((head) => {
        planChanges(local.ledger, declaration);
        return admit(head);
      });
      if (taken) return { store: local, created: false, epoch: taken.epoch };
      tenure.depose();
      await publisher.rescue();
    }
    this.shelf.checkRoomFor(name);
    const { copy } = newLink();
    const { before, after } = await this.heads.update(name, async (head) => {
      const epoch = Math.max(head.epoch, local?.ledger.ownership.epoch ?? 0) + 1;
      const admitted = await admit(
        head.isDropped ? withNewHistory(head, epoch, { copy, revision: 0 }) : { ...head, epoch },
      );
      await this.checkFits(head, declaration);
      await this.lease.hold();
      return { ...admitted, holder: { server: this.lease.server, copy } };
    });
    const current = currentCheckpoint(after);
    const building = this.shelf.withDraft(async (draft) => {
      if (current)
        await restore(draft, readCheckpoint(this.heads, name, current), {
          split: undefined,
          positions: undefined,
        });
      else draftEmptyStore(draft, declaration);
      if (before.ownerId !== undefined)
        draft.session.change({ ownership: { epoch: before.epoch, ownerId: before.ownerId } });
      if (local) await this.shelf.setAside(name);
      const published = current && { revision: 0, atMs: current.createdAtMs };
      return this.shelve(name, draft, {
        lineage: after.lineage,
        copy,
        basis: after.author,
        epoch: after.epoch,
        swaps: after.swaps,
        published,
      });
    });
    const store = await building.catch(async (error: unknown) => {
      await Promise.allSettled([this.heads.update(name, (head) => this.withoutThisHolder(head))]);
      throw error;
    });
    const { log } = this.checkpoints.context;
    if (current) log.info({ store: name, checkpoint: current.id }, 'Took a store over from its checkpoint');
    else if (!before.isDropped)
      log.warn({ store: name }, 'Took over a store that has no checkpoint, so it starts empty');
    return { store, created: !current, epoch: after.epoch };
  }

  /** Reads only as far as the descriptors. */
  private async checkFits(head: Head, declaration: Declaration): Promise<void> {
    const current = currentCheckpoint(head);
    if (!current) return;
    // The store takes at least as much as its compressed base.
    this.shelf.context.disk.checkScratch(current.files[0]?.sizeBytes);
    for await (const { header } of readCheckpoint(this.heads, head.store, current)) {
      const states = new Map(header.states.map((state) => [state.name, state]));
      planChanges({ ...loadLedger(NOTHING), options: header.options, states }, declaration);
    }
  }

  private shelve(name: string, draft: Draft, link: Link): Promise<Store> {
    writeJson(draft.session.kv, LINK_RECORD, link);
    return this.shelf.install(name, draft);
  }
}

/** A rescale replaces a store by a share of its own savepoint, and would lose whatever was written to it since. */
function checkNothingLeftOut({ name, lastWriteMs = -Infinity }: Store, origin: Origin, head: Head): void {
  if (origin.partition?.sourceCount === undefined) return;
  const id = origin.sources.find(({ store }) => store === name)?.id;
  const source = head.checkpoints.find((checkpoint) => checkpoint.id === id);
  if (!source || lastWriteMs <= source.createdAtMs) return;
  throw sourcesConflict(
    `The store ${quote(name)} was written to after its checkpoint ${source.id}. Stop its writers, and rescale afresh.`,
  );
}
