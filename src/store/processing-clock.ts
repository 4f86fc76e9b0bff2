import type { Clock } from '../base/clock.js';

/** The longest backward step of the wall clock that a store waits out, instead of following it. */
const PATIENCE_MS = 10 * 60_000;

/** A store's processing time. It goes back only through `follow`, and not even over a restart. */
export class ProcessingClock {
  /**
   * The open transaction's reading. Other readers share it, since that transaction may yet renew an entry
   * that a later reading would find expired.
   */
  private heldMs: number | undefined;

  constructor(
    private readonly wall: Clock,
    readonly isManual: boolean,
    /** The last reading. */
    public lastMs: number,
  ) {}

  read(): number {
    if (!this.isManual) this.lastMs = Math.max(this.lastMs, this.wall.nowMs());
    return this.lastMs;
  }

  get isHeld(): boolean {
    return this.heldMs !== undefined;
  }

  /** Reads the clock for a transaction, and keeps readers at that time until `release`. */
  hold(): number {
    this.heldMs = this.read();
    return this.heldMs;
  }

  release(): void {
    this.heldMs = undefined;
  }

  /** Returns the time for a reader outside the open transaction: the held time, or else a new reading. */
  readAsHeld(): number {
    return this.heldMs ?? this.read();
  }

  /** Whether the clock is so far ahead of the wall clock that waiting would freeze expiry for too long. */
  get isFarAhead(): boolean {
    return !this.isManual && this.lastMs - this.wall.nowMs() > PATIENCE_MS;
  }

  advanceTo(timeMs: number): void {
    this.lastMs = Math.max(this.lastMs, timeMs);
  }

  /** Goes back to the wall clock. Remove all that has expired first, or it comes back to life. */
  follow(): void {
    this.lastMs = this.wall.nowMs();
  }
}
