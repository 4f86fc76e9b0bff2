// Finds the lowest key among several runs. Keys have long prefixes in common, so each cursor knows how much of its key
// it shares with the one that it last lost to. Most matches are decided by those numbers, and no byte is compared twice.
import { NO_BYTES } from '../../base/bytes.js';
import { commonBytes } from '../../base/slices/block.js';
import { type Group, GroupReader } from './run-blocks.js';

/** One run, as `readRun` yields it. */
export type Groups = AsyncIterator<Group, void>;

/** The `sharedBytes` of a cursor at the end of its run, which loses to all others. */
const ENDED = -1;

export class Cursor {
  reader = new GroupReader({ heads: NO_BYTES, tails: NO_BYTES });
  /** What its key has in common with the key that beat it last, or else with the last winner's. */
  sharedBytes = 0;

  /** A higher `index` is a newer run. */
  constructor(
    private readonly groups: Groups,
    readonly index: number,
  ) {}

  get hasEnded(): boolean {
    return this.sharedBytes === ENDED;
  }

  /** Of a winner: whether the winner before it had the same key. */
  get isRepeat(): boolean {
    return this.sharedBytes === this.reader.keyBytes;
  }

  /** Returns false, and stays, at the end of the group. */
  next(): boolean {
    if (this.reader.isAtEnd) return false;
    this.stepIn(this.reader);
    return true;
  }

  async nextGroup(): Promise<void> {
    const { done, value } = await this.groups.next();
    if (done) this.sharedBytes = ENDED;
    else if (value.heads.length === 0) await this.nextGroup();
    else this.stepIn(new GroupReader(value));
  }

  /** Both must have lost to the same key. Among changes of one key, the newest wins. */
  beats(other: Cursor): boolean {
    const from = this.sharedBytes;
    if (from !== other.sharedBytes || from === ENDED) return from > other.sharedBytes;
    const ours = this.reader;
    const theirs = other.reader;
    const shorter = Math.min(ours.keyBytes, theirs.keyBytes);
    const at =
      from + commonBytes(ours.block, ours.keyAt + from, theirs.block, theirs.keyAt + from, shorter - from);
    const order =
      at < shorter
        ? (ours.block.bytes[ours.keyAt + at] as number) - (theirs.block.bytes[theirs.keyAt + at] as number)
        : ours.keyBytes - theirs.keyBytes || other.index - this.index;
    (order < 0 ? other : this).sharedBytes = at;
    return order < 0;
  }

  private stepIn(reader: GroupReader): void {
    const { block, keyAt, keyBytes } = this.reader;
    this.reader = reader;
    reader.next();
    const at = commonBytes(block, keyAt, reader.block, reader.keyAt, Math.min(keyBytes, reader.keyBytes));
    const isHigher =
      at < reader.keyBytes &&
      (at === keyBytes ||
        (block.bytes[keyAt + at] as number) < (reader.block.bytes[reader.keyAt + at] as number));
    if (!isHigher) throw new RangeError('its keys are out of order');
    this.sharedBytes = at;
  }
}

/** A tree of losers. */
export class Tournament {
  winner: Cursor;
  /** The loser of each match. The root is at 1, and the cursors themselves count as the nodes after the last match. */
  private readonly losers: Cursor[];

  /** There must be a cursor, and each must be at its run's first change, or have ended. */
  constructor(cursors: readonly Cursor[]) {
    this.losers = [...cursors];
    const winnerAt = (node: number): Cursor => {
      if (node >= cursors.length) return cursors[node - cursors.length] as Cursor;
      const [left, right] = [winnerAt(2 * node), winnerAt(2 * node + 1)];
      const isLeft = left.beats(right);
      this.losers[node] = isLeft ? right : left;
      return isLeft ? left : right;
    };
    this.winner = winnerAt(1);
  }

  /** Call it after the winner has moved on. */
  replay(): void {
    const { losers } = this;
    let { winner } = this;
    for (let node = (losers.length + winner.index) >> 1; node > 0; node >>= 1) {
      const waiting = losers[node] as Cursor;
      if (!waiting.beats(winner)) continue;
      losers[node] = winner;
      winner = waiting;
    }
    this.winner = winner;
  }
}
