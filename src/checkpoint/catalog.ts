import { EbbError, invalidOperation, quote } from '../base/errors.js';
import { removeUnlisted } from './files.js';
import type { KnownDamage } from './known-damage.js';
import {
  type Checkpoint,
  currentCheckpoint,
  filesUnlisted,
  type Manifest,
  type Origin,
  withoutCheckpoints,
  withoutProof,
  withProven,
} from './manifest/manifest.js';
import type { Manifests } from './manifest/manifests.js';
import { beyondRetention, type Retention } from './manifest/retention.js';

export interface CheckpointRef {
  readonly store: string;
  /** An empty id means the newest checkpoint. */
  readonly id: string;
}

export interface Listed extends Checkpoint {
  readonly store: string;
  readonly isCurrent: boolean;
  readonly origin: Origin | undefined;
}

export interface Pruned {
  readonly ids: string[];
  readonly freedBytes: number;
}

/** The checkpoints in a repository, whichever server holds their stores. */
export class Catalog {
  constructor(private readonly manifests: Manifests) {}

  /** Lists one store's checkpoints, or all if `store` is '', by store and then oldest first. Starts after `after`. */
  async *list(store: string, after?: CheckpointRef): AsyncGenerator<Listed, void> {
    for (const name of store === '' ? await this.manifests.stores() : [store]) {
      if (after && name < after.store) continue;
      const manifest = await this.manifests.read(name);
      for (const checkpoint of name === after?.store
        ? listedAfter(manifest, after.id)
        : manifest.checkpoints) {
        const isCurrent = checkpoint === currentCheckpoint(manifest);
        yield { ...checkpoint, store: name, isCurrent, origin: isCurrent ? manifest.origin : undefined };
      }
    }
  }

  async find({ store, id }: CheckpointRef): Promise<Checkpoint> {
    return findIn(await this.manifests.read(store), id);
  }

  /** Deletes a checkpoint. Returns whether it was the current one, which a takeover would have restored. */
  async delete({ store, id }: CheckpointRef, isHeldHere: (manifest: Manifest) => boolean): Promise<boolean> {
    if (id === '') throw invalidOperation('Name the checkpoint to delete by its id.');
    const swap = await this.manifests.update(store, (manifest) => {
      const doomed = findIn(manifest, id);
      if (doomed === currentCheckpoint(manifest) && !isHeldHere(manifest)) {
        throw new EbbError(
          'FENCED',
          `Checkpoint ${id} is the newest of ${quote(store)}, which another server holds and may need it for. ` +
            'Delete it there, or drop the store first.',
        );
      }
      return withoutCheckpoints(manifest, [doomed]);
    });
    await removeUnlisted(this.manifests.repository, swap);
    return currentCheckpoint(swap.before)?.id === id;
  }

  /** Records that a checkpoint restores. It does not fail, since the repository may be read-only. */
  async prove({ store, id }: CheckpointRef): Promise<void> {
    await Promise.allSettled([this.manifests.update(store, (manifest) => withProven(manifest, id))]);
  }

  /** Stops counting on the proven checkpoint, if the damage affects it. It does not fail either. */
  async disprove(damage: KnownDamage): Promise<void> {
    await Promise.allSettled([
      this.manifests.update(damage.store, (manifest) => withoutProof(manifest, (it) => damage.affects(it))),
    ]);
  }

  async prune(store: string, retention: Retention, nowMs: number, isDryRun: boolean): Promise<Pruned> {
    let pruned: Pruned = { ids: [], freedBytes: 0 };
    const swap = await this.manifests.update(store, (manifest) => {
      const gone = beyondRetention(manifest, retention, nowMs);
      const after = withoutCheckpoints(manifest, gone);
      pruned = prunedBetween(manifest, after);
      return isDryRun || gone.length === 0 ? manifest : after;
    });
    await removeUnlisted(this.manifests.repository, swap);
    return pruned;
  }
}

export function prunedBetween(before: Manifest, after: Manifest): Pruned {
  const kept = new Set(after.checkpoints.map(({ id }) => id));
  return {
    ids: before.checkpoints.map(({ id }) => id).filter((id) => !kept.has(id)),
    freedBytes: filesUnlisted(before, after).reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
  };
}

/** Rescued savepoints are listed out of id order, so ids are compared only if the checkpoint `id` is gone. */
function listedAfter({ checkpoints }: Manifest, id: string): Checkpoint[] {
  const index = checkpoints.findIndex((checkpoint) => checkpoint.id === id);
  return index < 0
    ? checkpoints.filter((later) => Number(later.id) > Number(id))
    : checkpoints.slice(index + 1);
}

export function findIn({ store, checkpoints }: Manifest, id: string): Checkpoint {
  const found = id === '' ? checkpoints.at(-1) : checkpoints.find((checkpoint) => checkpoint.id === id);
  if (found) return found;
  const which = id === '' ? 'no checkpoint' : `no checkpoint ${quote(id)}`;
  throw new EbbError('CHECKPOINT_NOT_FOUND', `The store ${quote(store)} has ${which}. List its checkpoints.`);
}
