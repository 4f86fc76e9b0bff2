import type { Invocation } from './invocation.js';

export interface LaneListener {
  onFinished(): void;
  onThrown(thrown: unknown, invocation: Invocation): Promise<void>;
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
    else void this.run(lane, invocation);
  }

  /** Starts no more handlers. */
  halt(): void {
    this.isHalted = true;
  }

  private async run(lane: string, current: Invocation | undefined): Promise<void> {
    for (; current && !this.isHalted; current = current.next) {
      try {
        await current.handler(current);
        const rest = current.finish();
        if (rest) await rest;
      } catch (thrown) {
        await this.listener.onThrown(thrown, current);
      }
      if (current.next) current.next.puts = current.puts;
      this.size--;
      this.listener.onFinished();
    }
    this.lasts.delete(lane);
  }
}

/** One for each key, be it given as text or as bytes. No key that is text starts with half a surrogate pair. */
function laneOf(invocation: Invocation): string {
  if (invocation.ownKey === undefined) return '\ud800';
  const text = invocation.key;
  return text.includes('\ufffd') ? `\ud800${Buffer.from(invocation.ownKey).toString('hex')}` : text;
}
