// A store's numbers at one moment. Reading them takes no write lock and writes nothing, and each read is bounded.
import type { Finding } from '../host/findings/finding.js';
import { type StoreHistory, usesEventTime } from '../host/findings/store-history.js';
import type { CheckpointStatus } from '../host/schedules/checkpoint-schedule.js';
import { type InputStatistics, JobStatistics } from '../job/statistics.js';
import type { State, TimeDomain } from '../state/schema/descriptor.js';
import type { Session } from '../state/session.js';
import { dueTimers } from '../state/timers/timers.js';
import { mayHaveDue } from '../state/ttl/expiry-index.js';
import { cleanupLagMs } from '../state/ttl/sweep.js';
import type { Store } from '../store/store.js';
import type { CleanupCounts, StateActivity, StoreActivity } from './activity.js';
import type { Distribution } from './histogram.js';

export const MAX_DUE_TIMERS = 1000;
/**
 * A shorter lag is reported as 0. Healthy cleanup is always a tick behind, and measuring that in every state would
 * cost many reads.
 */
const NOTABLE_LAG_MS = 1000;

export interface StateReading {
  readonly state: State;
  /** When its counts started. */
  readonly sinceMs: number;
  readonly entries: number;
  readonly sizeBytes: number;
  readonly queuedExpiries: number;
  readonly cleanedUpBy: CleanupCounts;
  readonly cleanupLagMs: number;
  readonly lateWrites: { readonly applied: number; readonly dropped: number };
  readonly lateness: Distribution | undefined;
  readonly findings: readonly Finding[];
}

export interface EventTimeReading {
  /** How far the watermark is behind the store's processing time. Unset until there is a watermark. */
  readonly watermarkLagMs: number | undefined;
  /** How far the event clock is behind the watermark. Unset until there is a watermark. */
  readonly clockLagMs: number | undefined;
  readonly watermarkStallMs: number;
  readonly clockHoldMs: number;
}

export interface InputReading extends Omit<InputStatistics, 'highestMs'> {
  readonly name: string;
  /** How far its newest handled record is behind the store's processing time. Unset for an input with no time. */
  readonly lagMs: number | undefined;
}

export interface JobReading {
  readonly isRunning: boolean;
  readonly calls: number;
  readonly handlerMs: number;
  readonly inputs: readonly InputReading[];
}

export interface StoreReading {
  readonly store: Store;
  readonly history: StoreHistory;
  /** When its counts started. */
  readonly sinceMs: number;
  readonly isOwned: boolean;
  readonly commits: number;
  readonly timers: number;
  readonly dueTimers: Readonly<Record<TimeDomain, number>>;
  /** Unset for a store that makes no use of event time. */
  readonly eventTime: EventTimeReading | undefined;
  /** Unset for a store on which no job has run. */
  readonly job: JobReading | undefined;
  readonly checkpoint: (CheckpointStatus & { readonly uploadedBytes: number }) | undefined;
  readonly states: readonly StateReading[];
  /** With those about its states. */
  readonly findings: readonly Finding[];
}

export function readState(
  session: Session,
  state: State,
  activity: StateActivity,
): Omit<StateReading, 'findings'> {
  const statistics = session.statisticsOf(state);
  const mayLag = mayHaveDue(session, state, session.clockOf(state) - NOTABLE_LAG_MS);
  const lagMs = mayLag ? cleanupLagMs(session, state) : 0;
  return {
    state,
    sinceMs: activity.sinceMs,
    entries: statistics.entries,
    sizeBytes: statistics.sizeBytes,
    queuedExpiries: statistics.queuedExpiries,
    cleanedUpBy: activity.cleanedUpBy(statistics),
    cleanupLagMs: lagMs < NOTABLE_LAG_MS ? 0 : lagMs,
    lateWrites: { applied: activity.lateApplied, dropped: activity.lateDropped },
    lateness: activity.lateness?.read(),
  };
}

export function readStore(
  store: Store,
  activity: StoreActivity,
  history: StoreHistory,
): Omit<StoreReading, 'checkpoint' | 'states' | 'findings'> {
  const session = store.latest();
  return {
    store,
    history,
    sinceMs: activity.sinceMs,
    isOwned: store.owner !== undefined,
    commits: activity.commits,
    timers: session.metadata.counters.timers,
    dueTimers: { event: countDue(session, 'event'), processing: countDue(session, 'processing') },
    eventTime: readEventTime(session, history),
    job: readJob(JobStatistics.find(store), session.nowMs),
  };
}

function readJob(statistics: JobStatistics | undefined, nowMs: number): JobReading | undefined {
  if (!statistics) return undefined;
  const { isRunning, calls, handlerMs } = statistics;
  const inputs = [...statistics.inputs].map(([name, { handled, skipped, rejected, highestMs }]) => ({
    name,
    handled,
    skipped,
    rejected: { ...rejected },
    lagMs: highestMs === undefined ? undefined : nowMs - highestMs,
  }));
  return { isRunning, calls, handlerMs, inputs };
}

function readEventTime({ metadata, nowMs }: Session, history: StoreHistory): EventTimeReading | undefined {
  const { watermarkMs, eventClockMs } = metadata.progress;
  const isUnset = watermarkMs === undefined;
  if (!usesEventTime(metadata)) return undefined;
  return {
    watermarkLagMs: isUnset ? undefined : nowMs - watermarkMs,
    clockLagMs: isUnset ? undefined : watermarkMs - (eventClockMs ?? watermarkMs),
    watermarkStallMs: history.watermarkStallMs,
    clockHoldMs: history.eventClockHoldMs,
  };
}

function countDue(session: Session, timeDomain: TimeDomain): number {
  let count = 0;
  for (const _timer of dueTimers(session, timeDomain)) if (++count === MAX_DUE_TIMERS) break;
  return count;
}
