// `host/` manages all the stores of one server. Calls on a whole store, such as open, claim, restore and drop, enter
// through the Host in this file. `placement/` decides which copy of the store is valid, `store-registry.ts` opens and
// replaces stores within the limits of `store-capacity.ts`, and `data-directory.ts` moves their files. `schedules/`
// runs the background work, and `steady-clock.ts` shields expiry from steps of the wall clock.
import type { Logger } from 'pino';
import type { Clock } from '../base/clock.js';
import { Pacer } from '../base/concurrency/pacer.js';
import { EbbError, invalidOperation } from '../base/errors.js';
import { DEFAULT_FUTURE_MS, LIMITS } from '../base/limits.js';
import { checkName } from '../base/names.js';
import type { CheckpointRef } from '../checkpoint/catalog.js';
import type { Checkpoint, Origin } from '../checkpoint/manifest/manifest.js';
import { capture } from '../snapshot/capture/capture.js';
import { Spool } from '../snapshot/capture/spool.js';
import { type Restored, type RestoreOptions, restore } from '../snapshot/restore/restore.js';
import type { Source } from '../snapshot/source.js';
import { DiskSpace } from '../storage/disk-space.js';
import { RunWorkers } from '../storage/runs/run-workers.js';
import { WriteBufferManager } from '../storage/write-buffer-manager.js';
import type { StoreBuilder } from '../store/builder/store-builder.js';
import { type Declaration, declare } from '../store/declare.js';
import { type ResumePoint, resumePoint } from '../store/describe.js';
import { verify } from '../store/maintenance/admin-tasks.js';
import type { Claim, ClaimRequest } from '../store/ownership/claim.js';
import type { Store } from '../store/store.js';
import { noteDamage } from './checkpoint-damage.js';
import { DataDirectory } from './data-directory.js';
import { Findings } from './findings/findings.js';
import { LocalPlacement, type Placement, storeExists } from './placement/placement.js';
import { RepairAdvisor } from './placement/repair.js';
import { keepReplayMark } from './placement/replay-mark.js';
import { RepositoryPlacement } from './placement/repository-placement.js';
import { type Purged, purge } from './purge.js';
import { type CheckpointOptions, CheckpointSchedule } from './schedules/checkpoint-schedule.js';
import { CleanupSchedule } from './schedules/cleanup-schedule.js';
import { CompactionSchedule } from './schedules/compaction-schedule.js';
import { DiskWatch } from './schedules/disk-watch.js';
import { ProofSchedule } from './schedules/proof-schedule.js';
import { StoreRegistry } from './store-registry.js';

export interface HostOptions {
  readonly dataDirectory: string;
  readonly clock: Clock;
  /** Defaults to a new pacer on `clock`. */
  readonly pacer?: Pacer;
  readonly log: Logger;
  /** The memory budget for the write buffers of all stores together. */
  readonly bufferBytes?: number;
  /** Below this much free space, writes that add data are refused. */
  readonly minFreeBytes?: number;
  readonly futureMs?: number;
  readonly checkpoints?: CheckpointOptions;
}

export interface Opened extends ResumePoint {
  readonly created: boolean;
}

export interface RestoreTarget extends RestoreOptions {
  readonly store: string;
  readonly replace: boolean;
}

/** A server's stores, and the operations on whole stores. */
export class Host {
  readonly cleanup: CleanupSchedule;
  readonly compaction: CompactionSchedule;
  readonly checkpoints: CheckpointSchedule | undefined;
  readonly findings: Findings;
  private readonly placement: Placement;
  private readonly stopping = new AbortController();
  private transfers = 0;

