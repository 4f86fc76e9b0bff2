// What a worker does, apart from where it runs.
import { type Duration, toMilliseconds } from '../duration.js';
import { invalid } from '../errors.js';
import type { Bound } from '../state/bound-handle.js';
import { type Codec, FieldCodec } from '../state/codecs.js';
import type { HandleOf, States } from '../state/definitions.js';
import { isWindowed } from '../state/windows.js';
import type { Erased } from '../store/erase.js';
import type { ExpiryEvent, TimerEvent, WindowEvent } from '../store/events.js';
import type { TimerOptions } from '../store/operations.js';
import type { Key } from '../wire/step.js';
import type { SourceRecord } from './source.js';

type Writes = 'put' | 'clear' | 'remove' | 'append' | 'appendAll' | 'replace' | 'touch' | 'touchAll';
/** A promise is awaited. */
type Handled = unknown;

/** What `decode` returns for a record that the job passes over on purpose. */
export const SKIP: unique symbol = Symbol('skip');

export interface Emitter<O> {
  /** Queues a copy of the output, which goes to the sink just before the commit. */
  emit(value: O): void;
  /** Like `emit`, for the sink of that name in the worker's `sideSinks`. */
  emitTo(side: string, value: unknown): void;
}

/** Good until the handler that got it returns. */
export interface Context<S extends States, O> extends Emitter<O> {
  /** The current key, read as UTF-8. */
  readonly key: string;
  readonly keyBytes: Uint8Array;
  /** The event time that state is read and written as of. */
  readonly timeMs: number | undefined;
  readonly watermarkMs: number | undefined;
  /** The current key's state. State that is not keyed can only be read here. */
  readonly state: {
    readonly [N in keyof S]: Omit<Bound<HandleOf<S[N]>>, S[N]['scope'] extends 'keyed' ? never : Writes>;
  };
  setTimer(timeMs: number, options?: TimerOptions): void;
  deleteTimer(timeMs: number, options?: TimerOptions): void;
  /** Removes all the key's state, timers and queued expiries. Await it before you use the key's state again. */
  erase(): Promise<Erased>;
}

export interface BroadcastContext<S extends States, O> extends Emitter<O> {
  readonly state: {
    readonly [N in keyof S as S[N]['scope'] extends 'keyed' ? never : N]: Bound<HandleOf<S[N]>>;
  };
}

interface InputBase<Raw, T> {
  /** If this, `key` or `time` throws, the record is rejected as unreadable. */
  decode(record: SourceRecord<Raw>): T | typeof SKIP;
  /** The record's event time, in milliseconds since the epoch. */
  time?(value: T): number;
  /** After this long without a record, the input holds back neither the watermark nor the other inputs. */
  readonly idleAfter?: Duration;
}

export interface KeyedInput<S extends States, O, Raw, T> extends InputBase<Raw, T> {
  /** An integer stands for its decimal digits. */
  key(value: T): Key | number | bigint;
  /** How far a record's time may be behind the input's highest so far without being late. Default: 0. */
  readonly disorder?: Duration;
  /** Records wait in the store, in this encoding, until the watermark reaches them. They are handled in time order. */
  readonly ordered?: Codec<NoInfer<T>> | Codec<unknown>;
  onRecord(value: T, context: Context<S, O>): Handled;
  /** Gets the late records that would otherwise be rejected. */
  onLate?(value: T, context: Context<S, O>): Handled;
}

export interface BroadcastInput<S extends States, O, Raw, T> extends InputBase<Raw, T> {
  /** Runs while no other handler does. */
  onRecord(value: T, context: BroadcastContext<S, O>): Handled;
}

export interface Rejection {
  readonly reason: 'late' | 'unreadable' | 'oversized' | 'unstorable' | 'future';
  readonly message: string;
  readonly input: string;
  readonly record: SourceRecord;
}

export type Timer = Omit<TimerEvent, 'token'>;

/** An input as the runtime sees it. */
export interface Input {
  readonly name: string;
  readonly isBroadcast: boolean;
  readonly disorderMs: number;
  /** 0 for an input that never turns idle. */
  readonly idleAfterMs: number;
  /** Set if its records wait for their turn. */
  readonly ordered: FieldCodec<unknown> | undefined;
  readonly functions: InputBase<unknown, unknown> & {
    key?(value: unknown): Key | number | bigint;
    onRecord(value: unknown, context: unknown): Handled;
    onLate?(value: unknown, context: unknown): Handled;
  };
}

