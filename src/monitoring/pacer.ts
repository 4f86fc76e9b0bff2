import { nextLoopTurn } from '../base/concurrency/pacer.js';

const SLICE_MS = 4;

/** Cuts a long job into slices, between which requests are served. */
export class Pacer {
  private finishedMs = 0;
  private sliceStartMs = performance.now();

  /** For how long the job has kept the thread. */
  get busyMs(): number {
    return this.finishedMs + performance.now() - this.sliceStartMs;
  }

  /** Call it often. It gives way only once a slice is used up. */
  async giveWay(): Promise<void> {
    if (performance.now() - this.sliceStartMs < SLICE_MS) return;
    this.finishedMs = this.busyMs;
    await nextLoopTurn();
    this.sliceStartMs = performance.now();
  }
}
