// One call of a handler. It is the context that the handler gets, and the channel of its state handles.
import { closed, hasReason, ignore, invalid, quietRejection } from '../errors.js';
import { bind } from '../state/bound-handle.js';
import type { States } from '../state/definitions.js';
import type { Channel, PutOptions, Scanner } from '../state/handle.js';
import { type Erased, eraseKey } from '../store/erase.js';
import { type TimerOptions, timerStep } from '../store/operations.js';
import { OPERATION_BYTES } from '../transport/operation-stream.js';
import { Reader } from '../wire/reader.js';
import { readOutcome } from '../wire/results.js';
import { Action, type Key, type ReadOptions, Step } from '../wire/step.js';
import type { Writer } from '../wire/writer.js';
import { type Chain, resultOf } from './chain.js';
import { copyOutput, type Emitted, type Outbox } from './outbox.js';

/** What all the invocations of one run share. */
export interface Shared {
  readonly outbox: Outbox;
  readonly StateView: new (invocation: Invocation) => object;
  takeWriter(): Writer;
  /** Reports the invocation's operations, and asks for their results. */
  ask(invocation: Invocation, isUrgent: boolean): void;
}

const STORED = Promise.resolve('stored');
const DONE = Promise.resolve(undefined);
/** The operations that give nothing, and either succeed or fail the call. */
const SILENT: readonly number[] = [Action.remove, Action.clear, Action.setTimer, Action.deleteTimer];
const STORING: readonly number[] = [Action.put, Action.add, Action.append, Action.replace];
const REPORT_BYTES = 256 << 10;
const INVOCATION = Symbol('invocation');

/** Whether a handler's return value has to be awaited. That of `() => state.count.add(1)` often need not. */
export function isPending(returned: unknown): boolean {
  if (returned === STORED || returned === DONE) return false;
  return typeof (returned as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** The contract's Fault. */
const Fault = { thrown: 1, unstorable: 2, oversized: 3 } as const;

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
        // The server fills in the key.
        return bind(definition.handle(this[INVOCATION], name), '');
      },
    });
  }
  return StateView;
}

export class Invocation implements Channel {
  /** The operations that have not been reported. */
  operations: Writer | undefined = undefined;
  operationCount = 0;
  /** By their places among those operations, the ones whose results are wanted. */
  steps: (Step | undefined)[] | undefined = undefined;
  emitted: Emitted[] | undefined = undefined;
  fault: { readonly kind: number; readonly cause: unknown } | undefined = undefined;
  /** Custom folds and erasures run one at a time, and the call lasts until the last has ended. */
  tasks: Promise<void> | undefined = undefined;
  isOver = false;
  readonly startedAtMs = performance.now();
  readonly watermarkMs: number | undefined;

  constructor(
    private readonly shared: Shared,
    readonly chain: Chain,
    private readonly ownKey: Key | undefined,
    readonly timeMs: number | undefined,
  ) {
    this.watermarkMs = chain.call.watermarkMs;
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
    return (value) => this.addOutput(undefined, value);
  }

  get emitTo(): (side: string, value: unknown) => void {
    return (side, value) => this.addOutput(side, value);
  }

  get setTimer(): (timeMs: number, options?: TimerOptions) => void {
    return (timeMs, options) => {
      void this.run(timerStep(Action.setTimer, '', timeMs, options));
      if (options?.time !== 'processing') this.chain.timerMs = Math.min(this.chain.timerMs, timeMs);
    };
  }

  get deleteTimer(): (timeMs: number, options?: TimerOptions) => void {
    return (timeMs, options) => void this.run(timerStep(Action.deleteTimer, '', timeMs, options));
  }

  get erase(): () => Promise<Erased> {
    return () => eraseKey(this, '');
  }

  recall(state: string, options: ReadOptions | undefined, isWhole: boolean): Reader | undefined {
    const carried = this.chain.find(state);
    if (carried?.content === undefined || this.isOver || !hasNoPlace(options)) return undefined;
    const { content, isEchoed } = carried;
    if (isWhole && (isEchoed || !(content instanceof Reader))) return undefined;
    if (isEchoed && !options?.peek) this.write(new Step(Action.get, undefined, ignore, state));
    return resultOf(content);
  }

