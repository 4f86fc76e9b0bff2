// `manifest/` keeps each store's manifest: the one object in the repository that lists the store's checkpoints and
// names its holder, as `docs/internals/snapshot-format.md` describes. This file has the schema and pure functions that
// derive one manifest from another. `manifests.ts` applies such changes by compare-and-swap, `manifest-file.ts` encodes
// the result, and `retention.ts` chooses the checkpoints to delete.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { logFields } from '../../state/positions.js';

export const MANIFEST_VERSION = 2;
const PAST_AUTHORS_KEPT = 32;
/** No store has this history, so a checkpoint that has it is never the current one. */
export const NO_HISTORY = 0;
const FILE_NAME = /^(\d{1,15})-[\da-f-]{36}\.(ebb|run)$/;

const fileSchema = z.object({
  name: z.string().regex(FILE_NAME),
  sizeBytes: z.int(),
  crc32: z.uint32(),
  /** These three are a run's, as `RunSummary` describes them. */
  records: z.int().optional(),
  staleRecords: z.int().optional(),
  staleBytes: z.int().optional(),
});

const checkpointSchema = z.object({
  id: z.string().regex(/^\d{1,15}$/),
  isSavepoint: z.boolean(),
  /** The manifest's `history` when the checkpoint was taken. */
  history: z.int(),
  createdAtMs: z.int(),
  /**
   * Names the place in the store's change log at which it was taken. Its files are runs if it has one, and snapshots
   * otherwise: those of a savepoint, or of format 1.
   */
  cut: z.uuid().optional(),
  /** A base, then its deltas in order. A merge puts one file in the place of several. */
  files: z.array(fileSchema).min(1),
  /** The size of the file that was uploaded for it, if that is no longer its last. */
  uploadedBytes: z.int().optional(),
  positions: z.array(
    z.object({ source: z.string(), offset: z.string().regex(/^-?\d{1,19}$/), ...logFields }),
  ),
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
  version: z.literal([1, MANIFEST_VERSION]).transform(() => MANIFEST_VERSION),
  store: z.string(),
  /** Random ids of the latest swaps, so that a writer whose response was lost can tell that it won. */
  nonces: z.array(z.string()),
  /** Counts the swaps, so that a server can tell that the manifest was put back from a backup. */
  swaps: z.int().default(0),
  /** A random id that distinguishes this store from an unrelated one with the same name. */
  lineage: z.string(),
  /** The fencing epoch. It rises whenever a server takes the store, and only the last such server may publish. */
  epoch: z.int(),
  /** The server process that took the store last, and the copy that it serves. */
  holder: z.object({ server: z.uuid(), copy: z.string() }).optional(),
  /** Rises with each drop and restore. Checkpoints of an earlier history stay listed, but are never current. */
  history: z.int(),
  /** The copy, and its revision, whose content the repository last accepted as the store's. */
  author: authorSchema,
  /** The earlier authors whose states led to the present one, oldest first. */
  pastAuthors: z.array(authorSchema).default([]),
  isDropped: z.boolean(),
  /** The owner id of the last claim, in hexadecimal. Unset if the store was never claimed. */
  ownerId: z.string().optional(),
  origin: originSchema.optional(),
  lastId: z.int(),
  /** The newest checkpoint that is known to restore, because it was restored or verified. */
  provenId: z.string().optional(),
  /** An owner can replay every write from the checkpoint with this id, which may be gone, up to `author`. */
  replayableFromId: z.string().optional(),
  /** Savepoints that were rescued from deposed copies, and then the store's own checkpoints, oldest first. */
  checkpoints: z.array(checkpointSchema),
});

export type StoredFile = z.output<typeof fileSchema>;
export type Checkpoint = z.output<typeof checkpointSchema>;
export type Origin = z.output<typeof originSchema>;
export type Author = z.output<typeof authorSchema>;
export type Manifest = z.output<typeof manifestSchema>;

export type NewCheckpoint = Omit<Checkpoint, 'id' | 'history'>;

/** Returns the stand-in for a manifest that does not exist: a dropped store with no checkpoints. */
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

/** Whether the manifest's content is that of `copy` at `revision` or later, or descends from it. */
export function descendsFrom({ author, pastAuthors }: Manifest, { copy, revision }: Author): boolean {
  return [...pastAuthors, author].some((each) => each.copy === copy && each.revision >= revision);
}

/** Starts a new history at `epoch`, in which no existing checkpoint is current and `author` supplies the content. */
export function withNewHistory(manifest: Manifest, epoch: number, author: Author): Manifest {
  return {
    ...withAuthor(manifest, author),
    epoch,
    history: manifest.history + 1,
    isDropped: false,
    origin: undefined,
  };
}

