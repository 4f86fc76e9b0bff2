// The layout of the data directory:
//   ebbstore.json            the format version
//   lock                     held by the running server
//   stores/NAME.SERIAL/      a store; the highest serial of a name wins, so replacing a store is one rename
//   aside/NAME.TIME/         a copy that was damaged, or that a checkpoint has superseded, kept for a day
//   repository               a hash that identifies the checkpoint repository that passed the atomic-swap test
//   clock-step.json          a large step of the wall clock, for as long as SteadyClock does not follow it
//   scratch/                 work in progress, emptied at start

import { randomUUID } from 'node:crypto';
import { type FileHandle, mkdir, open, readdir, readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { z } from 'zod';
import { Semaphore } from '../base/concurrency/semaphore.js';
import {
  makeDirectoryDurably,
  PRIVATE_DIRECTORY,
  PRIVATE_FILE,
  renameDurably,
  syncPath,
  writeFileDurably,
} from '../base/durable-files.js';
import { checkFormatVersion, quote } from '../base/errors.js';
import { DATA_FORMAT } from '../store/builder/store-directory.js';

const FORMAT_FILE = 'ebbstore.json';
const STORE_DIRECTORY = /^(.+)\.(\d+)$/;

export class DataDirectory {
  /** For each store, its serials on disk, in ascending order. */
  private readonly serials = new Map<string, number[]>();
  private readonly scans = new Semaphore();
  private lastSerial = 0;

  static async open(path: string): Promise<DataDirectory> {
    await makeDirectoryDurably(path);
    const lock = await open(join(path, 'lock'), 'a', PRIVATE_FILE);
    const directory = new DataDirectory(resolve(path), lock);
    try {
      if (!tryLock(lock.fd)) {
        throw new Error(
          `Another server is using the data directory ${quote(path)}. Stop it, or use another --data.`,
        );
      }
      await directory.checkFormat();
      await directory.tidy();
      return directory;
    } catch (error) {
      await lock.close();
      throw error;
    }
  }

  private constructor(
    readonly path: string,
    private readonly lock: FileHandle,
  ) {}

  get storeNames(): string[] {
    return [...this.serials.keys()].sort();
  }

  pathOf(name: string): string | undefined {
    const serial = this.serials.get(name)?.at(-1);
    return serial === undefined ? undefined : this.storePath(name, serial);
  }

  /** Returns a new, unused path in `scratch/`. */
  scratchPath(): string {
    return join(this.path, 'scratch', randomUUID());
  }

  /** Calls `work` with a new path in `scratch/`, and afterwards removes whatever is there. */
  async withScratch<T>(work: (path: string) => Promise<T>): Promise<T> {
    const path = this.scratchPath();
    try {
      return await work(path);
    } finally {
      await rm(path, { recursive: true, force: true });
    }
  }

  /** Moves a finished store from `builtPath` into `stores/`, and removes any older store of that name. */
  async install(name: string, builtPath: string): Promise<void> {
    const serial = ++this.lastSerial;
    try {
      await renameDurably(builtPath, this.storePath(name, serial));
    } finally {
      await this.scan();
    }
    await this.removeAllBut(name, 1);
  }

  remove(name: string): Promise<void> {
    return this.removeAllBut(name, 0);
  }

  async setAside(name: string, nowMs: number): Promise<void> {
    const path = this.pathOf(name);
    if (path === undefined) return;
    await this.removeAllBut(name, 1);
    let timeMs = nowMs;
    for (const taken = await readdir(join(this.path, 'aside')); taken.includes(`${name}.${timeMs}`); )
      timeMs++;
    try {
      await renameDurably(path, join(this.path, 'aside', `${name}.${timeMs}`));
    } finally {
      await this.scan();
    }
  }

  /** Removes copies that were set aside, oldest first, until `shouldGo` returns false. */
  async removeSetAside(shouldGo: (timeMs: number) => boolean): Promise<void> {
    const copies = (await readdir(join(this.path, 'aside')))
      .map((entry) => ({ entry, timeMs: Number(STORE_DIRECTORY.exec(entry)?.[2]) }))
      .filter(({ timeMs }) => !Number.isNaN(timeMs))
      .sort((a, b) => a.timeMs - b.timeMs);
    for (const { entry, timeMs } of copies) {
      if (!shouldGo(timeMs)) return;
      await rm(join(this.path, 'aside', entry), { recursive: true, force: true });
    }
  }

  /** Syncs `stores/`. Call it before a store serves, since a crash or a failure may have left its rename unsynced. */
  async syncStoreNames(): Promise<void> {
    await syncPath(join(this.path, 'stores'));
  }

  close(): Promise<void> {
    return this.lock.close();
  }

  /** Keeps the newest `kept` serials. Removes the oldest first, so that a crash cannot bring an older copy back. */
  private async removeAllBut(name: string, kept: number): Promise<void> {
    const serials = this.serials.get(name) ?? [];
    for (const serial of serials.slice(0, serials.length - kept)) {
      const doomed = this.scratchPath();
      try {
        await renameDurably(this.storePath(name, serial), doomed);
      } finally {
        await this.scan();
      }
      await rm(doomed, { recursive: true });
    }
  }

  private storePath(name: string, serial: number): string {
    return join(this.path, 'stores', `${name}.${serial}`);
  }

  private async checkFormat(): Promise<void> {
    const file = join(this.path, FORMAT_FILE);
    const names = await readdir(this.path);
    if (names.includes(FORMAT_FILE)) {
      const { version } = z.object({ version: z.int() }).parse(JSON.parse(await readFile(file, 'utf8')));
      checkFormatVersion(`The data directory ${quote(this.path)}`, version, DATA_FORMAT);
      // An earlier version is raised before any store is migrated, so that an earlier release keeps out.
      if (version === DATA_FORMAT) return;
    } else if (names.some((name) => ['stores', 'aside', 'scratch'].includes(name))) {
      // A start empties `scratch`, and these folders may be somebody's own.
      throw new Error(
        `${quote(this.path)} holds other files, and is not a data directory. Use another --data.`,
      );
    }
    await writeFileDurably(file, `${JSON.stringify({ version: DATA_FORMAT })}\n`);
  }

  private async tidy(): Promise<void> {
    await rm(join(this.path, 'scratch'), { recursive: true, force: true });
    await mkdir(join(this.path, 'scratch'), { mode: PRIVATE_DIRECTORY });
    for (const name of ['stores', 'aside']) await makeDirectoryDurably(join(this.path, name));
    // An earlier start may have been killed between making these and syncing them.
    await syncPath(this.path);
    await this.scan();
    for (const name of this.storeNames) await this.removeAllBut(name, 1);
  }

  /** Lists `stores/` again. Scans run one at a time, so that an older listing never replaces a newer one. */
  private scan(): Promise<void> {
    return this.scans.run(() => this.list());
  }

  private async list(): Promise<void> {
    const found = (await readdir(join(this.path, 'stores'))).flatMap((entry) => {
      const [, name, serial] = STORE_DIRECTORY.exec(entry) ?? [];
      return name === undefined ? [] : [{ name, serial: Number(serial) }];
    });
    this.serials.clear();
    for (const { name, serial } of found.sort((a, b) => a.serial - b.serial)) {
      this.serials.set(name, [...(this.serials.get(name) ?? []), serial]);
      this.lastSerial = Math.max(this.lastSerial, serial);
    }
  }
}
