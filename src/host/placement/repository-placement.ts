import { waitAtMost } from '../../base/clock.js';
import { EbbError, quote } from '../../base/errors.js';
import { readCheckpoint } from '../../checkpoint/chain.js';
import {
  COPY_RECORD,
  type CopyRecord,
  isRolledBack,
  isVacantFor,
  newCopyRecord,
  unrelated,
} from '../../checkpoint/fencing/copy-record.js';
import type { Lease } from '../../checkpoint/fencing/lease.js';
import { positionsOf, removeOrphans, uploadFile } from '../../checkpoint/files.js';
import {
  currentCheckpoint,
  type Manifest,
  type Origin,
  withCheckpoint,
  withNewHistory,
  withoutCheckpoints,
} from '../../checkpoint/manifest/manifest.js';
import type { Manifests } from '../../checkpoint/manifest/manifests.js';
import type { Publisher } from '../../checkpoint/publisher.js';
import { repositoryUnavailable } from '../../checkpoint/repository/repository.js';
import { capture } from '../../snapshot/capture/capture.js';
import { Spool } from '../../snapshot/capture/spool.js';
import { sourcesConflict } from '../../snapshot/restore/merge-headers.js';
import { restore } from '../../snapshot/restore/restore.js';
import { writeJson } from '../../state/metadata.js';
import { type Declaration, planChanges } from '../../store/declare.js';
import { type Claim, type ClaimRequest, checkResume, claim } from '../../store/ownership/claim.js';
import type { Store } from '../../store/store.js';
import type { StoreBuilder } from '../../store/store-builder.js';
import type { CheckpointSchedule } from '../schedules/checkpoint-schedule.js';
import { type StoreRegistry, storeNotFound } from '../store-registry.js';
import { buildEmptyStore, type Placement, type Provided, storeExists } from './placement.js';

/** How long an Open of a store that is here waits to hear that it still belongs here. */
const CONFIRM_MS = 2000;
const MAX_RESTORE_UPLOADS = 3;
const NEVER = new AbortController().signal;

