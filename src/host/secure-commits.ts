// Output that must leave exactly once waits here until a lost disk cannot take it back.
import { pause } from '../base/clock.js';
import { toEbbError } from '../base/errors.js';
import type { Store } from '../store/store.js';
import type { CheckpointSchedule } from './schedules/checkpoint-schedule.js';

/** Waiting output asks for a checkpoint this often at most. A schedule of 1 s comes just before it, and is not doubled. */
const SPACING_MS = 1050;
const LOOK_EVERY_MS = 25;
const RETRY_MS = 1000;

/** Resolves with a revision, at least the present one, that the repository holds. With no repository, the disk is enough. */
export async function secureCommits(
  store: Store,
  schedule: CheckpointSchedule | undefined,
  signal: AbortSignal,
  isUrgent: () => boolean,
): Promise<number> {
  const { revision } = store.lastCommit;
  await store.engine.durable();
  if (!schedule) return revision;
  const { clock } = store.context;
  const publisher = schedule.publisherOf(store);
  let hasReported = false;
  for (const askAtMs = clock.monotonicMs() + restMs(schedule, store); ; signal.throwIfAborted()) {
    const { published } = publisher.fence.record;
    if (published && published.revision >= revision) return published.revision;
    if (clock.monotonicMs() < askAtMs && !isUrgent()) await pause(clock, LOOK_EVERY_MS, signal);
    else {
      await publisher.cover(revision).catch((thrown: unknown) => {
        // While the repository is away the job goes on, until its outbox is full.
        if (toEbbError(thrown).reason !== 'REPOSITORY_UNAVAILABLE') throw thrown;
        if (!hasReported) schedule.report(publisher, thrown);
        hasReported = true;
        return pause(clock, RETRY_MS, signal);
      });
    }
  }
}

function restMs(schedule: CheckpointSchedule, store: Store): number {
  return SPACING_MS - (schedule.statusOf(store).ageMs ?? Infinity);
}