  static async start(options: HostOptions): Promise<Host> {
    const { clock, pacer = new Pacer(clock), log, futureMs = DEFAULT_FUTURE_MS } = options;
    const directory = await DataDirectory.open(options.dataDirectory);
    const writeBuffers = new WriteBufferManager(pacer, options.bufferBytes);
    const disk = new DiskSpace(directory.path, writeBuffers, options.minFreeBytes);
    const runWorkers = options.checkpoints && new RunWorkers(disk);
    const context = {
      clock,
      pacer,
      futureMs,
      writeBuffers,
      disk,
      runWorkers,
      openTransactions: { sizeBytes: 0 },
    };
    const host = new Host(new StoreRegistry(directory, context, log), options);
    try {
      await host.checkpoints?.start();
      await host.registry.openAll();
    } catch (error) {
      await host.stop();
      throw error;
    }
    void host.cleanup.run(clock, host.stopping.signal);
    void host.compaction.run(host.stopping.signal);
    void host.findings.run(host.stopping.signal);
    void new DiskWatch(host.registry, host.checkpoints, log).run(host.stopping.signal);
    const verifyNewest = (store: string): Promise<number> => host.verifyCheckpoint({ store, id: '' });
    if (host.checkpoints)
      void new ProofSchedule(host.registry, host.checkpoints, verifyNewest, log).run(host.stopping.signal);
    return host;
  }

  private constructor(
    readonly registry: StoreRegistry,
    { log, checkpoints }: HostOptions,
  ) {
    this.cleanup = new CleanupSchedule(log);
    registry.openListeners.add((store) => this.cleanup.add(store));
    this.compaction = new CompactionSchedule(registry, log);
    this.checkpoints = checkpoints && new CheckpointSchedule(registry, checkpoints, log);
    this.findings = new Findings(registry, this.checkpoints);
    this.placement = this.checkpoints
      ? new RepositoryPlacement(registry, this.checkpoints)
      : new LocalPlacement(registry);
    const advisor = new RepairAdvisor(registry, this.checkpoints);
    registry.explainDamage = (name, error) => advisor.explain(name, error);
    registry.openListeners.add((store) => {
      const fence = this.checkpoints?.publisherOf(store).fence;
      keepReplayMark(store, registry.directory.pathOf(store.name) as string, fence);
    });
  }

  /** The data directory's file system, as measured within the last second. */
  get disk(): Readonly<Pick<DiskSpace, 'freeBytes' | 'totalBytes' | 'isFull'>> {
    return this.registry.context.disk;
  }

  /** Returns the checkpoint schedule, for a call that needs a repository. Throws NO_REPOSITORY if there is none. */
  get repository(): CheckpointSchedule {
    if (this.checkpoints) return this.checkpoints;
    throw new EbbError(
      'NO_REPOSITORY',
      'The server has no checkpoint repository. Start it with --checkpoints.',
    );
  }

  async open(name: string, declaration: Declaration): Promise<Opened> {
    const { created } = await this.place(name, () => this.placement.provide(name, declaration));
    return this.registry.use(name, async (store) => {
      await declare(store, declaration);
      return { created, ...(await store.peek().run(resumePoint).whenDurable()) };
    });
  }

  async claim(name: string, request: ClaimRequest): Promise<Claim> {
    return this.place(name, () => this.placement.claim(name, request));
  }

  async drop(name: string): Promise<void> {
    await this.registry.serving(name)?.waitUntilUnowned();
    return this.registry.exclusively(name, () => this.placement.drop(name));
  }

  compact(name: string): Promise<{ diskBytesBefore: number; diskBytesAfter: number }> {
    return this.registry.use(name, async (store) => {
      const diskBytesBefore = await store.engine.diskBytes();
      await this.compaction.compact(store);
      return { diskBytesBefore, diskBytesAfter: await store.engine.diskBytes() };
    });
  }

  verify(name: string): Promise<string[]> {
    return this.transfer(() => this.registry.use(name, verify));
  }

  /** Hands the store's snapshot to `send`, a chunk at a time. */
  snapshot(name: string, send: (chunk: Buffer) => Promise<void>, signal: AbortSignal): Promise<void> {
    return this.transfer(() =>
      this.registry.directory.withScratch(async (path) => {
        const spool = new Spool(path);
        const { session, release } = await this.registry.use(name, (store) => store.pin());
        const filling = (async () =>
          spool.fill(capture(name, session, this.registry.context.pacer), signal))().finally(release);
        try {
          for await (const chunk of spool.follow(filling)) await send(chunk);
        } finally {
          await Promise.allSettled([filling]);
        }
      }),
    );
  }

