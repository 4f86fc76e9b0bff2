import { randomUUID } from 'node:crypto';
import { waitAtMost } from '../../base/clock.js';
import { COPY_RECORD } from '../../checkpoint/fencing/copy-record.js';
import type { Fence } from '../../checkpoint/fencing/fence.js';
import { type Admit, type Taken, Takeovers } from '../../checkpoint/fencing/takeovers.js';
import { positionsOf, removeOrphans } from '../../checkpoint/files.js';
import { currentCheckpoint, type Manifest, type Origin } from '../../checkpoint/manifest/manifest.js';
import type { Manifests } from '../../checkpoint/manifest/manifests.js';
import type { Publisher } from '../../checkpoint/publisher.js';
import { repositoryUnavailable } from '../../checkpoint/repository/repository.js';
import { writeBase } from '../../checkpoint/whole-files.js';
import { writeJson } from '../../state/metadata.js';
import { listPositions } from '../../state/positions.js';
import { startChangeLog } from '../../storage/runs/spans.js';
import type { StoreBuilder } from '../../store/builder/store-builder.js';
import { type Declaration, planChanges } from '../../store/declare.js';
import { type Claim, type ClaimRequest, claim } from '../../store/ownership/claim.js';
import type { Store } from '../../store/store.js';
import type { CheckpointSchedule } from '../schedules/checkpoint-schedule.js';
import { type StoreRegistry, storeNotFound } from '../store-registry.js';
import { buildEmptyStore, type Placement, type Provided, storeExists } from './placement.js';

/** How long an Open of a local store waits for the manifest to confirm that this server still holds it. */
const CONFIRM_MS = 2000;
const MAX_RESTORE_UPLOADS = 3;

