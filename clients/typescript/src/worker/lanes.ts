import type { Invocation } from './invocation.js';

export interface LaneListener {
  onFinished(): void;
  /** Its lane stays busy for good, so that nothing can commit. */
  onThrown(thrown: unknown, invocation: Invocation): void;
}

/** Runs different keys' handlers concurrently, and each key's in order. */
export class Lanes {
  /** Running or waiting. */
  size = 0;
  private isHalted = false;
  /** The last invocation of each busy key. */
  private readonly lasts = new Map<string, Invocation>();

  constructor(private readonly listener: LaneListener) {}

  add(invocation: Invocation): void {
    const lane = laneOf(invocation);
    const last = this.lasts.get(lane);
    this.lasts.set(lane, invocation);
    this.size++;
    if (last) last.next = invocation;
    else this.run(lane, invocation);
  }

  /** Starts no more handlers. */
  halt(): void {
    this.isHalted = true;
  }

  /** Not an async loop, whose frame would be the largest thing that a record allocates. */
  private run(lane: string, invocation: Invocation): void {
    if (this.isHalted) return;
    const onThrown = (thrown: unknown): void => this.listener.onThrown(thrown, invocation);
    const onReturned = (): void => {
      const rest = invocation.finish();
      if (rest) rest.then(() => this.moveOn(lane, invocation), onThrown);
      else this.moveOn(lane, invocation);
    };
    try {
      Promise.resolve(invocation.handler(invocation)).then(onReturned, onThrown);
    } catch (thrown) {
      onThrown(thrown);
    }
  }

  private moveOn(lane: string, done: Invocation): void {
    const { next } = done;
    this.size--;
    this.listener.onFinished();
    if (!next) return void this.lasts.delete(lane);
    next.puts = done.puts;
    this.run(lane, next);
  }
}

/** One for each key, be it given as text or as bytes. No key that is text starts with half a surrogate pair. */
function laneOf(invocation: Invocation): string {
  if (invocation.ownKey === undefined) return '\ud800';
  const text = invocation.key;
  return text.includes('\ufffd') ? `\ud800${Buffer.from(invocation.ownKey).toString('hex')}` : text;
}
