// A run keeps a group of changes in two blocks, which are compressed apart: their heads, and the tails of their values.
// Keys and timestamps compress well, and a user's bytes may not. Brotli is quick with either, but slow with a mix.
import { ByteWriter } from '../../base/bytes.js';
import { KIB } from '../../base/limits.js';
import type { Block } from '../../base/slices/block.js';
import { pastTheEnd, Slice } from '../../base/slices/slice.js';
import type { Change } from '../wal/wal-format.js';

/** This much of a value belongs to its head, which covers the flags and times of an entry. */
const HEAD_VALUE_BYTES = 17;
const GROUP_BYTES = 256 * KIB;
/** Stands for the length of a value that is removed. */
const REMOVAL = -1;

export interface Group {
  readonly heads: Buffer;
  readonly tails: Buffer;
}

/** Changes in key order. Each batch is valid until the next one is asked for. */
export type Changes = AsyncIterable<Iterable<Change>> | Iterable<Iterable<Change>>;

/** Is told of each change. `valueBytes` is negative for a removal. */
type Tally = (change: Change, valueBytes: number) => void;

/** A group stays valid while the next one is made, and no longer. Fresh memory would cost a page fault for each 4 KiB. */
export async function* groupsOf(changes: Changes, tally: Tally): AsyncGenerator<Group, void> {
  let [writer, spare] = [new GroupWriter(), new GroupWriter()];
  for await (const batch of changes) {
    for (const rest = batch[Symbol.iterator](); writer.fill(rest, tally); ) {
      yield writer.finish();
      [writer, spare] = [spare.clear(), writer];
    }
  }
  if (writer.sizeBytes > 0) yield writer.finish();
}

class GroupWriter {
  private readonly heads = new ByteWriter();
  private readonly tails = new ByteWriter();

  get sizeBytes(): number {
    return this.heads.length + this.tails.length;
  }

  /** Takes changes until the group is full. Returns false if they end first. */
  fill(changes: Iterator<Change>, tally: Tally): boolean {
    while (this.sizeBytes < GROUP_BYTES) {
      const next = changes.next();
      if (next.done) return false;
      tally(next.value, this.add(next.value));
    }
    return true;
  }

  finish(): Group {
    return { heads: this.heads.finish(), tails: this.tails.finish() };
  }

  clear(): this {
    this.heads.clear();
    this.tails.clear();
    return this;
  }

  /** Returns the length of the value. */
  private add(change: Change): number {
    const { heads, tails } = this;
    const { key, isNew } = change;
    heads.varint(2 * key.length + (isNew ? 1 : 0)).slice(key);
    if (change instanceof StoredChange) {
      heads.varint(change.valueBytes + 1).slice(change.head);
      tails.slice(change.tail);
      return change.valueBytes;
    }
    const { value } = change;
    if (!value) {
      heads.uint8(0);
      return REMOVAL;
    }
    const headBytes = Math.min(value.length, HEAD_VALUE_BYTES);
    heads.varint(value.length + 1).slice(value.upTo(headBytes));
    tails.slice(value.from(headBytes));
    return value.length;
  }
}

/**
 * Steps through a group, and makes no object for a change, since a merge skips many. Throws a RangeError if the group is
 * not whole changes.
 */
export class GroupReader {
  /** The block that holds the keys. */
  readonly block: Block;
  keyAt = 0;
  keyBytes = 0;
  isNew = false;
  private valueBytes = 0;
  private readonly tails: Slice;
  private readonly headsEnd: number;
  /** Where the change's head ends in `block`, and its tail in `tails`. */
  private headEnd: number;
  private tailEnd = 0;

  constructor({ heads, tails }: Group) {
    const { block, start, length } = Slice.of(heads);
    this.block = block;
    this.headEnd = start;
    this.headsEnd = start + length;
    this.tails = Slice.of(tails);
  }

  get isAtEnd(): boolean {
    return this.headEnd === this.headsEnd;
  }

  get changeBytes(): number {
    return this.keyBytes + Math.max(0, this.valueBytes);
  }

  next(): void {
    const keyField = this.varint();
    this.isNew = (keyField & 1) === 1;
    this.keyAt = this.headEnd;
    this.keyBytes = keyField >>> 1;
    this.headEnd += this.keyBytes;
    this.valueBytes = this.varint() - 1;
    this.headEnd += headBytesOf(this.valueBytes);
    this.tailEnd += tailBytesOf(this.valueBytes);
    if (this.headEnd > this.headsEnd || this.tailEnd > this.tails.length) throw pastTheEnd();
  }

  change(): StoredChange {
    const { block, tails, valueBytes } = this;
    const headBytes = headBytesOf(valueBytes);
    const tailBytes = tailBytesOf(valueBytes);
    return new StoredChange(
      new Slice(block, this.keyAt, this.keyBytes),
      new Slice(block, this.headEnd - headBytes, headBytes),
      new Slice(tails.block, tails.start + this.tailEnd - tailBytes, tailBytes),
      valueBytes,
      this.isNew,
    );
  }

  /** No length needs more than four bytes. */
  private varint(): number {
    for (let value = 0, shift = 0; shift < 28 && this.headEnd < this.headsEnd; shift += 7) {
      const byte = this.block.bytes[this.headEnd++] as number;
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw pastTheEnd();
  }
}

/** A change as a group holds it. Its value is put together each time that it is asked for, which a merge never does. */
export class StoredChange implements Change {
  constructor(
    readonly key: Slice,
    readonly head: Slice,
    readonly tail: Slice,
    readonly valueBytes: number,
    public isNew: boolean,
  ) {}

  get isRemoval(): boolean {
    return this.valueBytes === REMOVAL;
  }

  get value(): Slice | null {
    const { head, tail } = this;
    if (tail.length === 0) return this.isRemoval ? null : head;
    const value = Slice.allocate(this.valueBytes);
    value.setBytes(0, head);
    value.setBytes(head.length, tail);
    return value;
  }
}

function headBytesOf(valueBytes: number): number {
  return Math.max(0, Math.min(valueBytes, HEAD_VALUE_BYTES));
}

function tailBytesOf(valueBytes: number): number {
  return Math.max(0, valueBytes - HEAD_VALUE_BYTES);
}
