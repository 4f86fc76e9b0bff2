import { appendFile, open, rm } from 'node:fs/promises';
import { ByteReader, ByteWriter } from '../../base/bytes.js';
import { PRIVATE_FILE } from '../../base/durable-files.js';
import { MIB } from '../../base/limits.js';
import { type Key, TABLE_PREFIX_BYTES, tablePrefixOf } from '../../storage/key-value.js';

const MEMORY_BYTES = 16 * MIB;
/** About what a key takes in memory besides its bytes. */
const KEY_OVERHEAD_BYTES = 32;
/** Sorting more at once would stall requests. A table prefix with more keys comes back in several runs. */
const RUN_BYTES = 8 * MIB;

interface Group {
  readonly tablePrefix: Key;
  keys: Key[];
  /** Where the file has the group's earlier keys. */
  readonly stretches: { offset: number; sizeBytes: number }[];
}

/** Takes keys in any order, and gives them back sorted. What does not fit in memory waits in a file. */
export class KeySpool {
  private readonly groups = new Map<number, Group>();
  private memoryBytes = 0;
  private fileBytes = 0;

  constructor(private readonly path: string) {}

  add(key: Key): void {
    const number = tablePrefixOf(key);
    const group = this.groups.get(number);
    if (group) group.keys.push(key);
    else
      this.groups.set(number, { tablePrefix: key.slice(0, TABLE_PREFIX_BYTES), keys: [key], stretches: [] });
    this.memoryBytes += key.length + KEY_OVERHEAD_BYTES;
  }

  /** Moves the keys to the file if they take too much memory. */
  async spill(): Promise<void> {
    if (this.memoryBytes < MEMORY_BYTES) return;
    const writer = new ByteWriter(this.memoryBytes);
    for (const group of this.groups.values()) {
      const start = writer.length;
      for (const key of group.keys) writer.latin1(key);
      if (writer.length > start)
        group.stretches.push({ offset: this.fileBytes + start, sizeBytes: writer.length - start });
      group.keys = [];
    }
    this.memoryBytes = 0;
    this.fileBytes += writer.length;
    await appendFile(this.path, writer.finish(), { mode: PRIVATE_FILE });
  }

  /** Takes out the keys of the table prefixes below `end`, in sorted runs. */
  async *takeBelow(end: Key): AsyncGenerator<Key[], void> {
    const taken = [...this.groups.values()].filter(({ tablePrefix }) => tablePrefix < end);
    for (const { tablePrefix, keys, stretches } of taken.sort((a, b) =>
      a.tablePrefix < b.tablePrefix ? -1 : 1,
    )) {
      this.groups.delete(tablePrefixOf(tablePrefix));
      let [run, runBytes] = [keys, 0];
      for (const { offset, sizeBytes } of stretches) {
        if (runBytes >= RUN_BYTES) {
          yield run.sort();
          [run, runBytes] = [[], 0];
        }
        for (const reader = new ByteReader(await this.read(offset, sizeBytes)); !reader.isAtEnd; )
          run.push(reader.latin1());
        runBytes += sizeBytes;
      }
      yield run.sort();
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
