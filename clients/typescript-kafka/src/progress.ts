// The progress topic, which holds each store's last marker under its transactional id.
import { setTimeout as sleep } from 'node:timers/promises';
import Kafka, { type ConsumerGlobalConfig } from '@confluentinc/kafka-javascript';
import type { SourceLog } from '@ebbstore/client';
import type { Admin } from './admin.js';
import { hasCode, KafkaError, RETRY_PAUSE_MS, type Warn } from './errors.js';
import type { Outgoing } from './messages.js';
import type { ProducerConfig } from './sink-options.js';
import { PartitionSource } from './source.js';
import { Turns } from './turns.js';

const { ERRORS } = Kafka.CODES;
/** Brokers hear of a new topic one by one. */
const UNSETTLED = [
  ERRORS.ERR_UNKNOWN_TOPIC_OR_PART,
  ERRORS.ERR__UNKNOWN_TOPIC,
  ERRORS.ERR__UNKNOWN_PARTITION,
  ERRORS.ERR_LEADER_NOT_AVAILABLE,
  ERRORS.ERR_NOT_LEADER_FOR_PARTITION,
  ERRORS.ERR_TOPIC_ALREADY_EXISTS,
];
/** Kafka never compacts the segment that it is writing, and a new process reads all of that. */
const SEGMENT_BYTES = 16 << 20;
/** The library would warn of each producer's setting that a consumer is given. */
const ERRORS_ONLY = 3;

export class Progress {
  private readonly markers = new Map<string, string>();
  /** All below it is in `markers`. */
  private position: bigint | undefined;
  private log: SourceLog | undefined;
  private readonly turns = new Turns();
  private closed: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly topic: string,
    private readonly kafka: ProducerConfig,
    private readonly warn: Warn | undefined,
  ) {}

  messageOf(transactionalId: string, marker: string): Outgoing {
    const [key, value] = [Buffer.from(transactionalId), Buffer.from(marker)];
    return { destination: this.topic, partition: 0, key, value, headers: [] };
  }

  /**
   * Call it once the id's producer is initialised. Its last marker may lie behind another store's open transaction, where
   * a `read_committed` consumer is told that the topic ends. So this reads up to the high watermark.
   */
  async markerOf(transactionalId: string, admin: Admin, signal: AbortSignal): Promise<string | undefined> {
    const end = await this.findEnd(admin, signal);
    // The broker that a reader asks may not have heard of a topic that is this new.
    if (end === 0) return undefined;
    return this.turns.take(async () => {
      signal.throwIfAborted();
      await this.readTo(end, signal).catch((thrown: unknown) => {
        if (!(thrown instanceof KafkaError) || thrown.reason !== 'POSITION_LOST') throw thrown;
        this.markers.clear();
        this.position = this.log = undefined;
        return this.readTo(end, signal);
      });
      // A reading that is aborted ends as quietly as one that is complete.
      signal.throwIfAborted();
      return this.markers.get(transactionalId);
    });
  }

  /** Resolves once its consumers are gone. */
  async close(): Promise<void> {
    await this.turns.take(() => this.closed);
  }

  private async findEnd(admin: Admin, signal: AbortSignal): Promise<number> {
    const { topic } = this;
    for (; ; await sleep(RETRY_PAUSE_MS, undefined, { signal })) {
      try {
        if (await admin.describe(topic)) return await admin.highWatermark({ topic, partition: 0 });
        const config = { 'cleanup.policy': 'compact', 'segment.bytes': String(SEGMENT_BYTES) };
        await admin.create({ topic, num_partitions: 1, replication_factor: -1, config });
      } catch (thrown) {
        if (hasCode(thrown, UNSETTLED)) continue;
        if (thrown instanceof KafkaError)
          thrown.message +=
            '. Exactly-once output needs that topic, with one partition and cleanup.policy=compact.';
        throw thrown;
      }
    }
  }

  private async readTo(end: number, signal: AbortSignal): Promise<void> {
    const { topic, position, log, warn: onWarning } = this;
    const log_level = Math.min(this.kafka.log_level ?? ERRORS_ONLY, ERRORS_ONLY);
    const kafka = { ...this.kafka, log_level, 'isolation.level': 'read_committed' } as ConsumerGlobalConfig;
    const source = new PartitionSource({ kafka, topic, partition: 0, bounded: end, onWarning });
    try {
      for await (const batch of source.read({ position, log, signal })) {
        for (const { offset, key, value, log } of 'position' in batch ? [] : batch) {
          if (value === null) this.markers.delete(String(key));
          else this.markers.set(String(key), String(value));
          [this.position, this.log] = [BigInt(offset) + 1n, log];
        }
      }
    } finally {
      this.closed = Promise.all([this.closed, source.closed()]);
    }
  }
}
