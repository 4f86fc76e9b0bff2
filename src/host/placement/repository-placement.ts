import { randomUUID } from 'node:crypto';
import { waitAtMost } from '../../base/clock.js';
import type { EbbError } from '../../base/errors.js';
import { COPY_RECORD } from '../../checkpoint/fencing/copy-record.js';
import type { Fence } from '../../checkpoint/fencing/fence.js';
import { type Admit, type Taken, Takeovers } from '../../checkpoint/fencing/takeovers.js';
import { removeOrphans } from '../../checkpoint/files.js';
import { KnownDamage } from '../../checkpoint/known-damage.js';
import { type Checkpoint, currentCheckpoint, type Origin } from '../../checkpoint/manifest/manifest.js';
import type { Manifests, Swap } from '../../checkpoint/manifest/manifests.js';
import type { Publisher } from '../../checkpoint/publisher.js';
import { repositoryUnavailable } from '../../checkpoint/repository/repository.js';
import { writeBase } from '../../checkpoint/whole-files.js';
import { writeJson } from '../../state/metadata.js';
import { listPositions, positionToJson } from '../../state/positions.js';
import { startChangeLog } from '../../storage/runs/spans.js';
import type { StoreBuilder } from '../../store/builder/store-builder.js';
import { type Declaration, planChanges } from '../../store/declare.js';
import { type Claim, type ClaimRequest, claim } from '../../store/ownership/claim.js';
import type { Store } from '../../store/store.js';
import type { CheckpointSchedule } from '../schedules/checkpoint-schedule.js';
import { type StoreRegistry, storeNotFound } from '../store-registry.js';
import { buildEmptyStore, type Placement, type Provided, storeExists } from './placement.js';
import { isRepairable } from './repair.js';
import { readReplayMark } from './replay-mark.js';

/** How long an Open of a local store waits for the manifest to confirm that this server still holds it. */
const CONFIRM_MS = 2000;
const MAX_RESTORE_UPLOADS = 3;

/** An Open or a claim that has to take its store. */
interface Wish {
  readonly name: string;
  readonly declaration: Declaration;
  readonly admit: Admit;
  readonly isClaim: boolean;
}

