import type { Event, Position } from '../state/operations/operation.js';
import { listPositions } from '../state/positions.js';
import { type Descriptor, descriptorOf, type StoreOptions } from '../state/schema/descriptor.js';
import type { Session } from '../state/session.js';
import { blockingTimer } from '../state/timers/watermarks.js';
import { countQueuedExpiries } from '../state/ttl/expiry-queue.js';
import { cleanupLagMs } from '../state/ttl/sweep.js';
import type { Store } from './store.js';

/** The source positions and the watermark from which a worker resumes. */
export interface ResumePoint {
  readonly positions: readonly Position[];
  readonly watermarkMs: number | undefined;
}

export interface StateInfo {
  readonly descriptor: Descriptor;
  readonly entries: number;
  readonly sizeBytes: number;
  readonly cleanedUp: number;
  readonly cleanupLagMs: number;
}

export interface StoreInfo extends ResumePoint {
  readonly options: StoreOptions;
  readonly states: readonly StateInfo[];
  readonly epoch: number;
  readonly isOwned: boolean;
  readonly eventClockMs: number | undefined;
  readonly timers: number;
  readonly queuedExpiries: number;
  readonly blockingTimer: Event | undefined;
  readonly diskBytes: number;
}

export function resumePoint(session: Session): ResumePoint {
  return { positions: listPositions(session.kv), watermarkMs: session.metadata.progress.watermarkMs };
}

export async function describe(store: Store): Promise<StoreInfo> {
  const diskBytes = await store.engine.diskBytes();
  const info = store.peek().run((session) => {
    const { options, states, ownership, progress, counters } = session.metadata;
    return {
      ...resumePoint(session),
      options,
      states: [...states.values()].map((state) => {
        const { entries, sizeBytes, cleanedUp } = session.statisticsOf(state);
        const lagMs = cleanupLagMs(session, state);
        return { descriptor: descriptorOf(state), entries, sizeBytes, cleanedUp, cleanupLagMs: lagMs };
      }),
      epoch: ownership.epoch,
      isOwned: store.owner !== undefined,
      eventClockMs: progress.eventClockMs,
      timers: counters.timers,
      queuedExpiries: countQueuedExpiries(session),
      blockingTimer: blockingTimer(session),
      diskBytes,
    };
  });
  return info.whenDurable();
}
