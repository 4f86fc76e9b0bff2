// When each kind of finding is raised. A rule waits until a trouble has lasted, so that a healthy store raises none.
import { quote } from '../../base/errors.js';
import type { StoreMetadata } from '../../state/metadata.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { dueTimers, TIME_DOMAINS } from '../../state/timers/timers.js';
import { blockingTimer } from '../../state/timers/watermarks.js';
import type { Finding } from './finding.js';
import {
  entriesAwaitingWatermark,
  PATIENCE_MS,
  type StoreHistory,
  shrinksInTime,
  usesEventTime,
} from './store-history.js';
import { count, size, span } from './wording.js';

/** Cleanup gets this long to catch up, since a jump of the watermark can briefly cause a lag of any size. */
const CATCH_UP_MS = 10_000;
/** Fewer overdue timers are not reported, and more are not counted. */
const OVERDUE_TIMERS = 1000;

export function growthFinding(history: StoreHistory, state: State): Finding | undefined {
  // If entries of a state with no TTL are cleaned up, its writes carry TTLs of their own.
  if (shrinksInTime(state) || history.wasCleanedUpLately(state)) return undefined;
  const growth = history.growthOf(state);
  const entries = growth?.ofEntries(history.nowMs);
  if (entries) {
    const detail = `${count(entries.entries)} more entries in ${span(entries.spanMs)}.`;
    return { kind: 'ENTRIES_GROW', state: state.name, detail };
  }
  const values = growth?.ofValues(history.nowMs);
  if (!values) return undefined;
  const detail = `its values grew by ${size(values.sizeBytes)} in ${span(values.spanMs)}.`;
  return { kind: 'VALUES_GROW', state: state.name, detail };
}

export function cleanupFinding(
  history: StoreHistory,
  session: Session,
  state: State,
  lagMs: number,
): Finding | undefined {
  if (lagMs < PATIENCE_MS) return undefined;
  const then = history.before(CATCH_UP_MS);
  const clockThenMs = state.timeDomain === 'event' ? then?.eventClockMs : then?.processingMs;
  if (clockThenMs === undefined || session.clockOf(state) - lagMs > clockThenMs) return undefined;
  const lag = `${state.window ? 'windows that ended' : 'entries that expired'} ${span(lagMs)} ago are still there.`;
  const detail = state.ttl?.disableBackground ? `${lag} Background cleanup is off.` : lag;
  return { kind: 'CLEANUP_BEHIND', state: state.name, detail };
}

export function watermarkFinding(history: StoreHistory, { metadata }: Session): Finding | undefined {
  const { watermarkStallMs, watermarkWaitMs } = history;
  if (watermarkStallMs >= PATIENCE_MS && usesEventTime(metadata)) {
    const detail = `${span(watermarkStallMs)} of writes with no advance. ${causeOfStall(metadata)}`;
    return { kind: 'WATERMARK_STALLED', detail };
  }
  if (watermarkWaitMs < PATIENCE_MS) return undefined;
  const entries = entriesAwaitingWatermark(metadata);
  const waiting = entries === 1 ? '1 entry waits' : `${count(entries)} entries wait`;
  return { kind: 'NO_WATERMARK', detail: `${waiting} for one. ${causeOfStall(metadata)}` };
}

function causeOfStall({ options, progress }: StoreMetadata): string {
  const named = (input: string): string => (input === '' ? 'Its input' : `The input ${quote(input)}`);
  const reported = new Set(progress.inputs.map(({ name }) => name));
  const silent = options.watermarkInputs.find((name) => !reported.has(name));
  if (silent !== undefined) return `${named(silent)} has never reported.`;
  const [slowest] = progress.inputs
    .filter(({ isIdle }) => !isIdle)
    .sort((a, b) => (a.timeMs ?? 0) - (b.timeMs ?? 0));
  return slowest ? `${named(slowest.name)} holds it back.` : 'All inputs are idle.';
}

export function holdFinding({ eventClockHoldMs }: StoreHistory, session: Session): Finding | undefined {
  if (eventClockHoldMs < PATIENCE_MS) return undefined;
  const detail = `held for ${span(eventClockHoldMs)} by a timer.`;
  return { kind: 'EVENT_CLOCK_HELD', detail, culprit: blockingTimer(session) };
}

/** A timer is overdue if it was due a minute ago. One that a jump of the watermark has just made due is not. */
export function timersFinding(history: StoreHistory, session: Session): Finding | undefined {
  const { timers } = session.metadata.counters;
  const then = timers >= OVERDUE_TIMERS ? history.before(PATIENCE_MS) : undefined;
  if (!then || then.timers < OVERDUE_TIMERS) return undefined;
  for (const domain of TIME_DOMAINS) {
    const throughMs = (domain === 'event' ? then.watermarkMs : then.processingMs) ?? -Infinity;
    const nowMs = domain === 'event' ? (session.metadata.progress.watermarkMs as number) : session.nowMs;
    let overdue = 0;
    let oldestMs = Infinity;
    for (const { timer } of dueTimers(session, domain)) {
      oldestMs = Math.min(oldestMs, timer.timeMs);
      if (timer.timeMs > throughMs || ++overdue === OVERDUE_TIMERS) break;
    }
    if (overdue < OVERDUE_TIMERS) continue;
    const oldest = `the oldest by ${span(nowMs - oldestMs)} of ${domain} time`;
    const detail = `at least ${count(overdue)} of its ${count(timers)} timers are overdue, ${oldest}.`;
    return { kind: 'TIMERS_OVERDUE', detail };
  }
  return undefined;
}