/** With a repository, a store's manifest says which server's copy counts. */
export class RepositoryPlacement implements Placement {
  private readonly manifests: Manifests;
  private readonly lease: Lease;

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule,
  ) {
    this.manifests = checkpoints.context.manifests;
    this.lease = checkpoints.context.lease;
  }

  async provide(name: string, declaration: Declaration): Promise<Provided> {
    const local = this.registry.find(name);
    if (local && (await this.seemsHeld(this.checkpoints.publisherOf(local))))
      return { store: local, created: false };
    return this.takeOver(name, declaration, async (manifest) => {
      if (manifest.ownerId !== undefined) {
        throw new EbbError(
          'STORE_OWNED',
          `The store ${quote(name)} was claimed, and this server does not hold it. Claim it to bring it here.`,
        );
      }
      await this.lease.checkFree(manifest);
      return manifest;
    });
  }

  async claim(name: string, request: ClaimRequest): Promise<Claim> {
    const { store, epoch } = await this.takeOver(name, request.declaration, async (manifest) => {
      checkResume(name, { epoch: manifest.epoch, ownerId: manifest.ownerId ?? '' }, request);
      return { ...manifest, ownerId: request.ownerId };
    });
    // The manifest has judged the resumption, and a restored copy does not know the owner.
    return claim(store, { ...request, resume: false }, epoch);
  }

  /** The restored store gets a base of its own before it counts, so it depends on no file of its sources. */
  async install(
    name: string,
    builder: StoreBuilder,
    replace: boolean,
    origin: Origin | undefined,
  ): Promise<void> {
    const { registry, manifests } = this;
    if (!replace && registry.has(name)) throw storeExists(name);
    const local = registry.serving(name);
    local?.checkUnowned();
    registry.checkRoomFor(name);
    const fence = local && this.checkpoints.publisherOf(local).fence;

    await Spool.at(registry.directory.scratchPath(), async (spool) => {
      const positions = await builder.read(async (session) => {
        const source = capture(name, session, registry.context.pacer);
        await spool.fill(source, NEVER);
        return positionsOf(source.header);
      });
      for (let attempt = 0; attempt < MAX_RESTORE_UPLOADS; attempt++) {
        const seen = await manifests.read(name);
        if (!replace && !seen.isDropped) throw storeExists(name);
        if (fence && seen.lineage !== fence.record.lineage && !isVacantFor(fence.record, seen))
          throw unrelated(name);
        const claimedEpoch = Math.max(
          builder.session.metadata.ownership.epoch,
          local?.metadata.ownership.epoch ?? 0,
        );
        const epoch = Math.max(seen.epoch, claimedEpoch, fence?.record.epoch ?? 0) + 1;
        const file = await uploadFile(manifests.repository, { store: name, epoch }, spool, NEVER);
        const { copy } = newCopyRecord();
        const createdAtMs = registry.context.clock.nowMs();

        await this.lease.hold();
        const installed = await this.whileReplacing(name, async () => {
          const { before, after } = await manifests.update(name, (manifest) => {
            // At another epoch, somebody may have taken the upload for an orphan.
            if (manifest.epoch !== seen.epoch) return manifest;
            if (local && origin) checkNothingLeftOut(local, origin, manifest);
            const ownerId = manifest.ownerId ?? (claimedEpoch > 0 ? '' : undefined);
            const restored = {
              ...withNewHistory(manifest, epoch, { copy, revision: 0 }),
              holder: { server: this.lease.server, copy },
              ownerId,
              origin,
            };
            return withCheckpoint(restored, { isSavepoint: false, createdAtMs, files: [file], positions });
          });
          if (after === before) return false;
          if (after.ownerId !== undefined)
            builder.session.change({ ownership: { epoch, ownerId: after.ownerId } });
          await this.installCopy(name, builder, {
            lineage: after.lineage,
            copy,
            epoch,
            swaps: after.swaps,
            published: { revision: 0, atMs: createdAtMs },
          }).catch((error: unknown) => {
            fence?.depose();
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
    const { registry, manifests } = this;
    if (!registry.has(name)) throw storeNotFound(name);
    const local = registry.serving(name);
    const fence = local && this.checkpoints.publisherOf(local).fence;
    const { before, after } = await this.whileReplacing(name, async () => {
      const swap = await manifests.update(name, (manifest) => {
        const isOurs =
          fence && (fence.holds(manifest) || (isRolledBack(fence.record, manifest) && !fence.isDeposed));
        return isOurs ? this.dropped(manifest) : this.withoutThisHolder(manifest);
      });
      await registry.remove(name);
      return swap;
    });
    if (after.epoch === before.epoch) return;
    // The store is dropped whether or not this works, and its next life looks for orphans again.
    await Promise.allSettled([removeOrphans(manifests, after)]);
  }

  private dropped(manifest: Manifest): Manifest {
    const { deleteOnDrop } = this.checkpoints.options;
    const gone = manifest.checkpoints.filter(({ isSavepoint }) => deleteOnDrop && !isSavepoint);
    const emptied = withNewHistory(withoutCheckpoints(manifest, gone), manifest.epoch + 1, {
      copy: '',
      revision: 0,
    });
    return { ...emptied, isDropped: true, holder: undefined, ownerId: undefined };
  }

  /** For a store that this server is named for but cannot serve, so that its lease does not keep others from it. */
  private withoutThisHolder(manifest: Manifest): Manifest {
    return manifest.holder?.server === this.lease.server ? { ...manifest, holder: undefined } : manifest;
  }

  /** Runs `work` while the local copy, if there is one, takes no write and publishes no checkpoint. */
  private whileReplacing<T>(name: string, work: () => Promise<T>): Promise<T> {
    const local = this.registry.serving(name);
    const fence = local && this.checkpoints.publisherOf(local).fence;
    return this.registry.whileStill(name, () => (fence ? fence.whileReplacing(work) : work()));
  }

  /** A repository that is down or slow must not keep a store that is here from serving. */
  private async seemsHeld(publisher: Publisher): Promise<boolean> {
    const { store, fence } = publisher;
    if (!fence.isConfirmed && !fence.isDeposed) {
      await waitAtMost(store.context.clock, CONFIRM_MS, Promise.allSettled([publisher.confirm()]));
    }
    if (publisher.failure?.reason === 'STORE_UNRELATED') await publisher.confirm();
    return !fence.isDeposed;
  }

  /** Makes this server the holder. `admit` may refuse, by throwing, before anybody is disturbed. */
  private async takeOver(
    name: string,
    declaration: Declaration,
    admit: (manifest: Manifest) => Promise<Manifest>,
  ): Promise<Provided & { epoch: number }> {
    const local = this.registry.find(name);
    if (local) {
      const publisher = this.checkpoints.publisherOf(local);
      const { fence } = publisher;
      const taken = await fence.take((manifest) => {
        planChanges(local.metadata, declaration);
        return admit(manifest);
      });
      if (taken) return { store: local, created: false, epoch: taken.epoch };
      fence.depose();
      await publisher.rescue();
    }
    this.registry.checkRoomFor(name);
    const { copy } = newCopyRecord();
    const { before, after } = await this.manifests.update(name, async (manifest) => {
      const epoch = Math.max(manifest.epoch, local?.metadata.ownership.epoch ?? 0) + 1;
      const admitted = await admit(
        manifest.isDropped ? withNewHistory(manifest, epoch, { copy, revision: 0 }) : { ...manifest, epoch },
      );
      await this.checkFits(manifest, declaration);
      await this.lease.hold();
      return { ...admitted, holder: { server: this.lease.server, copy } };
    });
    const current = currentCheckpoint(after);
    const building = this.registry.withBuilder(async (builder) => {
      if (current)
        await restore(
          builder,
          readCheckpoint(this.manifests, name, current),
          {
            split: undefined,
            positions: undefined,
          },
          this.registry.context.pacer,
        );
      else buildEmptyStore(builder, declaration);
      if (before.ownerId !== undefined)
        builder.session.change({ ownership: { epoch: before.epoch, ownerId: before.ownerId } });
      if (local) await this.registry.setAside(name);
      const published = current && { revision: 0, atMs: current.createdAtMs };
      return this.installCopy(name, builder, {
        lineage: after.lineage,
        copy,
        basis: after.author,
        epoch: after.epoch,
        swaps: after.swaps,
        published,
      });
    });
    const store = await building.catch(async (error: unknown) => {
      await Promise.allSettled([this.manifests.update(name, (manifest) => this.withoutThisHolder(manifest))]);
      throw error;
    });
    const { log } = this.checkpoints.context;
    if (current) log.info({ store: name, checkpoint: current.id }, 'Took a store over from its checkpoint');
    else if (!before.isDropped)
      log.warn({ store: name }, 'Took over a store that has no checkpoint, so it starts empty');
    return { store, created: !current, epoch: after.epoch };
  }

  /** Reads only as far as the descriptors. */
  private async checkFits(manifest: Manifest, declaration: Declaration): Promise<void> {
    const current = currentCheckpoint(manifest);
    if (!current) return;
    // The store takes at least as much as its compressed base.
    this.registry.context.disk.checkScratch(current.files[0]?.sizeBytes);
    for await (const { header } of readCheckpoint(this.manifests, manifest.store, current)) {
      const states = new Map(header.states.map((state) => [state.name, state]));
      planChanges({ options: header.options, states }, declaration);
    }
  }

  private installCopy(name: string, builder: StoreBuilder, record: CopyRecord): Promise<Store> {
    writeJson(builder.session.kv, COPY_RECORD, record);
    return this.registry.install(name, builder);
  }
}

/** A rescale replaces a store by a share of its own savepoint, and would lose whatever was written to it since. */
function checkNothingLeftOut(
  { name, lastWriteMs = -Infinity }: Store,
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
