import TinyQueue from 'tinyqueue';
import { HashedKey, type Key } from '../../storage/key-value.js';
import { timerTask } from '../events/event-tasks.js';
import type { SavedFollowUps } from '../plan/saved-progress.js';
import { FIRST_PLACE, idOf, Task } from '../plan/task.js';

interface PassedTimer {
  readonly timeMs: number;
  readonly namespace: Key;
  readonly serial: number;
}

/** Timers that were set for times already passed. They fire straight after their origin, by time and then as set. */
export class FollowUps {
  private readonly heap = new TinyQueue<PassedTimer>(
    [],
    (a, b) => a.timeMs - b.timeMs || a.serial - b.serial,
  );
  /** Setting a timer again replaces it. */
  private readonly current = new Map<string, PassedTimer>();
  private count = 0;

  /** Goes on where a commit left off. Nothing else was pending then, so these come first of all. */
  static resume(saved: SavedFollowUps): FollowUps {
    const { key, originId, outputs, watermarkMs, passedMs, clockMs, timers } = saved;
    const moment = { watermarkMs, clockMs, passedMs };
    const origin = Object.assign(new Task(), {
      rank: FIRST_PLACE.rank,
      hashedKey: HashedKey.of(key),
      id: originId,
      outputs,
      moment,
    });
    const followUps = new FollowUps(origin);
    for (const [timeMs, namespace] of timers) followUps.add(timeMs, namespace);
    return followUps;
  }

  constructor(readonly origin: Task) {}

  add(timeMs: number, namespace: Key): void {
    const timer = { timeMs, namespace, serial: this.count++ };
    this.current.set(nameOf(timer), timer);
    this.heap.push(timer);
  }

  /** The task's timer may have been deleted since. */
  take(): Task | undefined {
    let timer = this.heap.pop();
    while (timer && this.current.get(nameOf(timer)) !== timer) timer = this.heap.pop();
    if (!timer) return undefined;
    this.current.delete(nameOf(timer));
    const { origin } = this;
    const { hashedKey, atMs, rank, serial, moment } = origin;
    const task = timerTask(hashedKey, timer.namespace, { timeDomain: 'event', timeMs: timer.timeMs });
    Object.assign(task, {
      origin,
      atMs,
      rank,
      serial,
      moment,
      timeMs: Math.max(timer.timeMs - 1, moment.clockMs),
    });
    return task;
  }

  get isEmpty(): boolean {
    return this.current.size === 0;
  }

  toSaved(): SavedFollowUps {
    const { key, outputs, moment } = this.origin;
    const { watermarkMs, passedMs, clockMs } = moment;
    const timers = [...this.current.values()]
      .sort((a, b) => a.serial - b.serial)
      .map(({ timeMs, namespace }): [number, string] => [timeMs, namespace]);
    return { key, originId: idOf(this.origin), outputs, watermarkMs, passedMs, clockMs, timers };
  }
}

function nameOf({ timeMs, namespace }: PassedTimer): string {
  return `${timeMs} ${namespace}`;
}
