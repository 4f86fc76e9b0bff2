import { setTimeout as sleep } from 'node:timers/promises';
import type { Output, Sink } from '@ebbstore/client';
import { CALL_TIMEOUT_MS } from './called.js';
import { ignore, isPassing, RETRY_PAUSE_MS } from './errors.js';
import { ExactlyOnceSink } from './exactly-once.js';
import { giveUp, outgoingOf } from './messages.js';
import { deliveryTimeoutMs, Producer } from './producer.js';
import type { KafkaSinkOptions } from './sink-options.js';
import { type WaveListener, Waves } from './waves.js';

/** librdkafka's default for `message.timeout.ms`. */
const DELIVERY_TIMEOUT_MS = 300_000;

export function kafkaSink<O>(options: KafkaSinkOptions<O> & { exactlyOnce: true }): ExactlyOnceSink<O>;
export function kafkaSink<O>(options: KafkaSinkOptions<O> & { exactlyOnce?: false }): KafkaSink<O>;
export function kafkaSink<O>(options: KafkaSinkOptions<O>): KafkaSink<O> | ExactlyOnceSink<O>;
export function kafkaSink<O>(options: KafkaSinkOptions<O>): KafkaSink<O> | ExactlyOnceSink<O> {
  // The library checks the settings, which is better heard now than at the first output.
  new Producer(options);
  return options.exactlyOnce ? new ExactlyOnceSink(options) : new KafkaSink(options);
}

/** Writes each output at least once. Any number of workers can share one. */
export class KafkaSink<O> implements Sink<O> {
  private readonly waves = new Waves();
  private connected: Promise<Producer> | undefined;
  private closing = new AbortController();

  constructor(private readonly options: KafkaSinkOptions<O>) {}

  /** Resolves once all replicas in sync have all the outputs. */
  async write(outputs: readonly Output<O>[]): Promise<void> {
    if (outputs.length === 0) return;
    const { options } = this;
    // A signal of its own, since one with many listeners draws a warning.
    const signal = AbortSignal.any([this.closing.signal]);
    const messages = outputs.map((output) => outgoingOf(options, output));
    this.connected ??= this.connect(signal).catch((thrown: unknown) => {
      this.connected = undefined;
      throw thrown;
    });
    const listener: WaveListener = {
      resends: true,
      onTooLarge: (message, error) => giveUp(options, message, error),
    };
    await this.waves.send(await this.connected, messages, listener, signal);
  }

  /** Call it once the workers have stopped. */
  async close(): Promise<void> {
    this.closing.abort();
    const producer = await this.connected?.catch(ignore);
    this.connected = undefined;
    this.closing = new AbortController();
    await producer?.close();
  }

  /** Waits for a broker as long as the library would wait to deliver a message. */
  private async connect(signal: AbortSignal): Promise<Producer> {
    const endMs =
      performance.now() + ((deliveryTimeoutMs(this.options.kafka) ?? DELIVERY_TIMEOUT_MS) || Infinity);
    for (;;) {
      const producer = new Producer(this.options);
      try {
        await producer.connect(Math.ceil(Math.min(endMs - performance.now(), CALL_TIMEOUT_MS)));
        return producer;
      } catch (thrown) {
        if (!isPassing(thrown) || performance.now() + 2 * RETRY_PAUSE_MS >= endMs) throw thrown;
        this.options.onWarning?.(thrown);
      }
      await sleep(RETRY_PAUSE_MS, undefined, { signal });
    }
  }
}
