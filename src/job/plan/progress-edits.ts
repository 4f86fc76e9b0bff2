// An operator's changes to a store's positions and watermark, made so that a job which resumes honours them.
import { invalidOperation, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { showTime } from '../../base/text.js';
import { timerPrefix } from '../../state/encoding/keys.js';
import type { Clocks } from '../../state/operations/operation.js';
import { hasUnpublished, OUTBOX_STATE } from '../../state/outbox.js';
import { listPositions, setPosition } from '../../state/positions.js';
import { makesEvents } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { findDueEvents } from '../../state/timers/events.js';
import { advanceInput, moveEventClock, setInputs } from '../../state/timers/watermarks.js';
import { firstPairs, withPrefix } from '../../storage/key-value.js';
import { checkNotOwn } from '../../store/edits/entry-edits.js';
import type { StoreContext } from '../../store/store.js';
import { checkEventTime, checkSize } from '../../store/transactions/check-operation.js';
import { loadProgress, PROGRESS_STATE } from './saved-progress.js';
import { WAITING_STATE } from './waiting-state.js';

/** How many names an error lists. */
const MAX_LISTED = 10;

export interface PositionEdit {
  readonly source: string;
  readonly offset: bigint;
  readonly newLog: boolean;
  readonly create: boolean;
}

export interface MovedWatermark extends Clocks {
  /** Where the job's worker will take the watermark, once it has handled the events before that time. */
  readonly pendingMs: number | undefined;
}

/**
 * The position keeps its log's id, so that a job still notices a log that was created anew. It loses the log's epoch,
 * which was that of the record before the old offset.
 */
export function movePosition(session: Session, { source, offset, newLog, create }: PositionEdit): void {
  checkSize("A source's name", Buffer.byteLength(source), LIMITS.labelBytes);
  checkNotOwn(source);
  const positions = listPositions(session.kv);
  const stored = positions.find((position) => position.source === source);
  const inputs = loadProgress(session).flatMap((saved) => saved.inputs ?? []);
  if (!stored && !create && !inputs.includes(source)) {
    const known = listed([...positions.map((position) => position.source), ...inputs]);
    throw invalidOperation(
      `The store has no source ${quote(source)}. It has ${known}. Set \`create\` to add one.`,
    );
  }
  const logId = newLog ? undefined : stored?.logId;
  setPosition(session, { type: 'setPosition', source, offset, expectedOffset: stored?.offset ?? 0n, logId });
}

/** Moves one input to the time, or all inputs if `input` is undefined. */
export function moveWatermark(
  context: StoreContext,
  session: Session,
  input: string | undefined,
  to: number | 'idle',
): MovedWatermark {
  const { progress: before, options } = session.metadata;
  if (input !== undefined && !options.watermarkInputs.includes(input))
    throw invalidOperation(
      `The store has no watermark input ${quote(input)}. It has ${listed(options.watermarkInputs)}.`,
    );
  if (to === 'idle') markIdle(session, input);
  else {
    checkEventTime(context, 'The watermark', to);
    advance(session, input, to);
  }

  // A job handles each event before the state that it reads has expired, so it must take such a step itself.
  const { progress } = session.metadata;
  if (isJobStore(session) && progress.watermarkMs !== before.watermarkMs && hasEventsToHandle(session)) {
    const reachedMs = Math.max(progress.watermarkMs ?? -Infinity, before.reachedMs ?? -Infinity);
    session.change({ progress: { ...progress, watermarkMs: before.watermarkMs, reachedMs } });
  }
  moveEventClock(session);
  const { watermarkMs, eventClockMs, reachedMs = -Infinity } = session.metadata.progress;
  const isPending = isJobStore(session) && reachedMs > (watermarkMs ?? -Infinity);
  return {
    watermarkMs,
    eventClockMs,
    eventsDue: findDueEvents(session),
    pendingMs: isPending ? reachedMs : undefined,
  };
}

/** Refuses to release a store that holds records or outputs which only its job can finish. */
export function checkJobFinished(session: Session): void {
  const waiting = session.metadata.states.get(WAITING_STATE.name);
  const [state, what] = hasUnpublished(session)
    ? [OUTBOX_STATE, 'outputs that may not have been published']
    : [
        waiting && holdsAny(session, waiting.name) ? waiting : undefined,
        'records that wait for the watermark',
      ];
  if (!state) return;
  throw invalidOperation(
    `The store holds ${what}. Let its worker finish them, or give them up by dropping state ${quote(state.name)}.`,
  );
}

function markIdle(session: Session, input: string | undefined): void {
  if (input === undefined) throw invalidOperation('Name the input that is idle.');
  if (isJobStore(session)) {
    throw invalidOperation(
      "The store's job decides which of its inputs are idle. Give the input an idle timeout in the worker.",
    );
  }
  advanceInput(session, input, 'idle');
}

function advance(session: Session, input: string | undefined, timeMs: number): void {
  const { progress, options } = session.metadata;
  const currentMs =
    input === undefined ? progress.watermarkMs : progress.inputs.find(({ name }) => name === input)?.timeMs;
  if (currentMs !== undefined && timeMs < currentMs) {
    throw invalidOperation(
      `The watermark is at ${showTime(currentMs)}, and never moves back, since what has expired would return. ` +
        'To go back, restore a checkpoint.',
    );
  }
  if (input !== undefined) {
    advanceInput(session, input, timeMs);
    return;
  }
  const stored = new Map(progress.inputs.map((each) => [each.name, each]));
  const inputs = options.watermarkInputs.map((name) => ({
    name,
    timeMs: Math.max(timeMs, stored.get(name)?.timeMs ?? -Infinity),
    isIdle: stored.get(name)?.isIdle ?? false,
  }));
  setInputs(session, inputs);
}

function isJobStore({ metadata }: Session): boolean {
  return metadata.ownership.epoch > 0 && metadata.states.has(PROGRESS_STATE.name);
}

/** Whether a later watermark can make a timer, an expiry, a window or a waiting record due. */
function hasEventsToHandle(session: Session): boolean {
  const states = [...session.metadata.states.values()];
  return (
    states.some(
      (state) => state.timeDomain === 'event' && makesEvents(state) && holdsAny(session, state.name),
    ) || firstPairs(session.kv, withPrefix(timerPrefix('event')), 1).length > 0
  );
}

function holdsAny(session: Session, name: string): boolean {
  const { entries, queuedExpiries } = session.statisticsOf(session.state(name));
  return entries + queuedExpiries > 0;
}

function listed(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length > MAX_LISTED ? ', and more' : '';
  return distinct.slice(0, MAX_LISTED).map(quote).join(', ') + more || 'none';
}
