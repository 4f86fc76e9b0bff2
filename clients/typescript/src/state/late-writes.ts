// A late write is dropped, and only its result says so. This finds those whose result nobody has asked for.
import { EbbError } from '../errors.js';

/** So that a program which neither flushes nor closes still hears of them. */
const dueAtExit = new Set<LateWrites>();

function reportAtExit(): void {
  LateWrites.report([...dueAtExit]);
}

/** The late writes of one batch, one transaction, or one store between two flushes. */
export class LateWrites {
  /** How many, by state. */
  private readonly unseen = new Map<string, number>();

  /** `isAtomic`: they are reported after a commit, and forgotten at a rollback. */
  constructor(private readonly isAtomic: boolean) {}

  /** `write` calls `onLate` for each write that was late. Those count until someone asks the promise for its value. */
  watch<T>(state: string, write: (onLate: () => void) => Promise<T>): Promise<T> {
    let [lateCount, isSeen] = [0, false];
    const onLate = (): void => {
      lateCount++;
      if (!isSeen) this.count(state, 1);
    };
    return watched(write(onLate), () => {
      if (lateCount > 0 && !isSeen && this.unseen.has(state)) this.count(state, -lateCount);
      isSeen = true;
    });
  }

  /** Throws if there are any. Call it once all the writes have their answers. */
  static report(all: readonly LateWrites[]): void {
    const unseen = all.flatMap((each) => [...each.unseen]);
    if (unseen.length === 0) return;
    for (const each of all) {
      each.unseen.clear();
      dueAtExit.delete(each);
    }
    const count = unseen.reduce((sum, [, writes]) => sum + writes, 0);
    const states = [...new Set(unseen.map(([state]) => `"${state}"`))].join(', ');
    const rest = all[0]?.isAtomic
      ? 'Everything else was committed, so do not repeat it.'
      : 'No other write is affected.';
    throw new EbbError(
      'OUT_OF_RANGE',
      'LATE_WRITE',
      `${count === 1 ? '1 write' : `${count} writes`} to ${states} came too late in event time to be stored. ${rest} ` +
        'To accept a late write, await its result.',
      { metadata: { count: String(count) } },
    );
  }

  private count(state: string, change: number): void {
    const count = (this.unseen.get(state) ?? 0) + change;
    if (count > 0) this.unseen.set(state, count);
    else this.unseen.delete(state);
    if (this.isAtomic) return;
    if (this.unseen.size > 0) dueAtExit.add(this);
    else dueAtExit.delete(this);
    if (!process.listeners('beforeExit').includes(reportAtExit)) process.on('beforeExit', reportAtExit);
  }
}

/** `await` calls `then` on any promise whose class is not Promise itself. */
class WatchedPromise<T> extends Promise<T> {
  declare onSeen: () => void;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    const next = super.then(onValue, onError);
    // `catch` only passes the value on.
    if (!onValue) return watched(next, this.onSeen);
    this.onSeen();
    return next;
  }

  override finally(onSettled?: (() => void) | null): Promise<T> {
    return watched(super.then().finally(onSettled), this.onSeen);
  }
}

/** Changes the promise itself, since a wrapper would count as handling its rejection. */
function watched<T>(promise: Promise<T>, onSeen: () => void): Promise<T> {
  const result: WatchedPromise<T> = Object.setPrototypeOf(promise, WatchedPromise.prototype);
  result.onSeen = onSeen;
  return result;
}
