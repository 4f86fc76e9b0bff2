import { randomUUID } from 'node:crypto';
import { EbbError, messageOf, quote } from '../../base/errors.js';

/** How many writes race in each round of the test, and how many rounds there are. Some servers make each loser wait a second. */
const RACERS = 4;
const RACES = 4;

export interface Versioned {
  readonly content: Buffer;
  readonly version: string;
}

/**
 * Where checkpoints are kept. Names are paths with `/`. What has resolved is durable, and is seen by
 * every later call of any server. Any failure is REPOSITORY_UNAVAILABLE, and its outcome is unknown.
 */
export interface Repository {
  /** For people. It holds no credentials. */
  readonly url: string;
  /** The same for the same place, so that a server knows it again. */
  readonly identity: string;
  /** Whether it was prepared, or holds a store. */
  exists(): Promise<boolean>;
  /** Makes it ready for its first use. */
  prepare(): Promise<void>;
  read(name: string): Promise<Versioned | undefined>;
  /** Atomically replaces a small object if it is at `version`, or creates it if there is none. */
  swap(name: string, version: string | undefined, content: Buffer): Promise<boolean>;
  /** Stores a local file under a new name. */
  upload(name: string, path: string, signal: AbortSignal): Promise<void>;
  /** Undefined if there is no such file. */
  download(name: string): Promise<AsyncIterable<Buffer> | undefined>;
  /** The names in a folder, without it, in any order. */
  list(folder: string): Promise<string[]>;
  /** The size in bytes of each file that `list` shows. */
  sizes(folder: string): Promise<Map<string, number>>;
  /** Removing what is not there is no error. */
  remove(name: string): Promise<void>;
  /** Gives up the folder's unfinished uploads that `list` does not show. */
  abortUploads(folder: string, isAbandoned: (name: string) => boolean): Promise<void>;
  close(): void;
}

export function repositoryUnavailable(cause: unknown): EbbError {
  if (cause instanceof EbbError) return cause;
  const detail = quote(messageOf(cause) || String(cause));
  const message = `The checkpoint repository is unavailable: ${detail}. Try again once it is back.`;
  return new EbbError('REPOSITORY_UNAVAILABLE', message, {}, { cause });
}

/** Runs one call of a repository, and maps its failure. */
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

/** Makes the repository ready if it is not, and tests it. Says whether it is new. */
export async function createRepository(repository: Repository): Promise<boolean> {
  const isNew = !(await repository.exists());
  await repository.prepare();
  if (await hasAtomicSwaps(repository)) return isNew;
  throw new Error(
    "The checkpoint repository's conditional writes are not atomic, so it cannot fence servers. Use another.",
  );
}

/** Some S3 look-alikes accept conditions without making them atomic, and only a race shows that. */
export async function hasAtomicSwaps(repository: Repository): Promise<boolean> {
  const name = `heads/.test-${randomUUID()}`;
  const swap = (version: string | undefined): Promise<boolean> =>
    repository.swap(name, version, Buffer.from(randomUUID()));
  try {
    let version: string | undefined;
    for (let race = 0; race < RACES; race++) {
      const outcomes = await Promise.all(Array.from({ length: RACERS }, () => swap(version)));
      // All may lose by getting in one another's way, but then one that is alone must win.
      const winners = outcomes.filter(Boolean).length || Number(await swap(version));
      if (winners !== 1 || (await swap(version))) return false;
      version = (await repository.read(name))?.version;
    }
    return true;
  } finally {
    await Promise.allSettled([repository.remove(name)]);
  }
}
