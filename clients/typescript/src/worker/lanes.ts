import type { Invocation } from './invocation.js';

export interface LaneListener {
  onFinished(): void;
  onThrown(thrown: unknown, invocation: Invocation): void;
}

/** Runs different keys' handlers concurrently, and each key's in order. */
export class Lanes {
  /** Running or waiting. */
  size = 0;
  private isHalted = false;
  /** The last invocation of each busy key. Binary keys that read as the same text share a lane, which is harmless. */
  private readonly lasts = new Map<string, Invocation>();

  constructor(private readonly listener: LaneListener) {}

  add(invocation: Invocation): void {
    const lane = invocation.ownKey === undefined ? '' : invocation.key;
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

  private async run(lane: string, first: Invocation): Promise<void> {
    for (let current: Invocation | undefined = first; current && !this.isHalted; current = current.next) {
      try {
        await current.handler(current);
        const rest = current.finish();
        if (rest) await rest;
      } catch (thrown) {
        this.listener.onThrown(thrown, current);
      }
      this.size--;
      this.listener.onFinished();
    }
    this.lasts.delete(lane);
  }
}
