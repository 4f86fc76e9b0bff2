// A state's counts are stored in small binary records, since most commits change some of them: one record for the
// state's totals, and one for the entries of each shard.
import { ByteReader, ByteWriter } from '../../base/bytes.js';
import { HashedKey, type Key, type Reader, type Writer, withPrefix } from '../../storage/key-value.js';
import { SHARDS, Table, tablePrefix } from './keys.js';

export interface Counts {
  entries: number;
  sizeBytes: number;
  cleanedUp: number;
  queuedExpiries: number;
  readonly shardEntries: number[];
}

export function newCounts(): Counts {
  return {
    entries: 0,
    sizeBytes: 0,
    cleanedUp: 0,
    queuedExpiries: 0,
    shardEntries: new Array<number>(SHARDS).fill(0),
  };
}

export function loadCounts(reader: Reader, stateId: number): Counts {
  const counts = newCounts();
  const totalsKey = totalsKeyOf(stateId);
  for (const [key, record] of reader.range(withPrefix(totalsKey))) {
    const numbers = new ByteReader(record);
    if (key === totalsKey) {
      counts.sizeBytes = numbers.varint();
      counts.cleanedUp = numbers.varint();
      counts.queuedExpiries = numbers.varint();
    } else counts.shardEntries[key.charCodeAt(totalsKey.length)] = numbers.varint();
  }
  counts.entries = counts.shardEntries.reduce((sum, entries) => sum + entries);
  return counts;
}

/** Writes the records that differ. A count that has no record is 0. */
export function saveCounts(
  writer: Writer,
  stateId: number,
  before: Readonly<Counts>,
  after: Readonly<Counts>,
): void {
  const totalsKey = HashedKey.of(totalsKeyOf(stateId));
  const { sizeBytes, cleanedUp, queuedExpiries, shardEntries } = after;
  if (
    before.sizeBytes !== sizeBytes ||
    before.cleanedUp !== cleanedUp ||
    before.queuedExpiries !== queuedExpiries
  )
    save(writer, totalsKey, [sizeBytes, cleanedUp, queuedExpiries]);
  for (let shard = 0; shard < SHARDS; shard++) {
    const entries = shardEntries[shard] as number;
    if (entries !== before.shardEntries[shard]) save(writer, shardKeyOf(totalsKey, shard), [entries]);
  }
}

function save(writer: Writer, key: HashedKey, numbers: readonly number[]): void {
  const record = new ByteWriter(8 * numbers.length);
  for (const number of numbers) record.varint(number);
  if (numbers.some((number) => number !== 0)) writer.put(key, record.written());
  else writer.delete(key);
}

function shardKeyOf({ bytes }: HashedKey, shard: number): HashedKey {
  return new HashedKey(new ByteWriter(bytes.length + 1).slice(bytes).uint8(shard).written());
}

function totalsKeyOf(stateId: number): Key {
  return tablePrefix(Table.meta, stateId, 0);
}
