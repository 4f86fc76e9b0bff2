// One reading of a partition. It hands on no record unless the log is still the one that its position belongs to.
import { setTimeout as sleep } from 'node:timers/promises';
import Kafka, {
  type Message,
  type MessageHeader,
  type WatermarkOffsets,
} from '@confluentinc/kafka-javascript';
import type { SourceBatch, SourceLog, SourceRecord, SourceStart } from '@ebbstore/client';
import type { Consumer } from './consumer.js';
import type { Directory } from './directory.js';
import { hasCode, isPassing, KafkaError, patiently, type Warn } from './errors.js';

const { ERR__AUTO_OFFSET_RESET } = Kafka.CODES.ERRORS;
const OFFSET_BEGINNING = -2;
const BATCH_RECORDS = 8192;
const LOOK_BACK_GROWTH = 16;
const SHORTEST_PAUSE_MS = 2;
const LONGEST_PAUSE_MS = 25;
/** The library drops an error that follows records in one poll, and stops. So a silence this long is looked into. */
const STARVED_MS = 2000;
const REMEDY = "Set the store's position, or drop the store.";
const CUT_SHORT = `its log was cut short before that offset, and has other records there now. ${REMEDY}`;

/** A tombstone's value is null. */
export interface KafkaRecord extends SourceRecord<Buffer | null> {
  readonly offset: number;
  readonly key: Buffer | null;
  readonly headers: readonly MessageHeader[] | undefined;
}

export interface ReadingContext {
  readonly consumer: Consumer;
  readonly directory: Directory;
  readonly topic: string;
  readonly partition: number;
  readonly warn: Warn;
}

export class Reading {
  private readonly name: string;
  private readonly signal: AbortSignal;
  /** The lowest offset that is wanted. */
  private next: number | undefined;
  /** With the epoch of the last record that was handed on. */
  private log: SourceLog;
  /** The end of the partition, once the current fetch has come to it. */
  private reached = -1;
  /** How far before `next` a fetch starts. */
  private lookBack = 1;
  /** The fetch has shown no record before `next` yet, and the log may have one further back. */
  private isUnchecked = false;

  constructor(
    private readonly context: ReadingContext,
    { position, log = { id: '' }, signal }: SourceStart,
  ) {
    this.name = `partition ${context.partition} of topic "${context.topic}"`;
    this.signal = signal;
    this.next = position === undefined ? undefined : Number(position);
    this.log = log;
  }

  /** Throws unless the partition can be read from the position. */
  async check(): Promise<WatermarkOffsets> {
    const { next, context } = this;
    await this.checkId();
    const bounds = await patiently(() => context.consumer.bounds(context), this.signal, context.warn).catch(
      (thrown: unknown) => this.checkId().then(() => Promise.reject(thrown)),
    );
    const { lowOffset, highOffset } = bounds;
    if (next === undefined || (lowOffset <= next && next <= highOffset)) return bounds;
    throw this.lost(
      next < lowOffset
        ? `Kafka has deleted offsets ${next} to ${lowOffset - 1}. To go on without them, set the store's position to ${lowOffset}.`
        : `it ends at ${highOffset}, so it was cut short or created anew. ${REMEDY}`,
    );
  }

  async *batches(bounds: WatermarkOffsets, end: number): AsyncGenerator<SourceBatch<Buffer | null>, void> {
    let next = this.next ?? bounds.lowOffset;
    this.context.consumer.native.on('partition.eof', ({ offset }) => {
      this.reached = offset;
    });
    if (next < end) this.fetch(bounds);
    if (next === bounds.highOffset && !this.isUnchecked) this.reached = next;

    let told: number | undefined;
    let heardAtMs = performance.now();
    let starvedMs = STARVED_MS;
    for (let pauseMs = SHORTEST_PAUSE_MS; next < end; this.signal.throwIfAborted()) {
      const messages = await this.poll();
      if (await this.refetchIfUnchecked(messages, next)) continue;
      const { reached } = this;
      const last = messages.at(-1);
      // The library goes on in a topic that was made anew, and says nothing.
      if (last || reached > next) await this.checkId();
      const records = this.recordsOf(messages, next, end);
      next = Math.max(next, reached, last ? last.offset + 1 : 0);
      if (last || reached >= 0) this.next = next;
      if (records.length > 0) yield records;
      if (next === reached && told !== next && next < end) {
        told = next;
        yield { position: next, log: this.logAt(next) };
      }
      if (last) [heardAtMs, starvedMs] = [performance.now(), STARVED_MS];
      else if (performance.now() - heardAtMs >= starvedMs) {
        const now = await this.check();
        if (now.highOffset === next) this.reached = next;
        else this.fetch(now);
        // A fetch that is only slow must get its time.
        [heardAtMs, starvedMs] = [performance.now(), 2 * starvedMs];
      }
      pauseMs = last ? SHORTEST_PAUSE_MS : Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
      if (!last) await sleep(pauseMs);
    }
    yield { position: end, log: this.logAt(end) };
  }

