// A store's manifest in the repository, as `docs/snapshot-format.md` describes it.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';

export const MANIFEST_VERSION = 1;
const PAST_AUTHORS_KEPT = 32;
/** No store has this history, so a checkpoint that has it is never the current one. */
const NO_HISTORY = 0;
const FILE_NAME = /^(\d{1,15})-[\da-f-]{36}\.ebb$/;

const fileSchema = z.object({ name: z.string().regex(FILE_NAME), sizeBytes: z.int(), crc32: z.uint32() });

const checkpointSchema = z.object({
  id: z.string().regex(/^\d{1,15}$/),
  isSavepoint: z.boolean(),
  /** The manifest's at the time. */
  history: z.int(),
  createdAtMs: z.int(),
  /** A base, then its deltas in order. The last was uploaded for this checkpoint. */
  files: z.array(fileSchema).min(1),
  positions: z.array(z.object({ source: z.string(), offset: z.string().regex(/^-?\d{1,19}$/) })),
});

const originSchema = z.object({
  sources: z.array(z.object({ store: z.string(), id: z.string() })),
  partition: z
    .object({
      index: z.int(),
      count: z.int(),
      partitioner: z.enum(['murmur2', 'crc32']),
      sourceCount: z.int().optional(),
    })
    .optional(),
});

export const authorSchema = z.object({ copy: z.string(), revision: z.int() });

export const manifestSchema = z.object({
  version: z.literal(MANIFEST_VERSION),
  store: z.string(),
  /** Of the latest swaps, so that a writer whose answer was lost can tell that it won. */
  nonces: z.array(z.string()),
  /** Counts the swaps, so that a server can tell that the manifest was put back from a backup. */
  swaps: z.int().default(0),
  /** Tells this store from another of its name that never had to do with this repository. */
  lineage: z.string(),
  /** Rises whenever a server takes the store. Only the one that raised it last may publish. */
  epoch: z.int(),
  /** The server process that took the store last, and the copy that it serves. */
  holder: z.object({ server: z.uuid(), copy: z.string() }).optional(),
  /** Rises with each drop and restore. Earlier checkpoints are then no longer the store's past. */
  history: z.int(),
  /** Whose state the repository has last taken for the store's. */
  author: authorSchema,
  /** The earlier authors whose states led to the present one, oldest first. */
  pastAuthors: z.array(authorSchema).default([]),
  isDropped: z.boolean(),
  /** Of the last claim, in hexadecimal. Unset if there was none. */
  ownerId: z.string().optional(),
  origin: originSchema.optional(),
  lastId: z.int(),
  /** Savepoints that were rescued from deposed copies, and then the store's own checkpoints, oldest first. */
  checkpoints: z.array(checkpointSchema),
});

export type StoredFile = z.output<typeof fileSchema>;
export type Checkpoint = z.output<typeof checkpointSchema>;
export type Origin = z.output<typeof originSchema>;
export type Author = z.output<typeof authorSchema>;
export type Manifest = z.output<typeof manifestSchema>;

export type NewCheckpoint = Omit<Checkpoint, 'id' | 'history'>;

/** What stands in for a manifest that is not there: a store that was dropped and has no past. */
export function absentManifest(store: string): Manifest {
  return {
    version: MANIFEST_VERSION,
    store,
    nonces: [],
    swaps: 0,
    lineage: randomUUID(),
    epoch: 0,
    history: 0,
    author: { copy: '', revision: 0 },
    pastAuthors: [],
    isDropped: true,
    lastId: 0,
    checkpoints: [],
  };
}

export function withAuthor(manifest: Manifest, author: Author, previous = manifest.author): Manifest {
  if (author.copy === previous.copy) return { ...manifest, author };
  return { ...manifest, author, pastAuthors: [...manifest.pastAuthors, previous].slice(-PAST_AUTHORS_KEPT) };
}

/** Whether the manifest's state is that copy's as of that revision, or has grown from it. */
export function descendsFrom({ author, pastAuthors }: Manifest, { copy, revision }: Author): boolean {
  return [...pastAuthors, author].some((each) => each.copy === copy && each.revision >= revision);
}

/** The manifest of a store that starts anew, with `author` as its content. */
export function withNewHistory(manifest: Manifest, epoch: number, author: Author): Manifest {
  return {
    ...withAuthor(manifest, author),
    epoch,
    history: manifest.history + 1,
    isDropped: false,
    origin: undefined,
  };
}

export function withCheckpoint(manifest: Manifest, checkpoint: NewCheckpoint): Manifest {
  const lastId = manifest.lastId + 1;
  const added = { id: String(lastId), history: manifest.history, ...checkpoint };
  return { ...manifest, lastId, checkpoints: [...manifest.checkpoints, added] };
}

/** Adds a savepoint that is no part of the store's history. It goes first, so that it is never taken for the newest. */
export function withRescued(manifest: Manifest, savepoint: NewCheckpoint): Manifest {
  const lastId = manifest.lastId + 1;
  const added = { id: String(lastId), history: NO_HISTORY, ...savepoint };
  return { ...manifest, lastId, checkpoints: [added, ...manifest.checkpoints] };
}

export function withoutCheckpoints(manifest: Manifest, gone: readonly Checkpoint[]): Manifest {
  return {
    ...manifest,
    checkpoints: manifest.checkpoints.filter((checkpoint) => !gone.includes(checkpoint)),
  };
}

/** What a server restores when it takes the store over. */
export function currentCheckpoint(manifest: Manifest): Checkpoint | undefined {
  const last = manifest.checkpoints.at(-1);
  return last?.history === manifest.history ? last : undefined;
}

export function listedFiles({ checkpoints }: Manifest): Map<string, StoredFile> {
  return new Map(checkpoints.flatMap(({ files }) => files.map((file) => [file.name, file] as const)));
}

export function filesUnlisted(before: Manifest, after: Manifest): StoredFile[] {
  const kept = listedFiles(after);
  return [...listedFiles(before).values()].filter(({ name }) => !kept.has(name));
}

export function filesFolder(store: string): string {
  return `files/${store}`;
}

export function newFileName(epoch: number): string {
  return `${epoch}-${randomUUID()}.ebb`;
}

/** Infinity for a name that is not one of ours, which no epoch may delete. */
export function epochOfFile(name: string): number {
  return Number(FILE_NAME.exec(name)?.[1] ?? Infinity);
}
