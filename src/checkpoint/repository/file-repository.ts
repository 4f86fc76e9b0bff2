import { createHash } from 'node:crypto';
import { access, type FileHandle, mkdir, open, readdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { makeDirectoryDurably, syncPath, writeFileDurably } from '../../base/durable-files.js';
import { linkOrCopy, tryToLink } from './copy-file.js';
import {
  CHUNK_BYTES,
  type Download,
  guarded,
  guardedStream,
  type ListedFile,
  type Repository,
  type Versioned,
} from './repository.js';

/** On a busy server, each call waits for a turn of the event loop. Many more would hold up the journals' fsyncs. */
const CONCURRENT_STATS = 8;
const LOCK_RETRY_MS = 5;
const LOCK_ATTEMPTS = 1000;

/** A repository in a directory. Servers on other machines may share it if its file system has working locks. */
export class FileRepository implements Repository {
  constructor(private readonly root: string) {}

  get url(): string {
    return `file:${this.root}`;
  }

  get identity(): string {
    return this.url;
  }

  exists(): Promise<boolean> {
    return guarded(async () => (await stat(join(this.root, 'heads')).catch(unlessAbsent)) !== undefined);
  }

  /** Only this method creates `heads/`, so that an unmounted volume is not mistaken for an empty repository. */
  prepare(): Promise<void> {
    return guarded(async () => {
      for (const folder of ['heads', 'files']) await makeDirectoryDurably(join(this.root, folder));
    });
  }

  read(name: string): Promise<Versioned | undefined> {
    return this.unlessMissing(async () => {
      const content = await readFile(join(this.root, name));
      return { content, version: createHash('sha256').update(content).digest('hex') };
    });
  }

  swap(name: string, version: string | undefined, content: Buffer): Promise<boolean> {
    const path = join(this.root, name);
    return guarded(async () => {
      const lock = await open(`${path}.lock`, 'a');
      try {
        await waitForLock(lock);
        if ((await this.read(name))?.version !== version) return false;
        await writeFileDurably(path, content.toString());
        return true;
      } finally {
        await lock.close();
      }
    });
  }

  upload(name: string, source: string, signal: AbortSignal): Promise<void> {
    const path = join(this.root, name);
    return guarded(async () => {
      await access(join(this.root, 'heads'));
      await mkdir(dirname(path), { recursive: true });
      await linkOrCopy(source, path, signal);
      for (const synced of [path, dirname(path), dirname(dirname(path)), this.root]) await syncPath(synced);
    });
  }

  download(name: string): Promise<Download | undefined> {
    const path = join(this.root, name);
    return this.unlessMissing(async () => {
      const file = await open(path);
      return {
        [Symbol.asyncIterator]: () => guardedStream(file.createReadStream({ highWaterMark: CHUNK_BYTES })),
        linkAt: async (target: string): Promise<boolean> => {
          const isLinked = await tryToLink(path, target);
          if (isLinked) await guarded(() => file.close());
          return isLinked;
        },
      };
    });
  }

  async list(folder: string): Promise<string[]> {
    const root = join(this.root, folder);
    const entries =
      (await this.unlessMissing(() => readdir(root, { recursive: true, withFileTypes: true }))) ?? [];
    return entries
      .filter(
        (entry) => !entry.isDirectory() && !entry.name.endsWith('.lock') && !entry.name.endsWith('.draft'),
      )
      .map(({ parentPath, name }) => relative(root, join(parentPath, name)));
  }

  async listing(folder: string): Promise<Map<string, ListedFile>> {
    const files = new Map<string, ListedFile>();
    const permits = new Semaphore(CONCURRENT_STATS);
    const add = async (name: string): Promise<void> => {
      const found = await this.unlessMissing(() => stat(join(this.root, folder, name)));
      if (found)
        files.set(name, { sizeBytes: found.size, stamp: `${found.ino} ${found.mtimeMs} ${found.size}` });
    };
    await Promise.all((await this.list(folder)).map((name) => permits.run(() => add(name))));
    return files;
  }

  remove(name: string): Promise<void> {
    const path = join(this.root, name);
    return guarded(async () => {
      for (const doomed of [path, `${path}.lock`]) await rm(doomed, { force: true });
    });
  }

  /** There is nothing to abort: an unfinished upload is an ordinary file, which `list` shows. */
  async abortUploads(): Promise<void> {}

  close(): void {}

  /** Returns undefined for a missing file, but throws if `heads/` is missing too, as on an unmounted volume. */
  private unlessMissing<T>(read: () => Promise<T>): Promise<T | undefined> {
    return guarded(async () => {
      try {
        return await read();
      } catch (error) {
        unlessAbsent(error);
        await access(join(this.root, 'heads'));
        return undefined;
      }
    });
  }
}

function unlessAbsent(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
  throw error;
}

/** Polls, because a blocking wait would hold one of the few threads that the journals' fsyncs need too. */
async function waitForLock(lock: FileHandle): Promise<void> {
  for (let attempt = 0; !tryLock(lock.fd); attempt++) {
    if (attempt === LOCK_ATTEMPTS) throw new Error("another server keeps the lock on a store's manifest");
    await delay(LOCK_RETRY_MS);
  }
}
