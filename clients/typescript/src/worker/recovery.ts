// Which failures a replay can get past.
import { EbbError } from '../errors.js';
import { eventId, idOf, type Origin } from './origin.js';

const KEPT_VERDICTS = 10_000;
const MAX_HALVINGS = 16;
const COMMITS_PER_DOUBLING = 16;

/** Asks for the open transaction to be rolled back and done again. */
export class Replay extends Error {}

/** The server is away, and may be for any length of time. */
export function isOutage(thrown: unknown): boolean {
  return thrown instanceof EbbError && (thrown.code === 'UNAVAILABLE' || thrown.code === 'CANCELLED');
}

const PASSING = ['INTERNAL', 'DEADLINE_EXCEEDED', 'TRANSACTION_TIMEOUT', 'LIMIT_REACHED', 'DISK_FULL'];

/** No fault of the record that met it. */
export function isSetback(thrown: unknown): boolean {
  return isOutage(thrown) || (thrown instanceof EbbError && PASSING.includes(thrown.reason));
}

/**
 * Handlers that met TOO_LARGE. That may be the whole transaction's doing, so each gets a transaction to itself
 * first. A record that fails there too is oversized, whatever the batch size was.
 */
export class Suspects {
  private readonly verdicts = new Map<string, 'alone' | Error>();

  /** How often concurrency is halved, since the handlers in flight wrote more than a transaction holds. */
  private halvings = 0;

  narrow(): void {
    this.halvings = Math.min(Math.ceil(this.halvings) + 1, MAX_HALVINGS);
  }

  widen(): void {
    this.halvings = Math.max(0, this.halvings - 1 / COMMITS_PER_DOUBLING);
  }

  allowed(concurrency: number): number {
    return Math.max(1, concurrency >>> Math.ceil(this.halvings));
  }

  get any(): boolean {
    return this.verdicts.size > 0;
  }

  /** Says whether a replay can help. */
  accuse(origin: Origin, error: Error): boolean {
    const id = 'event' in origin ? eventId(origin.event) : idOf(origin);
    const isFirst = !this.verdicts.has(id);
    if (!isFirst && 'event' in origin) return false;
    this.verdicts.set(id, isFirst ? 'alone' : error);
    // Replays reach back one transaction, so the oldest verdicts are of no more use.
    if (this.verdicts.size > KEPT_VERDICTS) this.verdicts.delete(this.verdicts.keys().next().value as string);
    return true;
  }

  verdictOn(id: string): 'alone' | Error | undefined {
    return this.verdicts.get(id);
  }

  /** The items before the first suspect or, if there are none, that suspect alone. */
  cut<T>(items: T[], idOfItem: (item: T) => string): { items: T[]; isAlone: boolean } {
    const index = this.any ? items.findIndex((item) => this.verdicts.has(idOfItem(item))) : -1;
    return { items: index < 0 ? items : items.slice(0, Math.max(1, index)), isAlone: index === 0 };
  }
}
