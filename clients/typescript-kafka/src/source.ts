// One partition as a worker's source. Each reading has a consumer to itself, which is in no group: so a slow store
// holds back no other, and every store can keep its own place in a broadcast topic.
import type { ConsumerGlobalConfig } from '@confluentinc/kafka-javascript';
import type { Source, SourceBatch, SourceStart } from '@ebbstore/client';
import { Consumer, outsideGroup } from './consumer.js';
import { Directory } from './directory.js';
import { ignore, patiently, type Warn } from './errors.js';
import { Reading } from './reading.js';

const READER_DEFAULTS: ConsumerGlobalConfig = {
  'queued.max.messages.kbytes': 8192,
  'fetch.queue.backoff.ms': 10,
  // The end of a partition is reported only after a fetch that has waited this long.
  'fetch.wait.max.ms': 100,
};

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
  private end: number | undefined;
  private readonly readings = new Set<Promise<void>>();

  /** Without a shared directory, each reading has its own. */
  constructor(
    private readonly options: KafkaSourceOptions,
    private readonly directory?: Directory,
  ) {
    const { bounded = false } = options;
    if (bounded !== true) this.end = bounded === false ? Infinity : bounded;
  }

  async *read(start: SourceStart): AsyncGenerator<SourceBatch<Buffer | null>, void> {
    const { kafka, topic, partition, onWarning: warn = ignore } = this.options;
    const { signal } = start;
    const consumer = new Consumer(
      { ...READER_DEFAULTS, ...outsideGroup(kafka), 'enable.partition.eof': true },
      warn,
    );
    const directory = this.directory ?? new Directory(kafka);
    let onClosed = ignore;
    const closed = new Promise<void>((resolve) => {
      onClosed = resolve;
    });
    this.readings.add(closed);
    try {
      await patiently(() => consumer.connect(topic), signal, warn);
      const reading = new Reading({ consumer, directory, topic, partition, warn }, start);
      const bounds = await reading.check();
      this.end ??= bounds.highOffset;
      yield* reading.batches(bounds, this.end);
    } catch (thrown) {
      if (!signal.aborted) throw thrown;
    } finally {
      // Nothing that follows has to wait for this.
      void Promise.all([consumer.close(), this.directory ?? directory.close()]).then(() => {
        this.readings.delete(closed);
        onClosed();
      });
    }
  }

  /** Resolves once the consumers of all readings so far are gone. */
  async closed(): Promise<void> {
    await Promise.all(this.readings);
  }
}
