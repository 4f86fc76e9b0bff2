// One call of a handler. It is the context that the handler gets, and the channel of its state handles.
import { closed, invalid } from '../errors.js';
import { bind } from '../state/bound-handle.js';
import type { States } from '../state/definitions.js';
import type { Channel, Scanner } from '../state/handle.js';
import { RecentPuts } from '../state/recent-puts.js';
import { type Erased, eraseKey } from '../store/erase.js';
import { type TimerOptions, timerStep } from '../store/operations.js';
import type { OwnStream } from '../transport/own-stream.js';
import { Action, checkTime, type Key, type Step, type Witness } from '../wire/step.js';
import type { Plan, Timer } from './job.js';
import { idOf, type Origin } from './origin.js';
import type { Outbox } from './outbox.js';
import type { Progress } from './progress.js';

/** What all the invocations of one claim share. */
export interface Shared {
  readonly plan: Plan;
  readonly stream: OwnStream;
  readonly outbox: Outbox;
  readonly progress: Progress;
  readonly recallable: ReadonlySet<string>;
  readonly StateView: new (invocation: Invocation) => object;
  onOperationFailed(error: unknown, origin: Origin): void;
  onErased(key: Key): void;
}

const UNDOES_PUTS: readonly number[] = [Action.remove, Action.clear, Action.eraseKey];
const INVOCATION = Symbol('invocation');

/** A class whose getters make each handle when it is asked for, so that a record pays only for those it uses. */
export function stateViewFor(states: States): Shared['StateView'] {
  class StateView {
    readonly [INVOCATION]: Invocation;

    constructor(invocation: Invocation) {
      this[INVOCATION] = invocation;
    }
  }
  for (const [name, definition] of Object.entries(states)) {
    Object.defineProperty(StateView.prototype, name, {
      get(this: StateView): unknown {
        const invocation = this[INVOCATION];
        if (definition.scope === 'keyed')
          return bind(definition.handle(invocation, name), invocation.givenKey());
        return bind(
          definition.handle(invocation.ownKey === undefined ? invocation : readOnly(invocation), name),
          '',
        );
      },
    });
  }
  return StateView;
}

/** Keys run concurrently, so their writes to shared state would land in an order that a replay does not repeat. */
function readOnly(invocation: Invocation): Channel {
  return {
    isAtomic: true,
    scan: invocation.scan,
    run(step) {
      if (step.isWrite)
        throw invalid('Only the handler of a broadcast input can write to state that is not keyed.');
      return invocation.run(step);
    },
  };
}

export class Invocation implements Channel, Witness {
  /** The one after it in its key's lane. */
  next: Invocation | undefined = undefined;
  /** Handed down the lane. A commit waits until no lane is left, so these never outlive their transaction. */
  puts: RecentPuts | undefined = undefined;
  readonly watermarkMs: number | undefined;
  private readonly order: number;
  private outputCount = 0;
  private isOver = false;
  private folds: Promise<unknown>[] | undefined = undefined;
  private passedTimers: Timer[] | undefined = undefined;

  constructor(
    private readonly shared: Shared,
    readonly origin: Origin,
    readonly ownKey: Key | undefined,
    public timeMs: number | undefined,
    /** Event time has passed this, as far as this key is concerned. */
    private readonly passedMs: number,
    readonly handler: (context: Invocation) => unknown,
  ) {
    const { watermarkMs } = shared.progress;
    this.watermarkMs = watermarkMs === -Infinity ? undefined : watermarkMs;
    this.order = shared.outbox.takeOrder();
  }

  get isAtomic(): boolean {
    return true;
  }

  get scan(): Scanner {
    return () => Promise.reject(invalid('A handler cannot scan.'));
  }

  get key(): string {
    const key = this.givenKey();
    return typeof key === 'string' ? key : Buffer.from(key).toString();
  }

  get keyBytes(): Uint8Array {
    return Buffer.from(this.givenKey());
  }

  get state(): object {
    return new this.shared.StateView(this);
  }

