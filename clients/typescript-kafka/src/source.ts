// One partition as a worker's source. Each reading has a consumer to itself, which is in no group: so a slow store
// holds back no other, and every store can keep its own place in a broadcast topic.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsumerGlobalConfig, Message, MessageHeader } from '@confluentinc/kafka-javascript';
import Kafka from '@confluentinc/kafka-javascript';
import type { Source, SourceBatch, SourceRecord, SourceStart } from '@ebbstore/client';
import { Consumer } from './consumer.js';
import { ignore, isPassing, KafkaError, patiently, type Warn } from './errors.js';

const { ERR__AUTO_OFFSET_RESET } = Kafka.CODES.ERRORS;
const OFFSET_BEGINNING = -2;
const BATCH_RECORDS = 2048;
const SHORTEST_PAUSE_MS = 2;
const LONGEST_PAUSE_MS = 25;
/** The library drops an error that follows records in one poll, so a silence this long is looked into. */
const STARVED_MS = 2000;

const READER_DEFAULTS: ConsumerGlobalConfig = {
  // The library asks for one even of a consumer that joins no group.
  'group.id': 'ebbstore',
  'queued.max.messages.kbytes': 8192,
  'fetch.queue.backoff.ms': 10,
  // The end of a partition is reported only after a fetch that has waited this long.
  'fetch.wait.max.ms': 100,
};

/** A tombstone's value is null. */
export interface KafkaRecord extends SourceRecord<Buffer | null> {
  readonly offset: number;
  readonly key: Buffer | null;
  readonly headers: readonly MessageHeader[] | undefined;
}

export interface KafkaSourceOptions {
  /** librdkafka's settings, such as `bootstrap.servers`. */
  readonly kafka: ConsumerGlobalConfig;
  readonly topic: string;
  readonly partition: number;
  /** End before this offset. `true`: where the partition ends when it is first read. */
  readonly bounded?: boolean | number;
  /** Hears of the outages that are waited out. */
  readonly onWarning?: Warn;
}

export function kafkaSource(options: KafkaSourceOptions): Source<Buffer | null> {
  return new PartitionSource(options);
}

export class PartitionSource implements Source<Buffer | null> {
  private readonly name: string;
  private readonly warn: Warn;
  private end: number | undefined;
  private readonly readings = new Set<Promise<void>>();

  constructor(private readonly options: KafkaSourceOptions) {
    const { topic, partition, bounded = false, onWarning = ignore } = options;
    this.name = `partition ${partition} of topic "${topic}"`;
    this.warn = onWarning;
    if (bounded !== true) this.end = bounded === false ? Infinity : bounded;
  }

  async *read({ position, signal }: SourceStart): AsyncGenerator<SourceBatch<Buffer | null>, void> {
    const { 'group.instance.id': _member, ...shared } = this.options.kafka;
    const config = { ...READER_DEFAULTS, ...shared, 'enable.partition.eof': true };
    const consumer = new Consumer(config, this.warn);
    let onClosed = ignore;
    const reading = new Promise<void>((resolve) => {
      onClosed = resolve;
    });
    this.readings.add(reading);
    try {
      await patiently(() => consumer.connect(this.options.topic), signal, this.warn);
      yield* this.batches(consumer, position === undefined ? undefined : Number(position), signal);
    } catch (thrown) {
      if (!signal.aborted) throw thrown;
    } finally {
      // Nothing that follows has to wait for this.
      void consumer.close().then(() => {
        this.readings.delete(reading);
        onClosed();
      });
    }
  }

  /** Resolves once the consumers of all readings so far are gone. */
  async closed(): Promise<void> {
    await Promise.all(this.readings);
  }

  private async *batches(
    consumer: Consumer,
    position: number | undefined,
    signal: AbortSignal,
  ): AsyncGenerator<SourceBatch<Buffer | null>, void> {
    const { topic, partition } = this.options;
    const bounds = await this.boundsAround(consumer, position, signal);
    this.end ??= bounds.highOffset;
    const { end } = this;
    let next = position ?? bounds.lowOffset;
    /** All below it has been fetched. */
    let reached = next === bounds.highOffset ? next : -1;
    consumer.native.on('partition.eof', ({ offset }) => {
      reached = offset;
    });
    if (next < end) consumer.native.assign([{ topic, partition, offset: position ?? OFFSET_BEGINNING }]);

    let told: number | undefined;
    let heardAtMs = performance.now();
    for (let pauseMs = SHORTEST_PAUSE_MS; next < end; signal.throwIfAborted()) {
      const messages = await this.poll(consumer, next, signal);
      const last = messages.at(-1);
      if (last) yield messages.filter(({ offset }) => offset < end).map(recordOf);
      next = Math.max(next, reached, last ? last.offset + 1 : 0);
      if (next === reached && told !== next && next < end) {
        told = next;
        yield { position: next };
      }
      if (last || next === reached) heardAtMs = performance.now();
      else if (performance.now() - heardAtMs >= STARVED_MS) {
        if ((await this.boundsAround(consumer, next, signal)).highOffset === next) reached = next;
        heardAtMs = performance.now();
      }
      pauseMs = last ? SHORTEST_PAUSE_MS : Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
      if (!last) await sleep(pauseMs);
    }
    yield { position: end };
  }

  private async poll(consumer: Consumer, next: number, signal: AbortSignal): Promise<Message[]> {
    try {
      return await consumer.poll(BATCH_RECORDS, this.name);
    } catch (thrown) {
      if (thrown instanceof KafkaError && thrown.code === ERR__AUTO_OFFSET_RESET) {
        await this.boundsAround(consumer, next, signal);
      }
      if (!isPassing(thrown)) throw thrown;
      this.warn(thrown);
      return [];
    }
  }

  /** Throws unless the partition can be read from the position. */
  private async boundsAround(
    consumer: Consumer,
    position: number | undefined,
    signal: AbortSignal,
  ): Promise<{ lowOffset: number; highOffset: number }> {
    const bounds = await patiently(() => consumer.bounds(this.options), signal, this.warn);
    const { lowOffset, highOffset } = bounds;
    if (position === undefined || (lowOffset <= position && position <= highOffset)) return bounds;
    const cause =
      position < lowOffset
        ? `Kafka has deleted offsets ${position} to ${lowOffset - 1}. To go on without them, set the store's position to ${lowOffset}.`
        : `it ends at ${highOffset}, so it was cut short or created anew. Set the store's position, or drop the store.`;
    throw new KafkaError(
      'POSITION_LOST',
      `The store needs ${this.name} from offset ${position}, but ${cause}`,
    );
  }
}

function recordOf({ offset, key, value, timestamp, headers }: Message): KafkaRecord {
  const timeMs = timestamp !== undefined && timestamp >= 0 ? timestamp : undefined;
  return { offset, key: (key as Buffer | undefined) ?? null, value, timeMs, headers };
}
