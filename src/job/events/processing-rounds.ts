import { PAGE } from '../../base/limits.js';
import { toKey } from '../../state/encoding/keys.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { dueTimers, firstDueTimer } from '../../state/timers/timers.js';
import { mayHaveDue } from '../../state/ttl/expiry-index.js';
import { queueRange } from '../../state/ttl/expiry-queue.js';
import { sweep } from '../../state/ttl/sweep.js';
import { firstPairs, HashedKey, type Key } from '../../storage/key-value.js';
import type { SavedProgress } from '../plan/saved-progress.js';
import { compareText, idOf, type Task } from '../plan/task.js';
import { notifyingStates } from './agenda.js';
import { type EncodeEntry, expiryTasks, timerTask } from './event-tasks.js';

type Fired = NonNullable<SavedProgress['fired']>;

/**
 * Events in processing time. A transaction reads the clock once, and begins with a round of those that are due then. A
 * timer that a handler sets for the past waits for the next round, so records always get their turn.
 */
export class ProcessingRounds {
  /** More may be due than the last round took. */
  hasMore = false;
  /** The latest timer that has fired. One that is no later may have fired before, so its id gets the round's number. */
  fired: Fired | undefined;
  /** The next is last. */
  private tasks: Task[] = [];
  private number: number;

  constructor(
    saved: readonly SavedProgress[],
    private readonly encodeEntry: EncodeEntry,
  ) {
    const all = saved.flatMap(({ fired }) => (fired ? [fired] : []));
    this.fired = all.toSorted(compareFired).at(-1);
    this.number = all.reduce((most, [, , number]) => Math.max(most, number), 0);
  }

  get isEmpty(): boolean {
    return this.tasks.length === 0;
  }

  begin(session: Session): void {
    this.hasMore = false;
    this.number = Math.max(this.number, this.fired?.[2] ?? 0);
    const tasks = [...this.dueTimers(session), ...this.dueExpiries(session)];
    this.tasks = tasks.sort((a, b) => timeOf(a) - timeOf(b)).reverse();
  }

  take(): Task | undefined {
    const task = this.tasks.pop();
    if (!task?.event?.timer) return task;
    const fired: Fired = [timeOf(task), task.key, this.number + 1];
    const [timeMs, key] = this.fired && compareFired(this.fired, fired) > 0 ? this.fired : fired;
    this.fired = [timeMs, key, fired[2]];
    return task;
  }

  /** Leaves the rest of the round to a later one. */
  end(): void {
    this.hasMore ||= !this.isEmpty;
    this.tasks = [];
  }

  private dueTimers(session: Session): Task[] {
    const tasks: Task[] = [];
    for (const event of dueTimers(session, 'processing')) {
      const task = timerTask(HashedKey.of(toKey(event.key)), toKey(event.namespace), event.timer);
      if (this.fired && compareFired([event.timer.timeMs, task.key, 0], this.fired) <= 0)
        task.id = `${idOf(task)}~${this.number + 1}`;
      if (tasks.push(task) < PAGE.entries) continue;
      this.hasMore = true;
      break;
    }
    return tasks;
  }

  private dueExpiries(session: Session): Task[] {
    const queued: [State, Key][] = [];
    const states = notifyingStates(session, 'processing');
    for (const state of states) {
      const share = Math.ceil(PAGE.entries / states.length);
      const maxExpired = share - session.statisticsOf(state).queuedExpiries;
      const isSwept = sweep(session, state, {
        cause: 'poll',
        workLimit: session.work + 2 * share,
        maxExpired,
      });
      const { queuedExpiries } = session.statisticsOf(state);
      const pairs = queuedExpiries > 0 ? firstPairs(session.kv, queueRange(state), share, PAGE.bytes) : [];
      for (const [queueKey] of pairs) queued.push([state, queueKey]);
      this.hasMore ||= !isSwept || pairs.length < queuedExpiries;
    }
    return expiryTasks(session, queued, this.encodeEntry);
  }
}

/** Returns false only if a round would be empty. It needs no write lock, so an idle job asks this first. */
export function mayHaveRound(session: Session): boolean {
  const hasExpiries = (state: State): boolean =>
    session.statisticsOf(state).queuedExpiries > 0 || mayHaveDue(session, state);
  return (
    notifyingStates(session, 'processing').some(hasExpiries) ||
    firstDueTimer(session, 'processing') !== undefined
  );
}

function compareFired(a: Fired, b: Fired): number {
  return a[0] - b[0] || compareText(a[1], b[1]);
}

function timeOf({ event }: Task): number {
  return event?.timer?.timeMs ?? event?.expiry?.entry.expiresAtMs ?? event?.window?.endMs ?? 0;
}
