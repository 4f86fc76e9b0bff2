import { createHash } from 'node:crypto';
import { ByteWriter } from '../../base/bytes.js';
import type { EbbError } from '../../base/errors.js';
import { quote } from '../../base/errors.js';
import type { Slice } from '../../base/slices/slice.js';
import { OUTBOX_STATE } from '../../state/outbox.js';
import { type Partition, partitionOf } from '../../state/partitioners.js';
import type { EntryRecord, LogicalRecord } from '../../state/transfer/logical-records.js';
import { deadlineOf } from '../../state/ttl/ttl.js';
import type { Header } from '../source.js';
import { sourcesConflict } from './merge-headers.js';

export interface Split extends Partition {
  /** If set, the restore checks that the sources are this many partitions, in order, under the same partitioner. */
  readonly sourceCount: number | undefined;
}

/**
 * Decides which of the sources' records the new store gets. Split lists are distributed round-robin, so the restore of
 * every partition must see the same records in the same order.
 */
export class PartitionFilter {
  /** The first source whose outbox holds batches. */
  private withOutputs: string | undefined;
  private sourceIndex = -1;
  private source = '';
  /** How many elements of each split list have been distributed so far. */
  private readonly dealt = new Map<string, number>();
  /** For each broadcast state, the digest of its content in the first source that has it. */
  private readonly firstDigests = new Map<string, bigint>();
  private digests = new Map<string, bigint>();

  constructor(private readonly split: Split | undefined) {}

  startSource({ store, states }: Header): void {
    this.sourceIndex++;
    this.source = store;
    if (this.withOutputs !== undefined) throw this.outputsConflict();
    this.digests = new Map(states.flatMap(({ name, scope }) => (scope === 'broadcast' ? [[name, 0n]] : [])));
  }

  includes(record: LogicalRecord): boolean {
    if (record.type === 'timer') return this.includesKey(record.key);
    const { name, scope } = record.state;
    if (name === OUTBOX_STATE.name) return this.includesOutbox(record.mapKey.length > 0);
    switch (scope) {
      case 'keyed':
        return this.includesKey(record.key);
      case 'operator-union':
        return true;
      case 'operator-split': {
        const dealt = this.dealt.get(name) ?? 0;
        this.dealt.set(name, dealt + 1);
        return !this.split || dealt % this.split.count === this.split.index;
      }
      case 'broadcast':
        if (record.type === 'entry')
          this.digests.set(name, (this.digests.get(name) ?? 0n) ^ digestOf(record));
        return !this.firstDigests.has(name);
    }
  }

  endSource(): void {
    for (const [name, digest] of this.digests) {
      if ((this.firstDigests.get(name) ?? digest) !== digest) {
        throw sourcesConflict(
          `Broadcast state ${quote(name)} of source ${quote(this.source)} differs from an earlier source's. ` +
            'Let all workers read the broadcast input to its end first.',
        );
      }
      this.firstDigests.set(name, digest);
    }
  }

  /** Throws unless the number of sources matches `sourceCount`. Call it after the last source. */
  checkSourceCount(): void {
    const expected = this.split?.sourceCount;
    if (expected === undefined || expected === this.sourceIndex + 1) return;
    throw sourcesConflict(`source_count is ${expected}, but there are ${this.sourceIndex + 1} sources.`);
  }

  /**
   * A sink knows what has left an outbox by its store's name, so only a whole store can keep its batches. A new partition
   * gets no head, and so starts an outbox that the sink has never seen.
   */
  private includesOutbox(isBatch: boolean): boolean {
    if (isBatch) this.withOutputs ??= this.source;
    if (this.withOutputs === undefined || !(this.split || this.sourceIndex > 0))
      return !this.split && this.sourceIndex === 0;
    throw this.outputsConflict();
  }

  private outputsConflict(): EbbError {
    return sourcesConflict(
      `Source ${quote(this.withOutputs ?? '')} holds outputs that may not have been published. ` +
        'Start its worker and stop it cleanly, which empties its outbox.',
    );
  }

  private includesKey(bytes: Slice): boolean {
    if (!this.split) return true;
    const key = bytes.asBuffer();
    const { index, count, partitioner, sourceCount } = this.split;
    // librdkafka sends an empty key to a random partition, so such a key cannot be checked under crc32.
    if (sourceCount !== undefined && (key.length > 0 || partitioner === 'murmur2')) {
      const expected = partitionOf(key, partitioner, sourceCount);
      if (expected !== this.sourceIndex) {
        throw sourcesConflict(
          `Source ${quote(this.source)} holds a key that ${partitioner} sends to partition ${expected} of ` +
            `${sourceCount}, not to ${this.sourceIndex}. Name the producer's partitioner; state keys must be its keys.`,
        );
      }
    }
    return partitionOf(key, partitioner, count) === index;
  }
}

/**
 * Hashes a broadcast entry. An entry that can expire hashes to 0, since sources with different clocks may disagree on
 * whether it still exists.
 */
function digestOf(record: EntryRecord): bigint {
  if (deadlineOf(record.state, record) !== Infinity) return 0n;
  const content = new ByteWriter()
    .bytes(record.namespace)
    .bytes(record.mapKey)
    .bytes(record.payload)
    .finish();
  return createHash('sha256').update(content).digest().readBigUInt64BE();
}
