import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { pause, waitAtMost } from '../base/clock.js';
import { writeFileDurably } from '../base/durable-files.js';
import { type EbbError, toEbbError } from '../base/errors.js';
import { Turns } from '../base/turns.js';
import { Catalog, type CheckpointRef } from '../checkpoint/catalog.js';
import { ChangeBudget } from '../checkpoint/changed-keys.js';
import { Heads } from '../checkpoint/heads.js';
import { isSuperseded } from '../checkpoint/link.js';
import { Publisher, type PublisherContext } from '../checkpoint/publisher.js';
import { hasAtomicSwaps, type Repository } from '../checkpoint/repository.js';
import type { Retention } from '../checkpoint/retention.js';
import type { Store } from '../store/store.js';
import type { Shelf } from './shelf.js';

const CONCURRENT_UPLOADS = 2;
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
  /** Dropping a store deletes its checkpoints too, but for savepoints. */
  readonly deleteOnDrop: boolean;
  /** For the keys that all stores have changed since their last checkpoints. */
  readonly changedKeyBytes?: number;
}

export interface CheckpointStatus {
  readonly ageMs: number | undefined;
  readonly isBehind: boolean;
  readonly failure: EbbError | undefined;
}

/** A server's checkpoints: a publisher for each store, and when each runs. */
export class Checkpoints {
  readonly catalog: Catalog;
  readonly context: PublisherContext;
  private readonly publishers = new WeakMap<Store, Publisher>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly shelf: Shelf,
    readonly options: CheckpointOptions,
    private readonly log: Logger,
  ) {
    const heads = new Heads(options.repository);
    this.catalog = new Catalog(heads);
    this.context = {
      heads,
      retention: options.retention,
      budget: new ChangeBudget(options.changedKeyBytes),
      uploads: new Turns(CONCURRENT_UPLOADS),
      scratchPath: () => shelf.directory.scratchPath(),
      log,
    };
    shelf.openListeners.add((store) => {
      const publisher = new Publisher(store, this.context);
      this.publishers.set(store, publisher);
      void this.tend(publisher);
    });
  }

  /** Tests a repository that is new to this server. A known one may be down without keeping it from starting. */
  async start(): Promise<void> {
    const { repository } = this.options;
    const marker = join(this.shelf.directory.path, 'repository');
    const fingerprint = createHash('sha256').update(repository.identity).digest('hex');
    if ((await readFile(marker, 'utf8').catch(() => '')) !== fingerprint) {
      await repository.prepare();
      if (!(await hasAtomicSwaps(repository))) {
        throw new Error(
          "The checkpoint repository's conditional writes are not atomic, so it cannot fence servers. Use another.",
        );
      }
      await writeFileDurably(marker, fingerprint);
    }
    void this.tidy();
  }

  publisherOf(store: Store): Publisher {
    return this.publishers.get(store) as Publisher;
  }

  statusOf(store: Store): CheckpointStatus {
    const { tenure, isBehind, failure } = this.publisherOf(store);
    const atMs = tenure.link.published?.atMs;
    return {
      ageMs: atMs === undefined ? undefined : Math.max(0, store.context.clock.nowMs() - atMs),
      isBehind,
      failure,
    };
  }

  async delete(ref: CheckpointRef): Promise<void> {
    const store = this.shelf.serving(ref.store);
    const tenure = store && this.publisherOf(store).tenure;
    const wasCurrent = await this.catalog.delete(ref, (head) => tenure?.holds(head) === true);
    if (wasCurrent) await tenure?.save({ published: undefined });
  }

  /** Removes a store that was deposed at least this long ago, if the repository holds a later state of it. */
  async removeIfSuperseded(store: Store, deposedForMs = -Infinity): Promise<void> {
    const { tenure } = this.publisherOf(store);
    const isOld = (): boolean =>
      tenure.link.deposedAtMs !== undefined &&
      store.context.clock.nowMs() - tenure.link.deposedAtMs >= deposedForMs;
    if (!isOld()) return;
    await this.shelf.exclusively(store.name, async () => {
      const head = await this.context.heads.read(store.name);
      const isGone = head.lineage === tenure.link.lineage && isSuperseded(tenure.link, store.revision, head);
      if (isGone && isOld() && store.isServing) await this.shelf.remove(store.name);
    });
  }

  /** Takes a last checkpoint of each store that has changed. */
  async stop(): Promise<void> {
    this.stopping.abort();
    const publishers = this.shelf.stores.map((store) => this.publisherOf(store));
    const last = publishers
      .filter(({ isBehind, store }) => isBehind && !store.deposedBy)
      .map((publisher) => publisher.catchUp().catch((err: unknown) => this.report(publisher, err)));
    await waitAtMost(this.shelf.context.clock, LAST_CHECKPOINTS_MS, Promise.all(last));
  }

  private async tend(publisher: Publisher): Promise<void> {
    const { store } = publisher;
    const signal = AbortSignal.any([this.stopping.signal, store.closed]);
    // The first round only finds out whether the store has moved away meanwhile.
    let step = (): Promise<unknown> => publisher.confirm();
    for (let retryMs = FIRST_RETRY_MS; !signal.aborted; ) {
      let waitMs = this.options.intervalMs;
      try {
        await (store.deposedBy ? this.removeIfSuperseded(store, SUPERSEDED_MS) : step());
        retryMs = FIRST_RETRY_MS;
      } catch (err) {
        if (!signal.aborted) this.report(publisher, err);
        // Spread, so that the stores of many servers do not come back all at once.
        waitMs = retryMs * (1 + Math.random() / 2);
        retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
      }
      if (publisher.tenure.isConfirmed) step = () => publisher.catchUp();
      await pause(store.context.clock, waitMs, signal);
    }
  }

  private async tidy(): Promise<void> {
    const { directory, context } = this.shelf;
    while (!this.stopping.signal.aborted) {
      await directory
        .removeSetAside((timeMs) => timeMs < context.clock.nowMs() - SUPERSEDED_MS)
        .catch((err: unknown) => this.log.warn({ err }, 'Could not remove superseded copies'));
      await pause(context.clock, TIDY_EVERY_MS, this.stopping.signal);
    }
  }

  private report({ store }: Publisher, thrown: unknown): void {
    const err = toEbbError(thrown);
    this.log.error(
      { store: store.name, err },
      err.reason === 'FENCED' ? 'A store has moved away' : 'A checkpoint failed',
    );
  }
}
