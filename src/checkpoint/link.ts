import { randomUUID } from 'node:crypto';
import { EbbError, quote } from '../base/errors.js';
import type { Author, Head } from './head.js';

export const LINK_RECORD = 'link';

/** How a server's copy of a store stands to the head. It is stored with the copy. */
export interface Link {
  readonly lineage: string;
  /** Names this copy among all that the store has had. */
  readonly copy: string;
  /** The head's author when this copy was restored from it. */
  readonly basis?: Author;
  /** The head's, when this server last took the store. 0: it never has. */
  readonly epoch: number;
  /** The store's revision at its last checkpoint, and when that was taken. */
  readonly published?: { readonly revision: number; readonly atMs: number };
  /** When this server found that another had taken the store. */
  readonly deposedAtMs?: number;
}

export function newLink(lineage: string = randomUUID()): Link {
  return { lineage, copy: randomUUID(), epoch: 0 };
}

/** Whether the repository holds something that this copy lacks, or has dropped the store. */
export function isSuperseded(link: Link, revision: number, { author }: Head): boolean {
  // The second case is a disk that was rolled back.
  if (author.copy === link.copy) return revision < author.revision;
  return author.copy !== link.basis?.copy || author.revision !== link.basis.revision;
}

/** Whether the head knows no store, nor this copy as one that was dropped, and so can take this one in. */
export function isVacantFor(link: Link, head: Head): boolean {
  return head.isDropped && head.lineage !== link.lineage;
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
