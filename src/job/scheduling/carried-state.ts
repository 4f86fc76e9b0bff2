import { KIB } from '../../base/limits.js';
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import { Cell, POINT } from '../../state/cell.js';
import { cellKey } from '../../state/encoding/keys.js';
import { present } from '../../state/operations/entries.js';
import { DONE } from '../../state/operations/operation.js';
import { isCollection } from '../../state/schema/descriptor.js';
import { firstEndAfter, type Windowing } from '../../state/schema/windowing.js';
import type { Session } from '../../state/session.js';
import { deadlineOf, livenessOf, timeOfOperation } from '../../state/ttl/ttl.js';
import type { HashedKey } from '../../storage/key-value.js';
import type { Transaction } from '../../store/transactions/transaction.js';
import type { ClaimedState, Job } from '../plan/job.js';
import type { Client } from '../plan/messages.js';
import type { Task } from '../plan/task.js';
import { type KeyQueue, NO_STATES } from './key-queue.js';

/** How much state travels with one chain. A handler asks for the rest. */
const CARRIED_BYTES = 16 * KIB;
const CARRIED_STATES = 16;
const MAX_CHAIN_CALLS = 512;
/** A chain travels in one message, with the payloads of its waited records. */
const MAX_CHAIN_BYTES = 256 * KIB;

/** Sends a key's entries along with its calls, so that handlers need not ask for them. */
export class CarriedState {
  /** The states that each handler has read so far. The handlers are those of the inputs, of timers, of expiries and of windows. */
  private readonly readBy: (readonly ClaimedState[])[];
  private readonly canCarry: ReadonlyMap<string, ClaimedState>;
  /** In event time, no entry that a chain writes expires sooner than this after its record. */
  private readonly shortestTtlMs: number;

  /** `windows` are those that close in event time. */
  constructor(
    job: Job,
    session: Session,
    private readonly windows: readonly Windowing[],
  ) {
    const states = job.states
      .map(({ name }, index) => ({ index, state: session.state(name) }))
      .filter(({ state }) => state.scope === 'keyed');
    // A read that returns an expired entry also removes it, which the client would have to know.
    const points = states.filter(
      ({ state }) => !isCollection(state) && state.ttl?.visibility !== 'return-expired',
    );
    this.canCarry = new Map(points.map((each) => [each.state.name, each]));
    this.readBy = Array.from({ length: job.inputs.length + 3 }, () => NO_STATES);
    const ttlsMs = states.map(({ state: { timeDomain, ttl } }) =>
      timeDomain === 'event' && ttl ? ttl.ttlMs : Infinity,
    );
    this.shortestTtlMs = Math.min(...ttlsMs);
  }

  /** Notes that the task's handler has asked for the state's entry. */
  noteRead(task: Task, name: string): void {
    const handler = this.handlerOf(task);
    const known = this.readBy[handler] as readonly ClaimedState[];
    const state = this.canCarry.get(name);
    if (state && !known.includes(state) && known.length < CARRIED_STATES)
      this.readBy[handler] = [...known, state];
  }

  /** Chooses the states for the queue's next chain. */
  choose(queue: KeyQueue, task: Task): void {
    // A late put may not be stored, which the client would have to know.
    const carried =
      task.rejection || task.isKept
        ? NO_STATES
        : (this.readBy[this.handlerOf(task)] as readonly ClaimedState[]);
    if (carried === queue.carried) return;
    const address = { key: task.keyBytes, namespace: EMPTY_SLICE };
    const cellKeys = new Array<HashedKey>(carried.length);
    for (let index = 0; index < cellKeys.length; index++)
      cellKeys[index] = cellKey((carried[index] as ClaimedState).state.id, address);
    queue.carried = carried;
    queue.cellKeys = cellKeys;
  }

  /**
   * Gives the client the chosen entries. Returns how many of the queue's tasks can run on them as one chain, which
   * ends before an event falls due or an entry could expire.
   */
  send(transaction: Transaction, queue: KeyQueue, task: Task, client: Client): number {
    const { session } = transaction;
    let untilMs = Infinity;
    let sizeBytes = 0;
    session.eventClockMs = task.moment.clockMs;
    for (let index = 0; index < queue.carried.length; index++) {
      const { state } = queue.carried[index] as ClaimedState;
      const key = queue.cellKeys[index] as HashedKey;
      transaction.remember(key);
      const stored = new Cell(session, state, key).load(POINT);
      sizeBytes += stored?.payload.length ?? 0;
      if (sizeBytes > CARRIED_BYTES) {
        queue.carried = queue.carried.slice(0, index);
        break;
      }
      const liveness = stored && livenessOf(session, state, stored, task.timeMs);
      if (stored && liveness === 'live') {
        const timeMs = timeOfOperation(session, state, task.timeMs);
        client.carry({ type: 'entry', entry: present(state, POINT, stored, stored.payload, timeMs) });
      } else client.carry(DONE);
      if (!stored || liveness === 'expired' || state.timeDomain === 'processing') continue;
      // An earlier record sees a hidden entry, and a record of any other time sees another decayed sum.
      const isMomentary = liveness === 'hidden' || state.kind.type === 'decay';
      untilMs = isMomentary ? -Infinity : Math.min(untilMs, deadlineOf(state, stored));
    }
    return task.input && task.next && !task.rejection && !task.isKept
      ? this.chainLength(queue, task, untilMs)
      : 1;
  }

  private chainLength(queue: KeyQueue, first: Task, carriedUntilMs: number): number {
    let untilMs = carriedUntilMs;
    let closingMs = Infinity;
    let sizeBytes = first.payload?.length ?? 0;
    let length = 1;
    for (let task = first; task.next?.input && length < MAX_CHAIN_CALLS; task = task.next, length++) {
      untilMs = Math.min(untilMs, (task.timeMs ?? Infinity) + this.shortestTtlMs);
      if ((task.next.timeMs ?? task.next.atMs) >= untilMs || !queue.isClearUpTo(task.next)) break;
      if (task.timeMs !== undefined)
        for (const window of this.windows)
          closingMs = Math.min(closingMs, firstEndAfter(window, task.timeMs) - 1);
      sizeBytes += task.next.payload?.length ?? 0;
      if (
        task.next.atMs >= closingMs ||
        task.next.isKept ||
        task.next.rejection ||
        sizeBytes > MAX_CHAIN_BYTES
      )
        break;
    }
    return length;
  }

  private handlerOf({ input, event }: Task): number {
    return input ? input.index : this.readBy.length - (event?.timer ? 3 : event?.expiry ? 2 : 1);
  }
}