  // Getters, so that handlers can take these out of the context by destructuring.
  get emit(): (value: unknown) => void {
    return (value) => {
      this.checkOpen();
      this.shared.outbox.add(this.order, `${idOf(this.origin)}#${this.outputCount++}`, this.ownKey, value);
    };
  }

  get setTimer(): (timeMs: number, options?: TimerOptions) => void {
    return (timeMs, options = {}) => {
      if (!this.shared.plan.onTimer) throw invalid('The job sets a timer, so it needs onTimer.');
      const isProcessing = options.time === 'processing';
      if (isProcessing) this.shared.progress.hasProcessingTimers = true;
      if (isProcessing || checkTime("The timer's time", timeMs) > this.passedMs) {
        void this.run(timerStep(Action.setTimer, this.givenKey(), timeMs, options));
        return;
      }
      // In the store it would wait for the next poll. Here it fires straight after this handler.
      this.deleteTimer(timeMs, options);
      const [key, namespace] = [Buffer.from(this.givenKey()), Buffer.from(options.namespace ?? '')];
      this.passedTimers ??= [];
      this.passedTimers.push({ type: 'timer', time: 'event', timeMs, key, namespace });
    };
  }

  get deleteTimer(): (timeMs: number, options?: TimerOptions) => void {
    return (timeMs, options = {}) => {
      void this.run(timerStep(Action.deleteTimer, this.givenKey(), timeMs, options));
      if (options.time === 'processing') return;
      this.passedTimers = this.passedTimers?.filter(
        (timer) => timer.timeMs !== timeMs || !timer.namespace.equals(Buffer.from(options.namespace ?? '')),
      );
    };
  }

  get erase(): () => Promise<Erased> {
    return () => {
      this.passedTimers = undefined;
      this.shared.onErased(this.givenKey());
      return eraseKey(this, this.givenKey());
    };
  }

  recentPuts(state: string): RecentPuts | undefined {
    // Only a key that has a queue gains by them, so the others pay nothing.
    if (this.next) this.puts ??= new RecentPuts();
    return this.puts && !this.isOver && this.shared.recallable.has(state) ? this.puts : undefined;
  }

  givenKey(): Key {
    if (this.ownKey === undefined)
      throw invalid('This handler has no key, and so no keyed state and no timers.');
    return this.ownKey;
  }

  run<T>(step: Step<T>): Promise<T> {
    this.checkOpen();
    step.eventTimeMs = this.timeMs;
    step.witness = this;
    if (UNDOES_PUTS.includes(step.action)) this.puts?.forget(step.state);
    return this.shared.stream.run(step);
  }

  exclusive<T>(name: string, task: () => Promise<T>): Promise<T> {
    const fold = this.shared.stream.exclusive(name, task);
    this.folds ??= [];
    this.folds.push(fold);
    return fold;
  }

  onFailure(error: unknown): void {
    this.puts?.forget();
    this.shared.onOperationFailed(error, this.origin);
  }

  /** Call it once the handler has returned. Gives a promise only if something is left to do. */
  finish(): Promise<void> | undefined {
    if (this.folds || this.passedTimers) return this.finishSlowly();
    this.isOver = true;
    return undefined;
  }

  private async finishSlowly(): Promise<void> {
    // No earlier than the store's event clock can be, whichever page the event came in.
    const isRecord = !('event' in this.origin);
    const floorMs = isRecord ? this.passedMs : (this.timeMs ?? -Infinity);
    for (;;) {
      await Promise.all(this.folds?.splice(0) ?? []);
      const timer = this.passedTimers?.sort((a, b) => a.timeMs - b.timeMs).shift();
      if (!timer) break;
      this.timeMs = Math.max(timer.timeMs - 1, floorMs);
      await this.shared.plan.onTimer?.(timer, this);
    }
    this.isOver = true;
  }

  private checkOpen(): void {
    if (this.isOver)
      throw closed('A context was used after its handler returned. Await what the handler starts.');
  }
}