  notePut(state: string, value: Uint8Array | string): void {
    // The copy is worth making only for a key that has more calls. A late record's put may not be stored.
    const { next, keeps } = this.chain.call;
    const carried = next && !keeps && this.chain.find(state);
    if (carried) carried.content = typeof value === 'string' ? value : Buffer.from(value);
  }

  run<T>(step: Step<T>): Promise<T> {
    this.checkOpen();
    const options: PutOptions | undefined = step.options;
    this.forget(step, options);
    this.write(step);
    if (this.fault) return quietRejection(this.fault.cause);
    let result = this.foregone(step, options) as Promise<T> | undefined;
    const isLarge = (this.operations?.length ?? 0) > REPORT_BYTES;
    if (result && !isLarge) return result;
    if (!this.steps) this.shared.ask(this, false);
    this.steps ??= [];
    if (!result) this.steps[this.operationCount - 1] = step as Step;
    result ??= step.start();
    if (isLarge) this.shared.ask(this, true);
    return result;
  }

  exclusive<T>(_name: string, task: () => Promise<T>): Promise<T> {
    const result = this.tasks?.then(task) ?? task();
    const done = result
      .then(ignore, (cause: unknown) => this.fail(cause))
      .then(() => {
        if (this.tasks === done) this.tasks = undefined;
      });
    this.tasks = done;
    return result;
  }

  /** The first fault counts. */
  fail(cause: unknown, kind: number = Fault.thrown): void {
    this.fault ??= { kind, cause };
  }

  /** The result of an operation that needs no answer. A write does if it has a condition, or can be late. */
  private foregone(step: Step<unknown>, options: PutOptions | undefined): Promise<unknown> | undefined {
    if (options?.ifAbsent || options?.ifNewer || options?.eventTimeMs !== undefined) return undefined;
    if (step.readResult === readOutcome) return this.chain.call.keeps ? undefined : STORED;
    return SILENT.includes(step.action) ? DONE : undefined;
  }

  private write(step: Step): void {
    if (this.fault) return;
    try {
      this.operations ??= this.shared.takeWriter();
      step.write(this.operations, OPERATION_BYTES);
      this.operationCount++;
    } catch (cause) {
      const isUnstorable = STORING.includes(step.action) && !hasReason(cause, 'INVALID_DURATION');
      const kind = isUnstorable ? Fault.unstorable : Fault.thrown;
      this.fail(cause, hasReason(cause, 'TOO_LARGE') ? Fault.oversized : kind);
    }
  }

  /** Drops what the operation may change from the carried entries. */
  private forget({ action, state, isWrite }: Step, options: PutOptions | undefined): void {
    const { chain } = this;
    const hasOwnTimes = options?.ttl !== undefined || options?.eventTimeMs !== undefined;
    chain.hasOwnTimes ||= hasOwnTimes;
    if (action === Action.eraseKey) chain.carried.length = 0;
    const carried = isWrite || hasOwnTimes ? chain.find(state) : undefined;
    if (carried && !options?.namespace?.length)
      carried.content = action === Action.clear && !hasOwnTimes ? null : undefined;
  }

  private addOutput(side: string | undefined, value: unknown): void {
    this.checkOpen();
    this.emitted ??= [];
    this.emitted.push({ sink: this.shared.outbox.sinkFor(side), key: this.ownKey, value: copyOutput(value) });
  }

  private givenKey(): Key {
    if (this.ownKey !== undefined) return this.ownKey;
    throw invalid('This handler has no key, and so no keyed state and no timers.');
  }

  private checkOpen(): void {
    if (this.isOver)
      throw closed('A context was used after its handler returned. Await what the handler starts.');
  }
}

/** Whether a read is of the call's own entry, as of the call's own time. */
function hasNoPlace(options: PutOptions | undefined): boolean {
  return (
    !options ||
    (options.namespace === undefined && options.eventTimeMs === undefined && options.ttl === undefined)
  );
}