  async takeCheckpoint(name: string, isSavepoint: boolean): Promise<Checkpoint> {
    const { repository } = this;
    return this.registry.use(name, (store) => repository.publisherOf(store).publish(isSavepoint));
  }

  /** Publishes the store's latest writes when its owner leaves cleanly, since the next owner may use another server. */
  async handOver(store: Store): Promise<void> {
    await this.checkpoints?.publisherOf(store).catchUp();
  }

  /** With `isProof`, retention then spares the checkpoint as the last that is known to restore. */
  async verifyCheckpoint(ref: CheckpointRef, isProof = true): Promise<number> {
    const { catalog, reader } = this.repository;
    return this.transfer(async () => {
      const checkpoint = await catalog.find(ref);
      const found = { store: ref.store, id: checkpoint.id };
      const entries = await reader.verify(ref.store, checkpoint).catch(async (error: unknown) => {
        await noteDamage(this.registry, this.repository, [found], error);
        throw error;
      });
      if (isProof) await catalog.prove(found);
      return entries;
    });
  }

  purgeCheckpoints(name: string): Promise<Purged> {
    return purge(this.registry, this.repository, name);
  }

  async restoreCheckpoints(target: RestoreTarget, refs: readonly CheckpointRef[]): Promise<Restored> {
    const { catalog, reader, context } = this.repository;
    if (refs.length === 0 || refs.length > LIMITS.stores) {
      throw invalidOperation(`Name 1 to ${LIMITS.stores} checkpoints to restore.`);
    }
    if ((refs.length > 1 || target.split) && refs.some(({ id }) => id === '')) {
      throw invalidOperation(
        'To merge or partition, name each checkpoint by its id: the newest may change meanwhile.',
      );
    }
    const sources: CheckpointRef[] = [];
    for (const ref of refs) sources.push({ store: ref.store, id: (await catalog.find(ref)).id });
    const fill = async (builder: StoreBuilder): Promise<Restored> => {
      const restored = await reader.restore(builder, sources, target).catch(async (error: unknown) => {
        const [damage] = await noteDamage(this.registry, this.repository, sources, error);
        const goesBack = sources.length === 1 && !target.split && damage?.store === target.store;
        throw goesBack ? damage.explained(await context.manifests.read(damage.store)) : error;
      });
      for (const source of sources) await catalog.prove(source);
      return restored;
    };
    return this.build(target, fill, { sources, partition: target.split });
  }

  restore(target: RestoreTarget, sources: AsyncIterable<Source>): Promise<Restored> {
    return this.build(target, (builder) => restore(builder, sources, target, this.registry.context.pacer));
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.checkpoints?.stop();
    await this.registry.close();
    await this.registry.context.runWorkers?.close();
    this.checkpoints?.options.repository.close();
    await this.registry.directory.close();
  }

  private async place<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.registry.exclusively(name, work).catch(async (error: unknown) => {
      throw await this.registry.explained(name, error);
    });
  }

  /** Builds a store, and installs it. Nothing changes unless `fill` succeeds. */
  private async build(
    target: RestoreTarget,
    fill: (builder: StoreBuilder) => Promise<Restored>,
    origin?: Origin,
  ): Promise<Restored> {
    const { registry } = this;
    const { store: name, replace } = target;
    // These are checked again at the end. Checking now spares the caller from sending everything first.
    checkName('store', name);
    if (!replace && registry.has(name)) throw storeExists(name);
    await registry.serving(name)?.waitUntilUnowned();
    registry.checkRoomFor(name);
    return this.transfer(() =>
      registry.withBuilder(async (builder) => {
        const restored = await fill(builder);
        await registry.exclusively(name, () => this.placement.install(name, builder, replace, origin));
        return restored;
      }),
    );
  }

  /** Limits concurrent transfers, since each takes scratch space or one of LMDB's few reader slots. */
  private async transfer<T>(work: () => Promise<T>): Promise<T> {
    if (this.transfers >= LIMITS.transfers) {
      throw new EbbError(
        'LIMIT_REACHED',
        `${LIMITS.transfers} snapshots, restores and verifications are under way. Try again when one is done.`,
      );
    }
    this.transfers++;
    try {
      return await work();
    } finally {
      this.transfers--;
    }
  }
}
