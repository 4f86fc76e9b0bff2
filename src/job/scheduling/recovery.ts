import { EbbError } from '../../base/errors.js';
import type { Store } from '../../store/store.js';
import { type Place, Rank, type Rejection, Task } from '../plan/task.js';
import { Throttle } from './throttle.js';

/** A replay reaches back one transaction, so the oldest verdicts are of no more use. */
const KEPT_VERDICTS = 10_000;

/** `alone`: nothing else shares its transaction. A rejection: the record's handler is not called again. */
export type Verdict = 'alone' | Rejection;

/** A stretch of event time in which handlers make so many events that it must be admitted in strides. */
export interface DenseStretch {
  /** Nothing later is admitted until all that was admitted has finished. */
  limitMs: number;
  readonly strideMs: number;
  readonly endMs: number;
}

const recoveries = new WeakMap<Store, Recovery>();

/** What a run that was rolled back has learnt, for the run that replays it. */
export class Recovery {
  readonly throttle = new Throttle();
  stretch: DenseStretch | undefined;
  private readonly verdicts = new Map<string, Verdict>();
  /** The verdicts that the open transaction has followed. */
  private followed: string[] = [];

  /** Only a worker that resumes inherits it, since a new one may have other code. */
  static of(store: Store, isResumed: boolean): Recovery {
    const recovery = (isResumed && recoveries.get(store)) || new Recovery();
    recoveries.set(store, recovery);
    recovery.followed = [];
    return recovery;
  }

  verdictOn(place: Place): Verdict | undefined {
    return this.verdicts.size > 0 ? this.verdicts.get(nameOf(place)) : undefined;
  }

  /** Notes that the open transaction follows the verdict on this place. */
  follow(place: Place): void {
    this.followed.push(nameOf(place));
  }

  committed(): void {
    for (const name of this.followed.splice(0)) this.verdicts.delete(name);
  }

  /** Keeps the verdict, and returns the error that makes the client replay. */
  replay(place: Place, verdict: Verdict, cause: string): EbbError {
    this.verdicts.set(nameOf(place), verdict);
    if (this.verdicts.size > KEPT_VERDICTS) this.verdicts.delete(this.verdicts.keys().next().value as string);
    return new EbbError('REPLAY', `${cause} The transaction was rolled back. Claim again with \`resume\`.`);
  }
}

/** Names a place in a way that a replay repeats. A serial does not, since it counts from the claim. */
function nameOf(place: Place): string {
  const origin = place instanceof Task ? (place.origin ?? place) : place;
  if (origin instanceof Task && origin.input && origin.rank === Rank.record)
    return `record ${origin.input.index} ${origin.offset}`;
  return origin.rank === Rank.record
    ? `processing ${origin.key}`
    : `${origin.rank} ${origin.atMs} ${origin.serial} ${origin.key}`;
}
