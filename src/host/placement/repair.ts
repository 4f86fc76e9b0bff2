import { waitAtMost } from '../../base/clock.js';
import { type EbbError, withAdvice } from '../../base/errors.js';
import {
  currentCheckpoint,
  descendsFrom,
  type Manifest,
  replayableCheckpoints,
} from '../../checkpoint/manifest/manifest.js';
import { restoreAdvice, snapshotAdvice } from '../../checkpoint/restore-advice.js';
import type { CheckpointSchedule } from '../schedules/checkpoint-schedule.js';
import type { StoreRegistry } from '../store-registry.js';
import { type ReplayMark, readReplayMark } from './replay-mark.js';

/** How long an error waits for the manifest. */
const READ_MS = 2000;
/** Advice is reused for this long, so that a busy client does not become a flood of requests to the repository. */
const FRESH_MS = 1000;

/** Whether the current checkpoint, and an owner that replays from its positions, give back all that a copy holds. */
export function isRepairable(mark: ReplayMark | undefined, manifest: Manifest): boolean {
  const current = currentCheckpoint(manifest);
  if (mark?.lineage !== manifest.lineage || !current) return false;
  const { copy, basis, unreplayableRevision: revision } = mark;
  const isPublished =
    descendsFrom(manifest, { copy, revision }) ||
    (revision === 0 && basis !== undefined && descendsFrom(manifest, basis));
  return isPublished && replayableCheckpoints(manifest).includes(current);
}

/** Tells the callers of a damaged store how to get it back. */
export class RepairAdvisor {
  private readonly recent = new WeakMap<EbbError, { atMs: number; advice: Promise<string> }>();

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule | undefined,
  ) {}

  async explain(name: string, error: EbbError): Promise<EbbError> {
    const atMs = this.registry.context.clock.monotonicMs();
    let recent = this.recent.get(error);
    if (!recent || atMs - recent.atMs >= FRESH_MS) {
      recent = { atMs, advice: this.adviceFor(name) };
      this.recent.set(error, recent);
    }
    return withAdvice(error, await recent.advice);
  }

  private async adviceFor(name: string): Promise<string> {
    const { registry, checkpoints } = this;
    const otherwise = `Drop it to start empty, or restore it. ${snapshotAdvice(name)}`;
    if (!checkpoints) return `The server keeps no checkpoints of the store. ${otherwise}`;
    const { manifests, lease } = checkpoints.context;
    let manifest: Manifest | undefined;
    const reading = manifests.read(name).then((read) => (manifest = read));
    await waitAtMost(registry.context.clock, READ_MS, Promise.allSettled([reading]));
    if (!manifest)
      return "The store's checkpoints cannot be listed now. Try again, to learn which one to restore.";

    const mark = readReplayMark(registry.directory.pathOf(name));
    const current = currentCheckpoint(manifest);
    if (!current) return `The store has no checkpoint. ${otherwise}`;
    if (mark && mark.lineage !== manifest.lineage)
      return `The repository's checkpoints are of another store of this name. ${otherwise}`;
    const advice = [
      isRepairable(mark, manifest) && 'A claim by its worker repairs the store, and loses nothing.',
      manifest.holder?.server !== lease.server &&
        'If another server has taken the store over, just drop this copy.',
      restoreAdvice(manifest, current),
    ];
    return advice.filter(Boolean).join(' ');
  }
}
