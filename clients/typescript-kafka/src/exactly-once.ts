import type { EncodedOutput, Output, Publisher, TransactionalSink } from '@ebbstore/client';
import { encodeOutput, giveUp } from './messages.js';
import { Progress } from './progress.js';
import { KafkaPublisher, type SinkParts } from './publisher.js';
import type { KafkaSinkOptions } from './sink-options.js';
import { Waves } from './waves.js';

/** Publishes each store's outbox in Kafka transactions. Any number of workers can share one. */
export class ExactlyOnceSink<O> implements TransactionalSink<O> {
  readonly onUndeliverable: TransactionalSink<O>['onUndeliverable'];
  private readonly parts: SinkParts;
  private readonly unclosed = new Set<Promise<void>>();

  constructor(private readonly options: KafkaSinkOptions<O>) {
    const { kafka, progressTopic = 'ebbstore-progress', onWarning } = options;
    this.parts = { options, progress: new Progress(progressTopic, kafka, onWarning), waves: new Waves() };
    this.onUndeliverable = options.onUndeliverable && ((message, error) => giveUp(options, message, error));
  }

  encode(output: Output<O>): EncodedOutput {
    return encodeOutput(this.options, output);
  }

  async open(store: string, signal: AbortSignal): Promise<Publisher> {
    const publisher = new KafkaPublisher(this.parts, store, signal);
    this.unclosed.add(publisher.closed);
    void publisher.closed.then(() => this.unclosed.delete(publisher.closed));
    await publisher.open();
    return publisher;
  }

  /** Call it once the workers have stopped. */
  async close(): Promise<void> {
    await Promise.all(this.unclosed);
    await this.parts.progress.close();
  }
}