/** With a repository, a store's manifest says which server's copy is valid. */
export class RepositoryPlacement implements Placement {
  private readonly manifests: Manifests;
  private readonly takeovers: Takeovers;

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule,
  ) {
    this.manifests = checkpoints.context.manifests;
    this.takeovers = new Takeovers(checkpoints.context);
  }

  async provide(name: string, declaration: Declaration): Promise<Provided> {
    const local = this.registry.find(name);
    if (local && (await this.seemsHeld(this.checkpoints.publisherOf(local))))
      return { store: local, created: false };
    return this.takeOver(name, declaration, this.takeovers.admitOpen);
  }

  async claim(name: string, request: ClaimRequest): Promise<Claim> {
    const { store, epoch } = await this.takeOver(
      name,
      request.declaration,
      this.takeovers.admitClaim(request),
    );
    // `admitClaim` has checked `resume` against the manifest. A restored copy would not know the owner.
    return claim(store, { ...request, resume: false }, epoch);
  }

  async install(
    name: string,
    builder: StoreBuilder,
    replace: boolean,
    origin: Origin | undefined,
  ): Promise<void> {
    const { registry } = this;
    const { clock, pacer } = registry.context;
    if (!replace && registry.has(name)) throw storeExists(name);
    const local = registry.serving(name);
    local?.checkUnowned();
    registry.checkRoomFor(name);
    const fence = this.fenceOf(name);

    await registry.directory.withScratch(async (path) => {
      const { reader } = await builder.view();
      const base = await writeBase(reader, path, pacer);
      const positions = positionsOf(listPositions(reader));
      const cut = randomUUID();
      const claimedEpoch = Math.max(
        builder.session.metadata.ownership.epoch,
        local?.metadata.ownership.epoch ?? 0,
      );
      const replacement = { base, cut, positions, createdAtMs: clock.nowMs(), origin, claimedEpoch, fence };
      for (let attempt = 0; attempt < MAX_RESTORE_UPLOADS; attempt++) {
        const seen = await this.manifests.read(name);
        if (!replace && !seen.isDropped) throw storeExists(name);
        const swap = await this.takeovers.uploadReplacement(seen, replacement);
        const installed = await this.whileReplacing(name, async () => {
          const taken = await swap();
          try {
            return taken && (await this.installCopy(name, builder, taken, cut));
          } catch (error) {
            fence?.depose();
            throw error;
          }
        });
        if (installed) return;
      }
      throw repositoryUnavailable(`the store ${name} was claimed again during each upload`);
    });
  }

  /** If this server no longer holds the store, this removes the local copy and leaves the checkpoints alone. */
  async drop(name: string): Promise<void> {
    if (!this.registry.has(name)) throw storeNotFound(name);
    const fence = this.fenceOf(name);
    const dropped = await this.whileReplacing(name, async () => {
      const manifest = await this.takeovers.drop(name, fence, this.checkpoints.options.deleteOnDrop);
      await this.registry.remove(name);
      return manifest;
    });
    // The store is dropped even if this fails. The next store of this name looks for orphans again.
    if (dropped) await Promise.allSettled([removeOrphans(this.manifests, dropped)]);
  }

  private fenceOf(name: string): Fence | undefined {
    const local = this.registry.serving(name);
    return local && this.checkpoints.publisherOf(local).fence;
  }

  /** Runs `work` while the local copy, if there is one, takes no write and publishes no checkpoint. */
  private whileReplacing<T>(name: string, work: () => Promise<T>): Promise<T> {
    const fence = this.fenceOf(name);
    return this.registry.whileStill(name, () => (fence ? fence.whileReplacing(work) : work()));
  }

  /** Whether the local copy may serve. It may if the repository is down or slow, unless it is known to be deposed. */
  private async seemsHeld(publisher: Publisher): Promise<boolean> {
    const { store, fence } = publisher;
    if (!fence.isConfirmed && !fence.isDeposed) {
      await waitAtMost(store.context.clock, CONFIRM_MS, Promise.allSettled([publisher.confirm()]));
    }
    if (publisher.failure?.reason === 'STORE_UNRELATED') await publisher.confirm();
    return !fence.isDeposed;
  }

  /** Makes this server the holder: with its own copy if that is not superseded, and otherwise with a new one. */
  private async takeOver(
    name: string,
    declaration: Declaration,
    admit: Admit,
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
    return this.takeOverFromCheckpoint(name, declaration, admit, local);
  }

  private async takeOverFromCheckpoint(
    name: string,
    declaration: Declaration,
    admit: Admit,
    superseded: Store | undefined,
  ): Promise<Provided & { epoch: number }> {
    const { registry, takeovers } = this;
    registry.checkRoomFor(name);
    const taken = await takeovers.take(name, superseded?.metadata.ownership.epoch ?? 0, async (manifest) => {
      const admitted = await admit(manifest);
      await this.checkFits(manifest, declaration);
      return admitted;
    });
    const current = currentCheckpoint(taken.after);
    const building = registry.withBuilder(async (builder) => {
      if (current) await this.checkpoints.reader.load(builder, name, current);
      else buildEmptyStore(builder, declaration);
      if (superseded) await registry.setAside(name);
      return this.installCopy(name, builder, taken, current?.cut);
    });
    const store = await building.catch(async (error: unknown) => {
      await Promise.allSettled([takeovers.letGo(name)]);
      throw error;
    });
    const { log } = this.checkpoints.context;
    if (current) log.info({ store: name, checkpoint: current.id }, 'Took a store over from its checkpoint');
    else if (!taken.before.isDropped)
      log.warn({ store: name }, 'Took over a store that has no checkpoint, so it starts empty');
    return { store, created: !current, epoch: taken.after.epoch };
  }

  /**
   * Throws if the current checkpoint conflicts with the declaration or cannot fit on the disk. Reads only its start.
   */
  private async checkFits(manifest: Manifest, declaration: Declaration): Promise<void> {
    const current = currentCheckpoint(manifest);
    if (!current) return;
    // The store takes at least as much as its compressed base.
    this.registry.context.disk.checkScratch(current.files[0]?.sizeBytes);
    planChanges(await this.checkpoints.reader.schemaOf(manifest.store, current), declaration);
  }

  /** `cut` is that of the checkpoint whose records the builder has, so that the next one can be a delta. */
  private async installCopy(
    name: string,
    builder: StoreBuilder,
    { record, ownership }: Taken,
    cut: string | undefined,
  ): Promise<Store> {
    if (cut) await startChangeLog(builder.directory, cut);
    if (ownership) builder.session.change({ ownership });
    writeJson(builder.session.kv, COPY_RECORD, record);
    return this.registry.install(name, builder);
  }
}
