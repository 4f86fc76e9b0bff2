import { type EbbError, withAdvice } from '../base/errors.js';
import { isDamage } from './files.js';
import {
  type Checkpoint,
  currentCheckpoint,
  filesFolder,
  listedFiles,
  type Manifest,
  NO_HISTORY,
  replayableCheckpoints,
  type StoredFile,
} from './manifest/manifest.js';
import { restoreAdvice, snapshotAdvice } from './restore-advice.js';

/** The damage that one call has met in a store's checkpoints. They share files, so one bad file can rule out many. */
export class KnownDamage {
  first: EbbError | undefined;
  private readonly ids = new Set<string>();
  private readonly paths = new Set<string>();

  constructor(readonly store: string) {}

  /** Returns false, and notes nothing, unless the error is about damage in that checkpoint. */
  note(error: unknown, id: string): boolean {
    if (!isDamage(error) || error.metadata.checkpoint !== id) return false;
    const { file } = error.metadata;
    if (file !== undefined && !file.startsWith(`${filesFolder(this.store)}/`)) return false;
    this.first ??= error;
    this.ids.add(id);
    if (file !== undefined) this.paths.add(file);
    return true;
  }

  affects({ id, files }: Checkpoint): boolean {
    return this.ids.has(id) || files.some((file) => this.isBad(file));
  }

  /** Returns the bad files. If no file could be blamed, it returns all those of the damaged checkpoints. */
  suspectsIn(manifest: Manifest): StoredFile[] {
    if (this.paths.size > 0) return [...listedFiles(manifest).values()].filter((file) => this.isBad(file));
    return manifest.checkpoints.filter(({ id }) => this.ids.has(id)).flatMap(({ files }) => files);
  }

  /**
   * Runs `work` on the current checkpoint, if there is one. With `mayReplay`, damage makes it try the earlier ones from
   * which an owner can replay the rest. If none is left, it throws the damage, with what can be done.
   */
  async withNewestGood<T>(
    manifest: Manifest,
    mayReplay: boolean,
    work: (checkpoint: Checkpoint) => Promise<T>,
  ): Promise<T | undefined> {
    const current = currentCheckpoint(manifest);
    if (!current) return undefined;
    for (const checkpoint of [current, ...(mayReplay ? replayableCheckpoints(manifest) : [])]) {
      if (this.affects(checkpoint)) continue;
      try {
        return await work(checkpoint);
      } catch (error) {
        if (!this.note(error, checkpoint.id)) throw error;
      }
    }
    throw this.explained(manifest);
  }

  /** Returns the first damage, with the command that restores the last checkpoint before it that may be sound. */
  explained(manifest: Manifest): EbbError {
    const first = this.first as EbbError;
    const earlier = manifest.checkpoints.findLast(
      (it) =>
        it.history !== NO_HISTORY && Number(it.id) < Number(first.metadata.checkpoint) && !this.affects(it),
    );
    return withAdvice(
      first,
      earlier
        ? restoreAdvice(manifest, earlier)
        : `No earlier checkpoint is sound. ${snapshotAdvice(this.store)}`,
    );
  }

  private isBad({ name }: StoredFile): boolean {
    return this.paths.has(`${filesFolder(this.store)}/${name}`);
  }
}
