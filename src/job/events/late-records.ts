// A late record is rejected, unless a window or its input's handler for late records may still want it.
import { invalidOperation, quote } from '../../base/errors.js';
import { closesWindows } from '../../state/schema/descriptor.js';
import { goneAtMs, paneAt, type Windowing } from '../../state/schema/windowing.js';
import type { Job, JobInput } from '../plan/job.js';
import { sequelOf, type Task } from '../plan/task.js';

export class LateRecords {
  /** The windows that close in event time, by the names of their states. */
  readonly windows: ReadonlyMap<string, Windowing>;

  constructor({ states }: Job) {
    const closing = states.filter((state) => closesWindows(state) && state.timeDomain === 'event');
    this.windows = new Map(closing.map(({ name, window }) => [name, window as Windowing]));
  }

  /** Chooses the handler for a record that has been found late. */
  route(task: Task, watermarkMs: number): void {
    const { isOrdered, handlesLate } = task.input as JobInput;
    // Whether a session takes a write depends on the key's other sessions, so only the write can tell.
    const mayTake = (window: Windowing): boolean =>
      window.type === 'session' || goneAtMs(window, paneAt(window, task.timeMs as number)) > watermarkMs + 1;
    if (!isOrdered && [...this.windows.values()].some(mayTake)) task.lateness = task.rejection;
    else if (handlesLate) task.isForLateHandler = true;
    else return;
    task.rejection = undefined;
    task.isKept = true;
  }

  /** An event's own time is over, so what a window makes of such a write would depend on the order of equal times. */
  checkWriteByEvent({ moment }: Task, state: string, eventTimeMs = -Infinity): void {
    if (eventTimeMs > moment.clockMs) return;
    throw invalidOperation(
      `The handler of an event runs once its time has passed, so it cannot write to the windows of state ${quote(state)} ` +
        'at that time. Give the write a later event time, or emit to a second job.',
    );
  }

  noteWrite(task: Task, state: string, isTaken: boolean): void {
    if (!task.input || task.hasMissedWindow) return;
    task.hasMissedWindow = !isTaken;
    task.lateness = isTaken
      ? undefined
      : { reason: 'late', message: `No window of state ${quote(state)} takes its write.` };
  }

  /** Returns the further call that a record gets after this one has succeeded, if it is still late. */
  sequelTo(task: Task): Task | undefined {
    const { input, lateness } = task;
    if (!input || !lateness || task.rejection) return undefined;
    const { offset, recordNumber, payload, timeMs } = task;
    const sequel = Object.assign(sequelOf(task), { input, offset, recordNumber, payload, timeMs });
    if (input.handlesLate && !task.isForLateHandler) sequel.isForLateHandler = sequel.isKept = true;
    else sequel.rejection = lateness;
    return sequel;
  }
}
