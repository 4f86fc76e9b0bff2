// A run keeps a group of changes in two blocks, which are compressed apart: their heads, and the tails of their values.
// Keys and timestamps compress well, and a user's bytes may not. Brotli is quick with either, but slow with a mix.
import { ByteReader, ByteWriter } from '../../base/bytes.js';
import { KIB } from '../../base/limits.js';
import { Slice } from '../../base/slices/slice.js';
import type { Change } from '../wal/wal-format.js';

/** This much of a value belongs to its head, which covers the flags and times of an entry. */
const HEAD_VALUE_BYTES = 17;
const GROUP_BYTES = 256 * KIB;

export interface Group {
  readonly heads: Buffer;
  readonly tails: Buffer;
}

/** Changes in key order. Each batch is valid until the next one is asked for. */
export type Changes = AsyncIterable<Iterable<Change>> | Iterable<Iterable<Change>>;

export async function* groupsOf(
  changes: Changes,
  onChange?: (change: Change) => void,
): AsyncGenerator<Group, void> {
  let writer = new GroupWriter();
  for await (const batch of changes) {
    for (const change of batch) {
      onChange?.(change);
      writer.add(change);
      if (writer.sizeBytes < GROUP_BYTES) continue;
      const group = writer.finish();
      yield group;
      writer = new GroupWriter(group);
    }
  }
  if (writer.sizeBytes > 0) yield writer.finish();
}

class GroupWriter {
  private readonly heads: ByteWriter;
  private readonly tails: ByteWriter;

  /** The group before it tells how much room to expect. */
  constructor(previous?: Group) {
    const roomFor = (bytes?: Buffer): number => Math.min(GROUP_BYTES, bytes?.length ?? 0) + 4 * KIB;
    this.heads = new ByteWriter(roomFor(previous?.heads));
    this.tails = new ByteWriter(roomFor(previous?.tails));
  }

  get sizeBytes(): number {
    return this.heads.length + this.tails.length;
  }

  add({ key, value, isNew }: Change): void {
    const { heads, tails } = this;
    heads.varint(2 * key.length + (isNew ? 1 : 0)).slice(key);
    if (!value) heads.uint8(0);
    else if (value.length <= HEAD_VALUE_BYTES) heads.varint(value.length + 1).slice(value);
    else {
      heads.varint(value.length + 1).slice(value.upTo(HEAD_VALUE_BYTES));
      tails.slice(value.from(HEAD_VALUE_BYTES));
    }
  }

  finish(): Group {
    return { heads: this.heads.finish(), tails: this.tails.finish() };
  }
}

/** Throws a RangeError if the group is not whole changes. */
export class GroupReader {
  private readonly heads: ByteReader;
  private readonly tails: ByteReader;

  constructor({ heads, tails }: Group) {
    this.heads = new ByteReader(heads);
    this.tails = new ByteReader(tails);
  }

  get isAtEnd(): boolean {
    return this.heads.isAtEnd;
  }

  next(): StoredChange {
    const { heads, tails } = this;
    const keyField = heads.varint();
    const key = heads.slice(keyField >>> 1);
    const sizeBytes = heads.varint() - 1;
    const head = sizeBytes < 0 ? null : heads.slice(Math.min(sizeBytes, HEAD_VALUE_BYTES));
    const tail = sizeBytes > HEAD_VALUE_BYTES ? tails.slice(sizeBytes - HEAD_VALUE_BYTES) : undefined;
    return new StoredChange(key, head, tail, (keyField & 1) === 1);
  }
}

/** A change as a group holds it. Its value is put together only if it is asked for, and a merge skips many. */
export class StoredChange implements Change {
  constructor(
    readonly key: Slice,
    private start: Slice | null,
    private rest: Slice | undefined,
    public isNew: boolean,
  ) {}

  get value(): Slice | null {
    const { start, rest } = this;
    if (!start || !rest) return start;
    const value = Slice.allocate(start.length + rest.length);
    value.setBytes(0, start);
    value.setBytes(start.length, rest);
    this.start = value;
    this.rest = undefined;
    return value;
  }
}
