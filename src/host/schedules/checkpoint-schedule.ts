// `schedules/` holds the server's background loops, which the Host starts. This file publishes each store's
// checkpoints and keeps the lease alive. `repository-watch.ts` looks after the stores that are idle, and
// `proof-schedule.ts` verifies a checkpoint when retention waits for that. `cleanup-schedule.ts` removes expired entries,
// `compaction-schedule.ts` shrinks data files when `compaction-policy.ts` advises it, and `disk-watch.ts` removes what
// no store needs when the disk runs low.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { pause, waitAtMost } from '../../base/clock.js';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { writeFileDurably } from '../../base/durable-files.js';
import { type EbbError, quote, toEbbError } from '../../base/errors.js';
import { Catalog, type CheckpointRef } from '../../checkpoint/catalog.js';
import { Lease } from '../../checkpoint/fencing/lease.js';
import { Manifests } from '../../checkpoint/manifest/manifests.js';
import type { Retention } from '../../checkpoint/manifest/retention.js';
import { Publisher, type PublisherContext } from '../../checkpoint/publisher.js';
import { CheckpointReader } from '../../checkpoint/reader.js';
import { createRepository, type Repository } from '../../checkpoint/repository/repository.js';
import type { Store } from '../../store/store.js';
import type { StoreRegistry } from '../store-registry.js';
import { RepositoryWatch } from './repository-watch.js';

/** A savepoint or a base takes scratch space of its store's size. */
const CONCURRENT_WHOLE_UPLOADS = 2;
const CONCURRENT_DELTA_UPLOADS = 8;
const LEAST_REST_SHARE = 0.1;
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 5 * 60_000;
/** How long a copy that another server's checkpoint has superseded stays on disk. */
const SUPERSEDED_MS = 24 * 3_600_000;
const TIDY_EVERY_MS = 10 * 60_000;
/** How long a shutdown waits for the last checkpoints. */
const LAST_CHECKPOINTS_MS = 60_000;

export interface CheckpointOptions {
  readonly repository: Repository;
  readonly intervalMs: number;
  readonly retention: Retention;
  /** Whether dropping a store also deletes its checkpoints. Savepoints are always kept. */
  readonly deleteOnDrop: boolean;
  /** Whether to refuse to create the repository, so that a mistyped path or a missing mount is noticed. */
  readonly mustExist?: boolean;
}

export interface CheckpointStatus {
  readonly ageMs: number | undefined;
  readonly isBehind: boolean;
  readonly failure: EbbError | undefined;
}