interface Held extends Provided {
  readonly epoch: number;
}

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
    return this.takeOver({ name, declaration, admit: this.takeovers.admitOpen, isClaim: false });
  }

  async claim(name: string, request: ClaimRequest): Promise<Claim> {
    const wish = {
      name,
      declaration: request.declaration,
      admit: this.takeovers.admitClaim(request),
      isClaim: true,
    };
    const damage = this.registry.damageOf(name);
    const { store, epoch } = await (damage ? this.repair(wish, damage) : this.takeOver(wish));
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
      const positions = listPositions(reader).map(positionToJson);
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
        await this.checkpointFirst(name);
        const installed = await this.whileReplacing(name, async () => {
          const taken = await swap();
          if (!taken) return undefined;
          try {
            if (!registry.serving(name)) await registry.setAside(name);
            return await this.installCopy(name, builder, taken, cut);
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
    const { deleteOnDrop } = this.checkpoints.options;
    if (!deleteOnDrop) await this.checkpointFirst(name);
    const dropped = await this.whileReplacing(name, async () => {
      const manifest = await this.takeovers.drop(name, fence, deleteOnDrop);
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
  private async takeOver(wish: Wish): Promise<Held> {
    const { name, declaration, admit } = wish;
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
    return this.takeOverFromCheckpoint(wish, local?.metadata.ownership.epoch);
  }

  /** Replaces a damaged copy from a checkpoint if that loses nothing, and otherwise throws `damage`. */
  private async repair(wish: Wish, damage: EbbError): Promise<Held> {
    const mark = readReplayMark(this.registry.directory.pathOf(wish.name));
    const admit: Admit = async (manifest) => {
      const admitted = await wish.admit(manifest);
      if (!isRepairable(mark, manifest)) throw damage;
      return admitted;
    };
    const held = await this.takeOverFromCheckpoint({ ...wish, admit });
    this.checkpoints.context.log.error(
      { store: wish.name, err: damage },
      'Replaced a damaged store from its checkpoint, and set the damaged copy aside. Its owner replays the rest',
    );
    return held;
  }

  private async takeOverFromCheckpoint(wish: Wish, minEpoch = 0): Promise<Held> {
    const { registry, takeovers } = this;
    const { name, declaration, isClaim } = wish;
    registry.checkRoomFor(name);
    const damage = new KnownDamage(name);
    let taken: (Taken & Swap) | undefined;
    try {
      taken = await takeovers.take(name, minEpoch, async (manifest) => {
        const admitted = await wish.admit(manifest);
        await damage.withNewestGood(manifest, isClaim, (it) => this.checkFits(name, it, declaration));
        return admitted;
      });
      return await this.buildCopy(wish, taken, damage);
    } catch (error) {
      if (taken) await Promise.allSettled([takeovers.letGo(name)]);
      throw error;
    } finally {
      if (damage.first) await this.checkpoints.catalog.disprove(damage);
    }
  }

  /** Builds and installs the copy of a store that was just taken. */
  private async buildCopy(wish: Wish, taken: Taken & Swap, damage: KnownDamage): Promise<Held> {
    const { registry, checkpoints } = this;
    const { name, declaration, isClaim } = wish;
    const { log } = checkpoints.context;
    const { before, after } = taken;
    const restored = await damage.withNewestGood(after, isClaim, (checkpoint) =>
      registry.withBuilder(async (builder) => {
        await checkpoints.reader.load(builder, name, checkpoint);
        const fields = { store: name, checkpoint: checkpoint.id };
        const again =
          checkpoint === currentCheckpoint(after)
            ? undefined
            : await this.takeovers.fallBack(taken, name, checkpoint.id);
        if (again)
          log.error(
            { ...fields, err: damage.first },
            'Fell back from a damaged checkpoint to an earlier one. The owner replays the rest',
          );
        await registry.setAside(name);
        const store = await this.installCopy(name, builder, again ?? taken, checkpoint.cut);
        log.info(fields, 'Took a store over from its checkpoint');
        await checkpoints.catalog.prove({ store: name, id: again?.id ?? checkpoint.id });
        return store;
      }),
    );
    if (restored) return { store: restored, created: false, epoch: after.epoch };
    const store = await registry.withBuilder(async (builder) => {
      buildEmptyStore(builder, declaration);
      await registry.setAside(name);
      return this.installCopy(name, builder, taken, undefined);
    });
    if (!before.isDropped)
      log.warn({ store: name }, 'Took over a store that has no checkpoint, so it starts empty');
    return { store, created: true, epoch: after.epoch };
  }

  /** Throws if the checkpoint conflicts with the declaration or cannot fit on the disk. Reads only its start. */
  private async checkFits(name: string, checkpoint: Checkpoint, declaration: Declaration): Promise<void> {
    // The store takes at least as much as its compressed base.
    this.registry.context.disk.checkScratch(checkpoint.files[0]?.sizeBytes);
    planChanges(await this.checkpoints.reader.schemaOf(name, checkpoint), declaration);
  }

  /** Puts the last writes of a copy that is about to go into the history. A failure must not keep it from going. */
  private async checkpointFirst(name: string): Promise<void> {
    const local = this.registry.serving(name);
    if (!local) return;
    local.checkUnowned();
    const publisher = this.checkpoints.publisherOf(local);
    const { record, isDeposed } = publisher.fence;
    const isUntouched = local.lastCommit.revision === 0 && record.basis !== undefined;
    if (!publisher.isBehind || isDeposed || isUntouched) return;
    await publisher.catchUp().catch((err: unknown) => {
      this.checkpoints.context.log.warn(
        { store: name, err },
        'Could not take a last checkpoint of a store that is being dropped or replaced',
      );
    });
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
