import { randomUUID } from 'node:crypto';
import { EbbError, quote } from '../../base/errors.js';
import { type Author, descendsFrom, type Manifest } from '../manifest/manifest.js';

/** The name under which a store keeps its copy record. It is on disk, so it cannot change. */
export const COPY_RECORD = 'link';

/** How a server's copy of a store relates to the manifest. It is stored with the copy. */
export interface CopyRecord {
  readonly lineage: string;
  /**
   * Names this copy among all that the store has had. It changes at each start of the server, so that two servers
   * that start from copies of one data directory differ.
   */
  readonly copy: string;
  /** The manifest's author when this copy was restored. Unset if the copy descends from nothing in the repository. */
  readonly basis?: Author;
  /** The manifest's epoch when this server last took the store, or 0 if it never has. */
  readonly epoch: number;
  /** The manifest's `swaps` after this server's last swap. */
  readonly swaps?: number;
  /** The store's revision at its last checkpoint, and when that was taken. */
  readonly published?: { readonly revision: number; readonly atMs: number };
  /** When this server found that another had taken the store. */
  readonly deposedAtMs?: number;
  /** True once this deposed copy has no write that is missing from the repository and that no source can replay. */
  readonly isRescued?: boolean;
  /** The record that replaces this one if the pending swap wins. A crash or a lost response can hide that it won. */
  readonly next?: CopyRecord;
}

export function newCopyRecord(lineage: string = randomUUID()): CopyRecord {
  return { lineage, copy: randomUUID(), epoch: 0 };
}

/** Whether the manifest is older than one that this server has seen: the repository was put back from a backup. */
export function isRolledBack(record: CopyRecord, manifest: Manifest): boolean {
  if (manifest.lineage !== record.lineage || manifest.epoch > record.epoch) return false;
  const isOwnOlder =
    manifest.author.copy === record.copy && manifest.author.revision < (record.published?.revision ?? 0);
  return manifest.epoch < record.epoch || manifest.swaps < (record.swaps ?? 0) || isOwnOlder;
}

/** Whether the repository holds something that this copy lacks, or has dropped the store. */
export function isSuperseded(record: CopyRecord, revision: number, manifest: Manifest): boolean {
  const { author } = manifest;
  if (isRolledBack(record, manifest)) return false;
  // This copy is the author, but it is behind what it published if its disk was rolled back.
  if (author.copy === record.copy) return revision < author.revision;
  // Nobody else can have published while this copy holds the store, though it may have forgotten its basis.
  if (!record.basis && manifest.epoch === record.epoch && manifest.holder?.copy === record.copy) return false;
  return author.copy !== record.basis?.copy || author.revision !== record.basis.revision;
}

/** Whether the manifest can adopt this copy: it has no live store, and the dropped one is not this copy's lineage. */
export function isVacantFor(record: CopyRecord, manifest: Manifest): boolean {
  return manifest.isDropped && manifest.lineage !== record.lineage;
}

/** Whether discarding the copy would lose something that neither the repository nor a source can give back. */
export function isIrreplaceable(
  record: CopyRecord,
  unreplayableRevision: number,
  manifest: Manifest,
): boolean {
  const { copy, basis, published } = record;
  const revision = published?.revision ?? 0;
  if (unreplayableRevision > revision) return true;
  if (!published) return !basis;
  return !descendsFrom(manifest, revision === 0 && basis ? basis : { copy, revision });
}

export function unrelated(store: string): EbbError {
  return new EbbError(
    'STORE_UNRELATED',
    `The repository has another store named ${quote(store)} than this server has. ` +
      'Keep this one by a snapshot if you need it, then drop it.',
  );
}

export function deposed(store: string): EbbError {
  return new EbbError(
    'FENCED',
    `Another server has taken over or dropped the store ${quote(store)}. Work there, or claim it back.`,
  );
}
