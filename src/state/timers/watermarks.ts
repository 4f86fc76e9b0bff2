import { invalidOperation, quote } from '../../base/errors.js';
import type { Input } from '../metadata.js';
import type { Event } from '../operations/operation.js';
import type { Session } from '../session.js';
import { firstDueTimer } from './timers.js';

export function advanceInput(session: Session, name: string, progress: number | 'idle'): void {
  if (!session.metadata.options.watermarkInputs.includes(name)) {
    throw invalidOperation(
      `The store has no watermark input ${quote(name)}. Declare it in the options of Open.`,
    );
  }
  const { inputs } = session.metadata.progress;
  const timeMs = inputs.find((input) => input.name === name)?.timeMs;
  if (progress !== 'idle' && timeMs !== undefined && progress < timeMs) return;
  const input =
    progress === 'idle' ? { name, timeMs, isIdle: true } : { name, timeMs: progress, isIdle: false };
  setInputs(session, [...inputs.filter((other) => other.name !== name), input]);
}

/** Records the inputs that have reported, and lets the watermark follow them. */
export function setInputs(session: Session, reported: readonly Input[]): void {
  const { progress, options } = session.metadata;
  const declared = new Set(options.watermarkInputs);
  const inputs = reported.filter((input) => declared.has(input.name));
  const allowedMs = inputs.length === declared.size ? combinedWatermark(inputs) : -Infinity;
  const watermarkMs = allowedMs > (progress.watermarkMs ?? -Infinity) ? allowedMs : progress.watermarkMs;
  session.change({ progress: { ...progress, inputs, watermarkMs } });
}

/**
 * Returns the lowest time of the active inputs. If all are idle it returns the highest time, so that the
 * result does not depend on which input went idle first.
 */
export function combinedWatermark(inputs: readonly Pick<Input, 'timeMs' | 'isIdle'>[]): number {
  let lowestActiveMs = Infinity;
  let highestMs = -Infinity;
  for (const { timeMs, isIdle } of inputs) {
    if (!isIdle) lowestActiveMs = Math.min(lowestActiveMs, timeMs ?? Infinity);
    highestMs = Math.max(highestMs, timeMs ?? -Infinity);
  }
  return Math.min(lowestActiveMs, highestMs);
}

/** Brings the event clock up to the watermark, or to just before the earliest event-time timer. */
export function moveEventClock(session: Session): void {
  const { progress } = session.metadata;
  if (progress.watermarkMs === undefined || progress.eventClockMs === progress.watermarkMs) return;
  const timerMs = firstDueTimer(session, 'event')?.timer.timeMs ?? Infinity;
  const eventClockMs = Math.max(Math.min(progress.watermarkMs, timerMs - 1), -Number.MAX_SAFE_INTEGER);
  if (eventClockMs > (progress.eventClockMs ?? -Infinity))
    session.change({ progress: { ...progress, eventClockMs } });
}

/** Returns the timer that keeps the event clock behind the watermark, if there is one. */
export function blockingTimer(session: Session): Event | undefined {
  const { watermarkMs, eventClockMs } = session.metadata.progress;
  return eventClockMs === watermarkMs ? undefined : firstDueTimer(session, 'event');
}
