// `repository/` is the object storage that holds checkpoints. This file defines the interface, and tests that a
// repository's conditional writes are atomic. `repository-url.ts` picks `file-repository.ts` or `s3-repository.ts` by
// URL. Small objects such as manifests and leases go through `read` and `swap`, and checkpoint files through `upload`
// and `download`.
import { randomUUID } from 'node:crypto';
import { EbbError, messageOf, quote } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';

/** Files travel in chunks of about this size, since each chunk costs the main thread a turn. */
export const CHUNK_BYTES = MIB;

/** The writers in each race of `hasAtomicSwaps`. They are few, since some servers delay each loser a second. */
const RACERS = 4;
/** The objects that are raced for side by side, so that a limit on the writes to one key costs little time. */
const RACED_OBJECTS = 3;

export interface ListedFile {
  readonly sizeBytes: number;
  /** Changes when the file is replaced. It is of no use for `swap`. */
  readonly stamp: string;
}

export interface Versioned {
  readonly content: Buffer;
  readonly version: string;
}

/** A file's content in large chunks, which the caller may keep. */
export interface Download extends AsyncIterable<Buffer> {
  /**
   * Tries to give the file a second name on the local disk, by which it must only be read. If that works, there are no
   * chunks to read.
   */
  linkAt?(path: string): Promise<boolean>;
}

/**
 * Where checkpoints are kept. Names are paths with `/`. Once a write has resolved, it is durable, and every later call
 * of any server sees it. Any failure is REPOSITORY_UNAVAILABLE, and the call may or may not have taken effect.
 */
export interface Repository {
  /** The location, for messages. It holds no credentials. */
  readonly url: string;
  /** A string that is equal for equal locations, by which a server recognizes a repository that it has tested. */
  readonly identity: string;
  /** Returns whether the repository has been prepared, or holds a store. */
  exists(): Promise<boolean>;
  /** Makes the repository ready for its first use. Calling it again does no harm. */
  prepare(): Promise<void>;
  /** Returns a small object and its version, or undefined if there is no such object. */
  read(name: string): Promise<Versioned | undefined>;
  /**
   * Atomically replaces a small object if it is at `version`. With no `version`, creates it if it does not exist.
   * Returns false if the condition failed or another write interfered. A service that throttles only delays it.
   * Do not rely on it to notice a removal: some releases of MinIO create a missing object whatever `version` is.
   */
  swap(name: string, version: string | undefined, content: Buffer): Promise<boolean>;
  /** Stores a local file under a new name. The local file may be removed afterwards, but never changed. */
  upload(name: string, path: string, signal: AbortSignal): Promise<void>;
  /** Returns undefined if there is no such file. */
  download(name: string): Promise<Download | undefined>;
  /** Returns the names of the files under a folder, relative to the folder, in any order. */
  list(folder: string): Promise<string[]>;
  /** Like `list`, with more about each file. */
  listing(folder: string): Promise<Map<string, ListedFile>>;
  /** Removes an object. It is not an error if the object does not exist. */
  remove(name: string): Promise<void>;
  /** Aborts the folder's unfinished uploads that `list` does not show, if `isAbandoned` accepts their names. */
  abortUploads(folder: string, isAbandoned: (name: string) => boolean): Promise<void>;
  close(): void;
}

export function repositoryUnavailable(cause: unknown): EbbError {
  if (cause instanceof EbbError) return cause;
  const detail = quote(messageOf(cause) || String(cause));
  const message = `The checkpoint repository is unavailable: ${detail}. Try again once it is back.`;
  return new EbbError('REPOSITORY_UNAVAILABLE', message, {}, { cause });
}

/** Runs one repository call, and converts its failure to REPOSITORY_UNAVAILABLE. */
export async function guarded<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (cause) {
    throw repositoryUnavailable(cause);
  }
}

export async function* guardedStream(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  try {
    yield* chunks;
  } catch (cause) {
    throw repositoryUnavailable(cause);
  }
}

/** Prepares the repository, and throws unless its swaps are atomic. Returns whether it is new. */
export async function createRepository(repository: Repository): Promise<boolean> {
  const isNew = !(await repository.exists());
  await repository.prepare();
  if (await hasAtomicSwaps(repository)) return isNew;
  throw new Error(
    "The checkpoint repository's conditional writes are not atomic, so it cannot fence servers. Use another.",
  );
}

/** Races several writers, because some S3-compatible servers accept conditions without making them atomic. */
export async function hasAtomicSwaps(repository: Repository): Promise<boolean> {
  const outcomes = await Promise.allSettled(
    Array.from({ length: RACED_OBJECTS }, () => raceForObject(repository)),
  );
  return outcomes.every((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}

/** Returns whether one writer won the race to create an object, and one the race to replace it. */
async function raceForObject(repository: Repository): Promise<boolean> {
  const name = `heads/.test-${randomUUID()}`;
  const swap = (version: string | undefined): Promise<boolean> =>
    repository.swap(name, version, Buffer.from(randomUUID()));
  const hasOneWinner = async (version: string | undefined): Promise<boolean> => {
    const outcomes = await Promise.all(Array.from({ length: RACERS }, () => swap(version)));
    // All racers may lose by interfering with each other, but then a single writer must win.
    const winners = outcomes.filter(Boolean).length || Number(await swap(version));
    return winners === 1 && !(await swap(version));
  };
  try {
    return (await hasOneWinner(undefined)) && (await hasOneWinner((await repository.read(name))?.version));
  } finally {
    await Promise.allSettled([repository.remove(name)]);
  }
}
