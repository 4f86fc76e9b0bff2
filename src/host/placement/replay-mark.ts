// A damaged copy cannot say whether it has writes that no owner can replay. So a copy that has an owner with positions
// keeps the answer in a small file beside its data. A mark that is missing or unreadable only prevents a repair, so
// writing one needs no sync. One that is outdated would lose a write, so it is removed before that write is answered.
import { closeSync, existsSync, fsyncSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { PRIVATE_FILE } from '../../base/durable-files.js';
import type { Fence } from '../../checkpoint/fencing/fence.js';
import { authorSchema } from '../../checkpoint/manifest/manifest.js';
import { checkedJson, withChecksum } from '../../storage/checksummed-json.js';
import type { Store } from '../../store/store.js';

const MARK_FILE = 'replayable';

const markSchema = z.object({
  lineage: z.string(),
  copy: z.string(),
  basis: authorSchema.optional(),
  /** An owner can replay every later revision of the copy. */
  unreplayableRevision: z.int(),
});

export type ReplayMark = z.output<typeof markSchema>;

export function readReplayMark(directory: string | undefined): ReplayMark | undefined {
  if (directory === undefined) return undefined;
  try {
    const json = checkedJson(readFileSync(join(directory, MARK_FILE), 'utf8'));
    return json === undefined ? undefined : markSchema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** Keeps the store's mark true while it is open. A server with no repository has no `fence`, and writes no mark. */
export function keepReplayMark(store: Store, directory: string, fence: Fence | undefined): void {
  const path = join(directory, MARK_FILE);
  let mark: Partial<ReplayMark> | undefined = existsSync(path)
    ? (readReplayMark(directory) ?? {})
    : undefined;
  const refresh = (): void => {
    const { unreplayableRevision } = store.lastCommit;
    if (mark && mark.unreplayableRevision !== unreplayableRevision) {
      removeDurably(path, directory);
      mark = undefined;
    }
    if (!fence || mark?.copy === fence.record.copy) return;
    const { ownership, counters } = store.metadata;
    if (ownership.epoch === 0 || counters.positions === 0) return;
    // Until the copy is confirmed under a new name, a twin may have published other writes as these revisions.
    if (unreplayableRevision > 0 && !fence.isConfirmed) return;
    const { lineage, copy, basis } = fence.record;
    mark = { lineage, copy, basis, unreplayableRevision };
    try {
      writeFileSync(path, withChecksum(JSON.stringify(mark)), { mode: PRIVATE_FILE });
    } catch {
      // The commit that this follows must not fail on a full disk.
    }
  };
  refresh();
  store.commitListeners.add(refresh);
}

/** It blocks, since a commit cannot wait. Only an administrator's change to a claimed store comes here. */
function removeDurably(path: string, directory: string): void {
  rmSync(path, { force: true });
  const handle = openSync(directory, 'r');
  try {
    fsyncSync(handle);
  } finally {
    closeSync(handle);
  }
}
