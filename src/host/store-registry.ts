import { mkdir, rm } from 'node:fs/promises';
import type { Logger } from 'pino';
import { KeyedMutex } from '../base/concurrency/semaphore.js';
import { PRIVATE_DIRECTORY } from '../base/durable-files.js';
import { EbbError, isCorruptStore, quote, shuttingDown, storageFailed, toEbbError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { checkName } from '../base/names.js';
import type { ScratchBuilder, StoreBuilder } from '../store/builder/store-builder.js';
import { finishTrimming } from '../store/declare.js';
import { Store, type StoreContext } from '../store/store.js';
import type { DataDirectory } from './data-directory.js';
import { GuardedBuilder } from './guarded-builder.js';
import { StoreCapacity } from './store-capacity.js';
import { upgradeStore } from './upgrade-store.js';

/** How long to wait before trying again to open a store whose disk failed, or had no room for its migration. */
const REOPEN_AFTER_MS: Partial<Record<EbbError['reason'], number>> = {
  STORAGE_FAILED: 1000,
  DISK_FULL: 30_000,
};

export function storeNotFound(name: string): EbbError {
  return new EbbError('STORE_NOT_FOUND', `There is no store ${quote(name)}. Create it with Open.`);
}

/** The stores on this server's disk. Each is either open, or out of service with the error that says why. */
export class StoreRegistry {
  private readonly slots = new Map<string, Store | EbbError>();
  /** The stores that were closed to be replaced or dropped. */
  private readonly retired = new WeakSet<Store>();
  private readonly changes = new KeyedMutex();
  /** The names for which work inside `exclusively` is running. */
  private readonly changing = new Set<string>();
  /** The names in `changing` for which room is reserved until their work ends. */
  private readonly reserved = new Set<string>();
  /** The stores on disk that the process's limits had no room to open. */
  private readonly unopened = new Set<string>();
  /** The paths of the builders that have files open. */
  private readonly builders = new Set<string>();
  private readonly capacity: StoreCapacity;
  private isClosed = false;
  /** Listeners that are called for each store as it opens, before it serves. */
  readonly openListeners = new Set<(store: Store) => void>();
  /** Adds to a CORRUPT_STORE what can be done about it. */
  explainDamage = async (_name: string, error: EbbError): Promise<EbbError> => error;

  constructor(
    readonly directory: DataDirectory,
    readonly context: StoreContext,
    private readonly log: Logger,
  ) {
    const countStores = (): number => Math.max(this.countWith(), this.openCount + this.builders.size);
    this.capacity = new StoreCapacity(countStores, log);
  }

  async openAll(): Promise<void> {
    for (const name of this.directory.storeNames) await this.load(name, 'start');
  }

  get names(): string[] {
    return [...this.slots.keys()].sort();
  }

  get stores(): Store[] {
    return [...this.slots.values()].filter((slot): slot is Store => slot instanceof Store && slot.isServing);
  }

  has(name: string): boolean {
    return this.slots.has(name);
  }

  /** Returns the store, or undefined if it is missing or out of service. */
  serving(name: string): Store | undefined {
    const slot = this.slots.get(name);
    return slot instanceof Store && slot.isServing ? slot : undefined;
  }

  /** Returns the store, or undefined if it is missing. Throws if it is out of service. Call it inside `exclusively`. */
  find(name: string): Store | undefined {
    const slot = this.slots.get(name);
    if (slot instanceof EbbError) throw slot;
    return slot;
  }

  /** Returns why the store is out of service, if the reason is damage. */
  damageOf(name: string): EbbError | undefined {
    const slot = this.slots.get(name);
    return isCorruptStore(slot) ? slot : undefined;
  }

  /** Returns the error that a call on the store should fail with. */
  async explained(name: string, error: unknown): Promise<unknown> {
    return isCorruptStore(error) ? this.explainDamage(name, error) : error;
  }

  /**
   * Runs `work` on the store. If `work` fails because the store was replaced meanwhile, runs it again on the new one.
   */
  async use<T>(name: string, work: (store: Store) => T | Promise<T>): Promise<T> {
    for (;;) {
      let store = this.serving(name);
      try {
        store ??= await this.exclusively(name, () => this.find(name));
        if (!store) throw storeNotFound(name);
        return await work(store);
      } catch (error) {
        if (!store || !this.retired.has(store) || error !== store.closed.reason)
          throw await this.explained(name, error);
      }
    }
  }

  /** Runs `work` while nobody else can create, replace or drop the store. */
  exclusively<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    checkName('store', name);
    return this.changes.run(name, async () => {
      if (this.isClosed) throw shuttingDown();
      this.changing.add(name);
      try {
        return await work();
      } finally {
        this.changing.delete(name);
        this.reserved.delete(name);
      }
    });
  }

  /** Calls `work` with an empty builder, and afterwards removes its files unless they were installed. */
  async withBuilder<T>(work: (builder: StoreBuilder) => Promise<T>): Promise<T> {
    const { builder, remove } = await this.newBuilder();
    return work(builder).finally(remove);
  }

  /** Like `withBuilder`, for a caller that cannot use a callback. It must call `remove`. */
  async newBuilder(): Promise<ScratchBuilder> {
    const extraFiles = this.stores.reduce((sum, { engine }) => sum + engine.extraFiles, this.builders.size);
    this.capacity.checkDataFiles(this.openCount + extraFiles + 1);
    const path = this.directory.scratchPath();
    this.builders.add(path);
    let builder: StoreBuilder | undefined;
    const remove = async (): Promise<void> => {
      this.builders.delete(path);
      await builder?.close();
      await rm(path, { recursive: true, force: true });
    };
    try {
      await mkdir(path, { mode: PRIVATE_DIRECTORY });
      builder = new GuardedBuilder(path, this.context.disk);
      return { builder, remove };
    } catch (error) {
      await remove();
      throw error;
    }
  }

  /** Throws unless there is room to build a store of that name. Inside `exclusively`, it also reserves the room. */
  checkRoomFor(name: string): void {
    this.reserve(name);
    this.context.disk.checkScratch();
  }

  /** Finishes the builder, and opens its files as the store of that name. Call it inside `exclusively`. */
  async install(name: string, builder: StoreBuilder): Promise<Store> {
    this.reserve(name);
    await builder.finish();
    this.builders.delete(builder.directory);
    await this.swap(name, () => this.directory.install(name, builder.directory));
    return this.find(name) as Store;
  }

  /** Deletes the store, and tries to open one for which there was no room. Call it inside `exclusively`. */
  async remove(name: string): Promise<void> {
    await this.swap(name, () => this.directory.remove(name));
    const [next] = this.unopened;
    const refusal = next === undefined ? undefined : this.slots.get(next);
    if (next !== undefined && refusal instanceof EbbError) this.reopen(next, refusal, refusal);
  }

  /** Removes the store, if it is here, but keeps its files for a day. Call it inside `exclusively`. */
  async setAside(name: string): Promise<void> {
    if (this.has(name))
      await this.swap(name, () => this.directory.setAside(name, this.context.clock.nowMs()));
  }

  /** Runs `work` under the store's write lock. Throws if an owner is connected. Call it inside `exclusively`. */
  async whileStill<T>(name: string, work: () => Promise<T>): Promise<T> {
    const store = this.serving(name);
    store?.checkUnowned();
    return store ? store.withLock(work) : work();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.capacity.close();
    await this.changes.drained();
    await Promise.all(
      this.stores.map(async (store) => {
        // The flush is not needed for safety, but it spares the next start from replaying the journal.
        await Promise.allSettled([store.engine.flush()]);
        await store.close(shuttingDown());
      }),
    );
  }

  /** A store that is out of service counts as open, since it may recover. */
  private get openCount(): number {
    return this.slots.size - this.unopened.size;
  }

  private isOpen(name: string): boolean {
    return this.slots.has(name) && !this.unopened.has(name);
  }

  /** Counts the open stores, the stores for which room is reserved, and `names`. */
  private countWith(...names: string[]): number {
    return this.openCount + [...this.reserved, ...names].filter((name) => !this.isOpen(name)).length;
  }

  private hasRoomFor(name: string): boolean {
    return this.isOpen(name) || this.reserved.has(name);
  }

  private reserve(name: string): void {
    if (!this.hasRoomFor(name)) {
      const count = this.countWith(name);
      if (!this.slots.has(name) && count + this.unopened.size > LIMITS.stores)
        throw new EbbError('LIMIT_REACHED', `A server holds at most ${LIMITS.stores} stores. Drop some.`);
      this.capacity.checkStores(count);
    }
    if (this.changing.has(name)) this.reserved.add(name);
  }

  private async swap(name: string, changeDisk: () => Promise<void>): Promise<void> {
    const old = this.slots.get(name);
    let isChanged = false;
    try {
      if (old instanceof Store) {
        this.retired.add(old);
        await old.close(new EbbError('STORE_NOT_FOUND', `The store ${quote(name)} was dropped or replaced.`));
      }
      await changeDisk();
      isChanged = true;
    } finally {
      await this.load(name, isChanged ? 'built' : 'start');
    }
  }

  /** Opens the store as the disk has it, or records why it is out of service. Forgets a store that is not on disk. */
  private async load(name: string, cause: 'start' | 'built' | 'failed'): Promise<void> {
    if (this.directory.pathOf(name) === undefined) {
      this.slots.delete(name);
      this.unopened.delete(name);
      return;
    }
    let store: Store | undefined;
    try {
      if (!this.hasRoomFor(name)) this.capacity.checkStores(this.countWith(name));
      this.unopened.delete(name);
      if (cause !== 'built') await this.directory.syncStoreNames();
      const path = await upgradeStore(this.directory, name, this.context, this.log);
      const opened = await Store.open(name, path, this.context, cause === 'built');
      store = opened;
      // A disk that still fails shows here, where the next attempt is delayed.
      if (cause === 'failed') await opened.engine.flush();
      await opened.withLock(finishTrimming);
      for (const listener of this.openListeners) listener(opened);
      this.slots.set(name, opened);
      void opened.engine.failed.then((error) => this.reopen(name, opened, error));
    } catch (thrown) {
      const error = thrown instanceof EbbError ? thrown : storageFailed(thrown);
      await store?.close(error);
      this.slots.set(name, error);
      if (error.reason === 'LIMIT_REACHED') this.unopened.add(name);
      this.log.error({ store: name, err: error }, 'A store is out of service');
      const delayMs = REOPEN_AFTER_MS[error.reason];
      if (delayMs) this.context.clock.after(delayMs, () => this.reopen(name, error, error));
    }
  }

  /** Reopens a store from disk. After a failed write, memory may be ahead of the disk, and must not be served. */
  private reopen(name: string, failed: Store | EbbError, error: EbbError): void {
    const reopening = this.exclusively(name, async () => {
      if (this.slots.get(name) !== failed) return;
      if (failed instanceof Store) {
        this.log.error({ store: name, err: error }, 'Storage failed; recovering the store from disk');
        await Promise.allSettled([failed.close(error)]);
      }
      await this.load(name, 'failed');
    });
    reopening.catch((thrown: unknown) => {
      if (!this.isClosed)
        this.log.error({ store: name, err: toEbbError(thrown) }, 'Could not recover a store');
    });
  }
}