/** A job without its types. */
export interface Plan {
  readonly states: States;
  readonly inputs: readonly Input[];
  readonly watermarkStepMs: number;
  onTimer?(timer: Timer, context: unknown): Handled;
  onExpiry?(expiry: unknown, context: unknown): Handled;
  onWindow?(window: unknown, context: unknown): Handled;
  onRejected?(rejection: Rejection, context: unknown): Handled;
}

export interface JobOptions {
  /** Watermarks move in steps of this much event time, and events fire at those steps. Default: 1 s. */
  readonly watermarkStep?: Duration;
}

export function defineJob<S extends States>(states: S, options: JobOptions = {}): Job<S, never, unknown> {
  const watermarkStepMs = toMilliseconds(options.watermarkStep ?? '1s', 'watermarkStep', 1);
  return new Job({ states, inputs: [], watermarkStepMs });
}

/** `Raws` maps each input's name to the type of its source's values. Each method gives a new job. */
export class Job<S extends States, O, Raws> {
  constructor(
    /** For this package's own use. */
    readonly plan: Plan,
  ) {}

  /** Names the type of the outputs. */
  emits<T>(): Job<S, T, Raws> {
    return new Job(this.plan);
  }

  /** The name is also that of the input's position and watermark in the store. */
  input<N extends string, Raw, T>(
    name: N,
    input: KeyedInput<S, O, Raw, T>,
  ): Job<S, O, Raws & Record<N, Raw>> {
    return this.withInput(name, input, false);
  }

  /** An input that every store reads in full, such as a rule set, and keeps in state that is not keyed. */
  broadcast<N extends string, Raw, T>(
    name: N,
    input: BroadcastInput<S, O, Raw, T>,
  ): Job<S, O, Raws & Record<N, Raw>> {
    return this.withInput(name, input, true);
  }

  onTimer(onTimer: (timer: Timer, context: Context<S, O>) => Handled): Job<S, O, Raws> {
    return new Job({ ...this.plan, onTimer });
  }

  onExpiry(onExpiry: (expiry: ExpiryEvent<S>, context: Context<S, O>) => Handled): Job<S, O, Raws> {
    return new Job({ ...this.plan, onExpiry });
  }

  onWindow(onWindow: (window: WindowEvent<S>, context: Context<S, O>) => Handled): Job<S, O, Raws> {
    return new Job({ ...this.plan, onWindow });
  }

  /** Required: gets each record that no `onRecord` does. */
  onRejected(onRejected: (rejection: Rejection, context: Emitter<O>) => Handled): Job<S, O, Raws> {
    return new Job({ ...this.plan, onRejected });
  }

  private withInput<R>(
    name: string,
    functions: Input['functions'] & { readonly disorder?: Duration; readonly ordered?: Codec<unknown> },
    isBroadcast: boolean,
  ): Job<S, O, R> {
    if (this.plan.inputs.some((other) => other.name === name))
      throw invalid(`Two inputs are named "${name}".`);
    const { disorder = 0, idleAfter, ordered } = functions;
    const input = {
      name,
      isBroadcast,
      functions,
      ordered: ordered === undefined ? undefined : new FieldCodec(ordered),
      disorderMs: toMilliseconds(disorder, 'disorder'),
      idleAfterMs: idleAfter === undefined ? 0 : toMilliseconds(idleAfter, 'idleAfter', 1),
    };
    return new Job({ ...this.plan, inputs: [...this.plan.inputs, input] });
  }
}

export function checkPlan({ states, inputs, onExpiry, onWindow, onRejected }: Plan): void {
  if (inputs.length === 0) throw invalid('The job has no input.');
  if (!onRejected)
    throw invalid('The job needs onRejected, so that no late or unreadable record goes unseen.');
  const notifying = Object.keys(states).find((name) => states[name]?.descriptor.notifyOnExpiry);
  if (notifying && !onExpiry)
    throw invalid(`State "${notifying}" notifies on expiry, so the job needs onExpiry.`);
  const closing = Object.keys(states).find((name) => isWindowed(states[name]));
  if (closing && !onWindow) throw invalid(`State "${closing}" has windows, so the job needs onWindow.`);
}