/** `isReplayable` says that an owner can replay every write since the checkpoint before. */
export function withCheckpoint(
  manifest: Manifest,
  checkpoint: NewCheckpoint,
  isReplayable = false,
): Manifest {
  const lastId = manifest.lastId + 1;
  const added = { id: String(lastId), history: manifest.history, ...checkpoint };
  const replayableFromId = (isReplayable ? manifest.replayableFromId : undefined) ?? added.id;
  return { ...manifest, lastId, replayableFromId, checkpoints: [...manifest.checkpoints, added] };
}

/** Whether the repository has every write of `copy` up to `revision`. Every copy starts at revision 0. */
export function hasPublished({ author }: Manifest, { copy, revision }: Author): boolean {
  return revision <= (author.copy === copy ? author.revision : 0);
}

/** Returns the checkpoints from whose positions an owner can replay all that the repository has, newest first. */
export function replayableCheckpoints(manifest: Manifest): Checkpoint[] {
  const { checkpoints, history, replayableFromId = manifest.lastId } = manifest;
  return checkpoints
    .filter((each) => each.history === history && Number(each.id) >= Number(replayableFromId))
    .filter(({ positions }) => positions.length > 0)
    .reverse();
}

/** Records that a checkpoint restores, unless a newer one is known to. A rescued savepoint is no way back. */
export function withProven(manifest: Manifest, id: string): Manifest {
  const isOwn = manifest.checkpoints.some((each) => each.id === id && each.history !== NO_HISTORY);
  return isOwn && Number(id) > Number(manifest.provenId ?? 0) ? { ...manifest, provenId: id } : manifest;
}

export function withoutProof(manifest: Manifest, isVoid: (proven: Checkpoint) => boolean): Manifest {
  const proven = manifest.checkpoints.find(({ id }) => id === manifest.provenId);
  return proven && isVoid(proven) ? { ...manifest, provenId: undefined } : manifest;
}

/** Adds a savepoint outside the store's history. It is listed first, so that it does not displace the newest. */
export function withRescued(manifest: Manifest, savepoint: NewCheckpoint): Manifest {
  const lastId = manifest.lastId + 1;
  const added = { id: String(lastId), history: NO_HISTORY, ...savepoint };
  return { ...manifest, lastId, checkpoints: [added, ...manifest.checkpoints] };
}

export function withoutCheckpoints(manifest: Manifest, gone: readonly Checkpoint[]): Manifest {
  return {
    ...withoutProof(manifest, (proven) => gone.includes(proven)),
    checkpoints: manifest.checkpoints.filter((checkpoint) => !gone.includes(checkpoint)),
  };
}

/**
 * Puts `merged` in the place of `inputs`, in each checkpoint that has all of them. The proven checkpoint keeps the files
 * that proved it, unless the next delta builds on it.
 */
export function withMerged(manifest: Manifest, inputs: readonly StoredFile[], merged: StoredFile): Manifest {
  const checkpoints = manifest.checkpoints.map((checkpoint) => {
    if (checkpoint.id === manifest.provenId && checkpoint !== parentCheckpoint(manifest)) return checkpoint;
    const { files, uploadedBytes = files.at(-1)?.sizeBytes } = checkpoint;
    const start = files.findIndex(({ name }) => name === inputs[0]?.name);
    if (start < 0 || inputs.some(({ name }, index) => files[start + index]?.name !== name)) return checkpoint;
    return { ...checkpoint, uploadedBytes, files: files.toSpliced(start, inputs.length, merged) };
  });
  return checkpoints.some((each, index) => each !== manifest.checkpoints[index])
    ? { ...manifest, checkpoints }
    : manifest;
}

/** Returns the checkpoint to which the next one adds a delta, if there is one. */
export function parentCheckpoint({ checkpoints, history }: Manifest): Checkpoint | undefined {
  return checkpoints.findLast((checkpoint) => checkpoint.history === history && checkpoint.cut !== undefined);
}

/** Returns the checkpoint that a server restores when it takes the store over, if there is one. */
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

export function newFileName(epoch: number, extension: 'ebb' | 'run'): string {
  return `${epoch}-${randomUUID()}.${extension}`;
}

/**
 * Returns the epoch in a file's name, or Infinity for a foreign name, so that the file is never removed as an orphan.
 */
export function epochOfFile(name: string): number {
  return Number(FILE_NAME.exec(name)?.[1] ?? Infinity);
}