/** Keeps a Publisher for each store, and decides when each takes a checkpoint. */
export class CheckpointSchedule {
  readonly catalog: Catalog;
  readonly reader: CheckpointReader;
  readonly context: PublisherContext;
  private readonly publishers = new WeakMap<Store, Publisher>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly registry: StoreRegistry,
    readonly options: CheckpointOptions,
    private readonly log: Logger,
  ) {
    const manifests = new Manifests(options.repository);
    const withScratch = registry.directory.withScratch.bind(registry.directory);
    this.catalog = new Catalog(manifests);
    this.context = {
      manifests,
      lease: new Lease(
        options.repository,
        registry.context.clock,
        registry.directory.path,
        options.intervalMs,
      ),
      retention: options.retention,
      wholeUploads: new Semaphore(CONCURRENT_WHOLE_UPLOADS),
      deltaUploads: new Semaphore(CONCURRENT_DELTA_UPLOADS),
      mergeLanes: { shortMerge: new Semaphore(), longMerge: new Semaphore() },
      withScratch,
      stopping: this.stopping.signal,
      log,
    };
    const { pacer, disk } = registry.context;
    this.reader = new CheckpointReader({
      manifests,
      pacer,
      disk,
      withScratch,
      newBuilder: () => registry.newBuilder(),
    });
    registry.openListeners.add((store) => {
      const publisher = new Publisher(store, this.context);
      this.publishers.set(store, publisher);
      void this.checkpointPeriodically(publisher);
    });
  }

  /**
   * Tests the repository if it is new to this server. A known repository is not tested, so it may be down at startup.
   */
  async start(): Promise<void> {
    const { repository, mustExist } = this.options;
    const marker = join(this.registry.directory.path, 'repository');
    const fingerprint = createHash('sha256').update(repository.identity).digest('hex');
    if ((await readFile(marker, 'utf8').catch(() => '')) !== fingerprint) {
      if (mustExist && !(await repository.exists())) {
        throw new Error(
          `There is no checkpoint repository at ${quote(repository.url)}. Check the path and its mount, ` +
            'or create the repository with `ebbstore checkpoints init`.',
        );
      }
      if (await createRepository(repository)) {
        this.log.warn(
          { repository: repository.url },
          'Started a new, empty checkpoint repository. If it should hold checkpoints, check the path and its mount',
        );
      }
      await writeFileDurably(marker, fingerprint);
    }
    void this.tidy();
    const idle = (): Publisher[] =>
      this.registry.stores.map((store) => this.publisherOf(store)).filter(({ isIdle }) => isIdle);
    void new RepositoryWatch(repository, idle, this.log).run(
      this.registry.context.clock,
      this.options.intervalMs,
      this.stopping.signal,
    );
    // Only an Open asks about the lease, and an Open never takes a store that was claimed.
    const isNeeded = (): boolean => this.registry.stores.some((store) => !store.isClaimed);
    void this.context.lease.keepAlive(isNeeded, this.log, this.stopping.signal);
  }

  publisherOf(store: Store): Publisher {
    return this.publishers.get(store) as Publisher;
  }

  statusOf(store: Store): CheckpointStatus {
    const { fence, isBehind, failure } = this.publisherOf(store);
    const atMs = fence.record.published?.atMs;
    return {
      ageMs: atMs === undefined ? undefined : Math.max(0, store.context.clock.nowMs() - atMs),
      isBehind,
      failure,
    };
  }

  async delete(ref: CheckpointRef): Promise<void> {
    const store = this.registry.serving(ref.store);
    const fence = store && this.publisherOf(store).fence;
    const wasCurrent = await this.catalog.delete(ref, (manifest) => fence?.holds(manifest) === true);
    if (wasCurrent) await fence?.forgetCheckpoint();
  }

  /** Rescues a deposed copy. Then removes it, if it was deposed at least `deposedForMs` ago and is superseded. */
  async removeIfSuperseded(store: Store, deposedForMs = -Infinity): Promise<void> {
    const publisher = this.publisherOf(store);
    const { fence } = publisher;
    await publisher.rescue();
    const isOld = (): boolean =>
      fence.record.isRescued === true &&
      fence.record.deposedAtMs !== undefined &&
      store.context.clock.nowMs() - fence.record.deposedAtMs >= deposedForMs;
    if (!isOld()) return;
    await this.registry.exclusively(store.name, async () => {
      const manifest = await this.context.manifests.read(store.name);
      const isGone = manifest.lineage === fence.record.lineage && fence.isSupersededBy(manifest);
      if (isGone && isOld() && store.isServing) await this.registry.remove(store.name);
    });
  }

  /** Takes a last checkpoint of each store that needs one, and releases the lease if all of them succeed. */
  async stop(): Promise<void> {
    this.stopping.abort();
    const last = this.registry.stores.map(async (store) => {
      const publisher = this.publisherOf(store);
      try {
        await (publisher.fence.isDeposed ? publisher.rescue() : publisher.catchUp());
      } catch (err) {
        this.report(publisher, err);
      }
      await publisher.merger.settled();
      return !publisher.isBehind || publisher.fence.isDeposed;
    });
    const lettingGo = Promise.all(last).then(async (arePublished) => {
      // If a store is still behind, let the lease expire instead, which gives a restart time to publish it.
      if (arePublished.every(Boolean)) await Promise.allSettled([this.context.lease.release()]);
    });
    await waitAtMost(this.registry.context.clock, LAST_CHECKPOINTS_MS, lettingGo);
  }

  private async checkpointPeriodically(publisher: Publisher): Promise<void> {
    const { store } = publisher;
    const signal = AbortSignal.any([this.stopping.signal, store.closed]);
    const { fence } = publisher;
    const { clock } = store.context;
    const { intervalMs } = this.options;
    // The first round only checks whether the store has moved away. It publishes only if the repository has nothing of
    // this copy.
    let step = async (): Promise<void> => {
      await publisher.confirm();
      if (!fence.record.published && !fence.record.basis) await publisher.catchUp();
    };
    for (let retryMs = FIRST_RETRY_MS; !signal.aborted; ) {
      const startMs = clock.monotonicMs();
      let waitMs: number;
      try {
        await (fence.isDeposed ? this.removeIfSuperseded(store, SUPERSEDED_MS) : step());
        // The interval runs from start to start, but a slow checkpoint is not followed by another at once.
        waitMs = Math.max(LEAST_REST_SHARE * intervalMs, intervalMs - (clock.monotonicMs() - startMs));
        retryMs = FIRST_RETRY_MS;
      } catch (err) {
        if (!signal.aborted) this.report(publisher, err);
        // Add jitter, so that the stores of many servers do not all retry at once.
        waitMs = retryMs * (1 + Math.random() / 2);
        retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
      }
      if (fence.isConfirmed) step = async () => (publisher.isIdle ? undefined : publisher.catchUp());
      await pause(clock, waitMs, signal);
    }
  }

  private async tidy(): Promise<void> {
    const { directory, context } = this.registry;
    // A repository that is down is reported elsewhere, and the next start looks again.
    void Promise.allSettled([this.context.lease.removeDead()]);
    while (!this.stopping.signal.aborted) {
      await directory
        .removeSetAside((timeMs) => timeMs < context.clock.nowMs() - SUPERSEDED_MS)
        .catch((err: unknown) => this.log.warn({ err }, 'Could not remove superseded copies'));
      await pause(context.clock, TIDY_EVERY_MS, this.stopping.signal);
    }
  }

  report({ store }: Publisher, thrown: unknown): void {
    const err = toEbbError(thrown);
    // The fence has logged that the store moved away.
    if (err.reason !== 'FENCED') this.log.error({ store: store.name, err }, 'A checkpoint failed');
  }
}
