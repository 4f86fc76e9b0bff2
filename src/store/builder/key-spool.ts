import { appendFile, open, rm } from 'node:fs/promises';
import { ByteReader, ByteWriter } from '../../base/bytes.js';
import { PRIVATE_FILE } from '../../base/durable-files.js';
import { MIB } from '../../base/limits.js';
import type { Bytes, Slice } from '../../base/slices/slice.js';
import { type Key, TABLE_PREFIX_BYTES, tablePrefixIn, tablePrefixOf } from '../../storage/key-value.js';
import { KeyList } from '../../storage/memtable/radix-sort.js';

const MEMORY_BYTES = 16 * MIB;
/** Sorting more at once would stall requests. A table prefix with more keys comes back in several runs. */
const RUN_BYTES = 4 * MIB;

interface Group {
  readonly tablePrefix: Key;
  /** Each after its length. */
  keys: ByteWriter;
  /** Where the file has the group's earlier keys. */
  readonly stretches: { offset: number; sizeBytes: number }[];
}

/** Takes keys in any order, and gives them back by table prefix. What does not fit in memory waits in a file. */
export class KeySpool {
  private readonly groups = new Map<number, Group>();
  private memoryBytes = 0;
  private fileBytes = 0;

  constructor(private readonly path: string) {}

  add(key: Slice): void {
    const number = tablePrefixIn(key);
    let group = this.groups.get(number);
    if (!group) {
      group = { tablePrefix: key.upTo(TABLE_PREFIX_BYTES).latin1(), keys: new ByteWriter(), stretches: [] };
      this.groups.set(number, group);
    }
    const bytesBefore = group.keys.length;
    this.memoryBytes += group.keys.varint(key.length).slice(key).length - bytesBefore;
  }

  /** Moves the keys to the file if they take too much memory. */
  async spill(): Promise<void> {
    if (this.memoryBytes < MEMORY_BYTES) return;
    const writer = new ByteWriter(this.memoryBytes);
    for (const group of this.groups.values()) {
      if (group.keys.length === 0) continue;
      group.stretches.push({ offset: this.fileBytes + writer.length, sizeBytes: group.keys.length });
      writer.slice(group.keys.written());
      group.keys = new ByteWriter();
    }
    this.memoryBytes = 0;
    this.fileBytes += writer.length;
    await appendFile(this.path, writer.finish(), { mode: PRIVATE_FILE });
  }

  /** Takes out the keys of the table prefixes below `end`, in runs that are short enough to sort. */
  async *takeBelow(end: Key): AsyncGenerator<KeyList, void> {
    const taken = [...this.groups.values()].filter(({ tablePrefix }) => tablePrefix < end);
    for (const { tablePrefix, keys, stretches } of taken.sort((a, b) =>
      a.tablePrefix < b.tablePrefix ? -1 : 1,
    )) {
      this.groups.delete(tablePrefixOf(tablePrefix));
      const allBytes = stretches.reduce((sum, { sizeBytes }) => sum + sizeBytes, keys.length);
      let run = new KeyList(Math.min(allBytes, RUN_BYTES));
      // Oldest first, since keys that were added in order need no sorting.
      for (const stretch of [...stretches, undefined]) {
        if (run.sizeBytes >= RUN_BYTES) {
          yield run;
          run = new KeyList(RUN_BYTES);
        }
        addAll(run, stretch ? await this.read(stretch.offset, stretch.sizeBytes) : keys.written());
      }
      yield run;
    }
    if (this.groups.size > 0 || this.fileBytes === 0) return;
    this.fileBytes = 0;
    await rm(this.path);
  }

  private async read(offset: number, sizeBytes: number): Promise<Buffer> {
    const file = await open(this.path, 'r');
    try {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(sizeBytes), 0, sizeBytes, offset);
      if (bytesRead < sizeBytes) throw new Error('the key spool is cut short');
      return buffer;
    } finally {
      await file.close();
    }
  }
}

function addAll(list: KeyList, keys: Bytes): void {
  for (const reader = new ByteReader(keys); !reader.isAtEnd; ) list.add(reader.slice(reader.varint()));
}
