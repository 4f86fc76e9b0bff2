import { KIB } from '../../base/limits.js';
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import { Cell, POINT } from '../../state/cell.js';
import { cellKey } from '../../state/encoding/keys.js';
import { present } from '../../state/operations/entries.js';
import { DONE, type Result } from '../../state/operations/operation.js';
import { isCollection, type State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { deadlineOf, livenessOf, timeOfOperation } from '../../state/ttl/ttl.js';
import type { HashedKey } from '../../storage/key-value.js';
import type { Job } from '../plan/job.js';
import { NO_STATES, type Task } from '../plan/task.js';
import type { KeyQueue } from './key-queue.js';

/** How much state travels with one chain. A handler asks for the rest. */
const CARRIED_BYTES = 16 * KIB;
const CARRIED_STATES = 16;
const MAX_CHAIN_CALLS = 512;

/** Sends a key's entries along with its calls, so that handlers need not ask for them. */
export class CarriedState {
  /** The states that each handler has read so far. The handlers are those of the inputs, of timers and of expiries. */
  private readonly readBy: (readonly State[])[];
  private readonly canCarry: ReadonlyMap<string, State>;
  /** In event time, no entry that a chain writes expires sooner than this after its record. */
  private readonly shortestTtlMs: number;

  constructor(job: Job, session: Session) {
    const states = job.states.map(({ name }) => session.state(name)).filter(({ scope }) => scope === 'keyed');
    // A read that returns an expired entry also removes it, which the client would have to know.
    const points = states.filter(
      (state) => !isCollection(state) && state.ttl?.visibility !== 'return-expired',
    );
    this.canCarry = new Map(points.map((state) => [state.name, state]));
    this.readBy = Array.from({ length: job.inputs.length + 2 }, () => NO_STATES);
    const ttlsMs = states.map(({ timeDomain, ttl }) =>
      timeDomain === 'event' && ttl ? ttl.ttlMs : Infinity,
    );
    this.shortestTtlMs = Math.min(...ttlsMs);
  }

  /** Notes that the task's handler has asked for the state's entry. */
  noteRead(task: Task, name: string): void {
    const handler = this.handlerOf(task);
    const known = this.readBy[handler] as readonly State[];
    const state = this.canCarry.get(name);
    if (state && !known.includes(state) && known.length < CARRIED_STATES)
      this.readBy[handler] = [...known, state];
  }

  /** Chooses the states for the first task of a chain, and adds their storage keys to `keys`. */
  choose(task: Task, keys: HashedKey[]): void {
    task.carried = task.rejection ? NO_STATES : (this.readBy[this.handlerOf(task)] as readonly State[]);
    const cellKeys = new Array<HashedKey>(task.carried.length);
    for (let index = 0; index < cellKeys.length; index++) {
      const key = cellKey((task.carried[index] as State).id, { key: task.keyBytes, namespace: EMPTY_SLICE });
      cellKeys[index] = key;
      keys.push(key);
    }
    task.cellKeys = cellKeys;
  }

  /**
   * Reads the chosen entries into `results`. Returns how many of the queue's tasks can run on them as one chain, which
   * ends before an event falls due or an entry could expire.
   */
  load(session: Session, queue: KeyQueue, task: Task, results: Result[]): number {
    let untilMs = Infinity;
    let sizeBytes = 0;
    session.eventClockMs = task.moment.clockMs;
    for (let index = 0; index < task.carried.length; index++) {
      const state = task.carried[index] as State;
      const stored = new Cell(session, state, task.cellKeys[index] as HashedKey).load(POINT);
      sizeBytes += stored?.payload.length ?? 0;
      if (sizeBytes > CARRIED_BYTES) {
        task.carried = task.carried.slice(0, index);
        break;
      }
      const liveness = stored && livenessOf(session, state, stored, task.timeMs);
      if (stored && liveness === 'live') {
        const timeMs = timeOfOperation(session, state, task.timeMs);
        results.push({ type: 'entry', entry: present(state, POINT, stored, stored.payload.copy(), timeMs) });
      } else results.push(DONE);
      if (!stored || liveness === 'expired' || state.timeDomain === 'processing') continue;
      // An earlier record sees a hidden entry, and a record of any other time sees another decayed sum.
      const isMomentary = liveness === 'hidden' || state.kind.type === 'decay';
      untilMs = isMomentary ? -Infinity : Math.min(untilMs, deadlineOf(state, stored));
    }
    return task.input && task.next && !task.rejection ? this.chainLength(queue, task, untilMs) : 1;
  }

  private chainLength(queue: KeyQueue, first: Task, carriedUntilMs: number): number {
    let untilMs = carriedUntilMs;
    let length = 1;
    for (let task = first; task.next?.input && length < MAX_CHAIN_CALLS; task = task.next, length++) {
      untilMs = Math.min(untilMs, (task.timeMs ?? Infinity) + this.shortestTtlMs);
      if ((task.next.timeMs ?? task.next.atMs) >= untilMs || !queue.isClearUpTo(task.next)) break;
    }
    return length;
  }

  private handlerOf({ input, event }: Task): number {
    return input ? input.index : this.readBy.length - (event?.timer ? 2 : 1);
  }
}
