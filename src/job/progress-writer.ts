import type { Position } from '../state/operations/operation.js';
import { setPosition } from '../state/positions.js';
import type { Session } from '../state/session.js';
import type { Job } from './plan/job.js';
import { type SavedProgress, saveProgress } from './plan/saved-progress.js';
import type { Scheduler, Sources } from './scheduling/scheduler.js';

/** Adds to a transaction all that a later run needs to go on from its horizon. */
export class ProgressWriter {
  /** What the store has, so that an unchanged record is not written again. */
  private savedText: string;

  constructor(
    private readonly job: Job,
    private readonly sources: Sources,
    private readonly scheduler: Scheduler,
    saved: readonly SavedProgress[],
  ) {
    this.savedText = JSON.stringify(saved);
  }

  /** Call it once all is quiet, and then commit. Returns the positions that have moved. */
  write(session: Session): Position[] {
    const { job, scheduler } = this;
    const { inputs, rounds, time } = this.sources;
    scheduler.timers.storeAll(session);
    const positions = inputs.takePositions();
    for (const position of positions) setPosition(session, { type: 'setPosition', ...position });
    const [progress, highestMs] = time.settle(scheduler.settledMs(session), session.metadata.progress);
    if (JSON.stringify(progress) !== JSON.stringify(session.metadata.progress)) session.change({ progress });
    const saved = {
      highestMs,
      states: job.states.map(({ name }) => name),
      inputs: job.inputs.map(({ name }) => name),
      followUps: scheduler.savedFollowUps,
      fired: rounds.fired,
    };
    const text = JSON.stringify([saved]);
    if (text !== this.savedText) saveProgress(session, [saved]);
    this.savedText = text;
    return positions;
  }
}