  /** The binding cannot pass an epoch for the broker to check, so this starts early, to read a record's epoch. */
  private fetch({ lowOffset }: WatermarkOffsets): void {
    const { consumer, topic, partition } = this.context;
    const offset =
      this.next === undefined ? OFFSET_BEGINNING : Math.max(this.next - this.lookBack, lowOffset);
    this.isUnchecked = this.log.epoch !== undefined && offset > lowOffset;
    this.reached = -1;
    consumer.native.assign([{ topic, partition, offset }]);
  }

  /**
   * Fetches from further back if no record came before the position, and returns whether it did. Transaction markers,
   * aborted records and compaction leave such gaps.
   */
  private async refetchIfUnchecked([first]: readonly Message[], next: number): Promise<boolean> {
    if (first && first.offset < next) this.isUnchecked = false;
    if (!this.isUnchecked || (!first && this.reached < 0)) return false;
    this.lookBack *= LOOK_BACK_GROWTH;
    this.fetch(await this.check());
    return true;
  }

  private async poll(): Promise<Message[]> {
    try {
      return await this.context.consumer.poll(BATCH_RECORDS, this.name);
    } catch (thrown) {
      if (isPassing(thrown)) this.context.warn(thrown);
      else {
        const bounds = await this.check();
        if (!hasCode(thrown, [ERR__AUTO_OFFSET_RESET])) throw thrown;
        // Unless Kafka has just deleted the records before the position, the library has found the log truncated.
        if (this.next !== undefined && this.next - this.lookBack >= bounds.lowOffset)
          throw this.lost(CUT_SHORT);
        this.fetch(bounds);
      }
      return [];
    }
  }

  private recordsOf(messages: readonly Message[], next: number, end: number): KafkaRecord[] {
    const records: KafkaRecord[] = [];
    for (const { offset, key, value, timestamp, headers, leaderEpoch } of messages) {
      const { id, epoch } = this.log;
      if (offset < next && leaderEpoch !== undefined && epoch !== undefined) {
        // A record further back may be from an earlier leader, but none before the position is from a later one.
        if (offset === next - 1 ? leaderEpoch !== epoch : leaderEpoch > epoch) throw this.lost(CUT_SHORT);
      }
      if (offset < next || offset >= end) continue;
      if (leaderEpoch !== epoch) this.log = { id, epoch: leaderEpoch };
      const timeMs = timestamp !== undefined && timestamp >= 0 ? timestamp : undefined;
      records.push({
        offset,
        key: (key as Buffer | undefined) ?? null,
        value,
        timeMs,
        headers,
        log: this.log,
      });
    }
    return records;
  }

  /** A position past a transaction's marker may lie in a later epoch than the last record, and must not look truncated. */
  private logAt(position: number): SourceLog {
    const { consumer, topic, partition } = this.context;
    const [fetched] = consumer.native.position([{ topic, partition }]);
    const epoch = fetched && fetched.offset >= position ? fetched.leaderEpoch : undefined;
    return { id: this.log.id, epoch: epoch ?? this.log.epoch };
  }

  private async checkId(): Promise<void> {
    const { directory, topic, warn } = this.context;
    const { id } = await patiently(() => directory.describe(topic), this.signal, warn);
    if (!id || id === this.log.id) return;
    if (this.log.id)
      throw this.lost(`the topic was created anew: its id was ${this.log.id}, and is ${id}. ${REMEDY}`);
    this.log = { ...this.log, id };
  }

  private lost(cause: string): KafkaError {
    return new KafkaError(
      'POSITION_LOST',
      `The store needs ${this.name} from offset ${this.next ?? 0}, but ${cause}`,
    );
  }
}
