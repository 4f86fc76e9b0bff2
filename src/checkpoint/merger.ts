import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Semaphore } from '../base/concurrency/semaphore.js';
import { toEbbError } from '../base/errors.js';
import type { Merged } from '../storage/runs/merge.js';
import { laneOfMerge, type MergeLane, type RunWorkers } from '../storage/runs/run-workers.js';
import type { Store } from '../store/store.js';
import { areDeltasStale, didBasePay, doesBasePay, tooManyFrom } from './chain-policy.js';
import { Downloads } from './downloads.js';
import { isDamage, type LocalFile, uploadFile } from './files.js';
import { type Manifest, newFileName, parentCheckpoint, type StoredFile } from './manifest/manifest.js';
import type { Manifests } from './manifest/manifests.js';

/** While one merge runs, a second can take the deltas that have come since. */
const MERGES_PER_STORE = 2;
/** A merge for staleness can wait, and would download the whole chain again at each try. */
const STALE_RETRY_MS = 60_000;

export interface MergerContext {
  readonly manifests: Manifests;
  readonly withScratch: <T>(work: (path: string) => Promise<T>) => Promise<T>;
  /** One merge at a time in each bounds the scratch space of all stores' merges. */
  readonly mergeLanes: Record<MergeLane, Semaphore>;
  /** Aborts when the server stops. */
  readonly stopping: AbortSignal;
  readonly log: Logger;
}

/** What a Merger needs of its store's Publisher. */
export interface ChainOwner {
  /** Lists `merged` in the place of `inputs`, unless the store's epoch has changed. */
  replaceFiles(epoch: number, inputs: readonly StoredFile[], merged: StoredFile): Promise<void>;
  /** Called when one of these files is damaged. If the newest checkpoint needs them all, the next is a base. */
  distrust(files: readonly StoredFile[], error: unknown): Promise<void>;
  /** Called when an upload may have left a file that no checkpoint lists. */
  suspectOrphans(): void;
}

interface Merge {
  readonly inputs: readonly StoredFile[];
  readonly startsAtBase: boolean;
  /** The base is left out unless that pays. */
  readonly isForStaleness: boolean;
}

/** Merges the runs of one store's newest checkpoint in the background, from the repository and without the store. */
export class Merger {
  /** The names of the files that are being uploaded, and are not listed yet. */
  readonly uploading = new Set<string>();
  private readonly running = new Map<Merge, Promise<void>>();
  private latest: Manifest | undefined;
  private staleRetryAtMs = -Infinity;
  /** While bases pay, the deltas are not first merged by themselves to find that out. */
  private didLastBasePay = false;
  private readonly signal: AbortSignal;

  constructor(
    private readonly store: Store,
    private readonly owner: ChainOwner,
    private readonly context: MergerContext,
  ) {
    this.signal = AbortSignal.any([context.stopping, store.closed]);
  }

  /** Call it with the manifest after each swap of this server's. It starts a merge if one is due. */
  review(manifest: Manifest): void {
    this.latest = manifest;
    const merge = this.plan(parentCheckpoint(manifest)?.files ?? []);
    if (!merge || this.signal.aborted) return;
    const running = this.perform(manifest.epoch, merge).then(
      () => {
        this.running.delete(merge);
        if (this.latest && this.latest !== manifest) this.review(this.latest);
      },
      async (error: unknown) => {
        await this.report(merge, error);
        this.running.delete(merge);
      },
    );
    this.running.set(merge, running);
  }

  /** Resolves once no merge is running. */
  async settled(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running.values());
  }

  private plan(chain: readonly StoredFile[]): Merge | undefined {
    if (this.running.size >= MERGES_PER_STORE) return undefined;
    const busy = new Set([...this.running.keys()].flatMap(({ inputs }) => inputs.map(({ name }) => name)));
    const firstFree = chain.findLastIndex(({ name }) => busy.has(name) || this.uploading.has(name)) + 1;
    const mayTakeAll =
      this.running.size === 0 && this.store.context.clock.monotonicMs() >= this.staleRetryAtMs;
    if (mayTakeAll && areDeltasStale(chain))
      return { inputs: chain, startsAtBase: true, isForStaleness: true };
    const start = tooManyFrom(chain.slice(firstFree));
    if (start === undefined) return undefined;
    return {
      inputs: chain.slice(firstFree + start),
      startsAtBase: firstFree + start === 0,
      isForStaleness: false,
    };
  }

  private async perform(epoch: number, merge: Merge): Promise<void> {
    const { manifests, mergeLanes, withScratch } = this.context;
    const sizeBytes = merge.inputs.reduce((sum, file) => sum + file.sizeBytes, 0);
    const name = newFileName(epoch, 'run');
    this.uploading.add(name);
    try {
      const { inputs, merged } = await mergeLanes[laneOfMerge(sizeBytes)].run(() =>
        withScratch(async (folder) => {
          const { inputs, local } = await this.mergeIn(folder, merge);
          return {
            inputs,
            merged: await uploadFile(manifests.repository, this.store.name, name, local, this.signal),
          };
        }),
      );
      await this.owner.replaceFiles(epoch, inputs, merged);
    } finally {
      this.uploading.delete(name);
    }
  }

  /** Returns the merged file, and the files that it stands for. */
  private async mergeIn(
    folder: string,
    merge: Merge,
  ): Promise<{ inputs: readonly StoredFile[]; local: LocalFile }> {
    const { store, signal } = this;
    const { inputs, startsAtBase, isForStaleness } = merge;
    const downloads = new Downloads(
      this.context.manifests.repository,
      store.context.disk,
      store.name,
      folder,
    );
    const mergeInto = async (name: string, runs: readonly LocalFile[], isBase: boolean): Promise<Merged> => {
      const merged = await (store.context.runWorkers as RunWorkers).merge(
        runs,
        isBase,
        join(folder, name),
        signal,
      );
      for (const { path } of runs) await rm(path);
      return merged;
    };
    if (!isForStaleness || this.didLastBasePay) {
      const merged = await mergeInto('all', await downloads.fetch(inputs, signal), startsAtBase);
      if (isForStaleness) this.didLastBasePay = didBasePay(merged);
      return { inputs, local: merged.run };
    }

    const [base, ...deltas] = inputs as [StoredFile, ...StoredFile[]];
    const delta = (await mergeInto('deltas', await downloads.fetch(deltas, signal), false)).run;
    if (!doesBasePay(base, delta)) return { inputs: deltas, local: delta };
    const merged = await mergeInto('all', [...(await downloads.fetch([base], signal)), delta], true);
    this.didLastBasePay = didBasePay(merged);
    return { inputs, local: merged.run };
  }

  private async report({ inputs, isForStaleness }: Merge, error: unknown): Promise<void> {
    const { store } = this;
    this.owner.suspectOrphans();
    if (this.signal.aborted) return;
    const err = toEbbError(error);
    if (isDamage(error)) {
      await Promise.allSettled([this.owner.distrust(inputs, err)]);
      return;
    }
    if (isForStaleness) this.staleRetryAtMs = store.context.clock.monotonicMs() + STALE_RETRY_MS;
    // The fence has logged that the store moved away.
    if (err.reason !== 'FENCED')
      this.context.log.warn({ store: store.name, err }, "Could not merge a checkpoint's files");
  }
}
