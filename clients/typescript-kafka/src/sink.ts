import Kafka, {
  type MessageHeader,
  type Producer,
  type ProducerGlobalConfig,
} from '@confluentinc/kafka-javascript';
import type { Output, Sink } from '@ebbstore/client';
import { called } from './consumer.js';
import { failedTo, ignore, type Warn } from './errors.js';

export const ID_HEADER = 'ebbstore-id';

const CONNECT_TIMEOUT_MS = 30_000;
/** The library takes a buffer that has no memory behind it for null, which would make a tombstone. */
const EMPTY = Buffer.allocUnsafeSlow(1).subarray(0, 0);
const PARTITIONERS = { murmur2: 'murmur2_random', crc32: 'consistent_random' } as const;

export interface KafkaMessage {
  /** Null makes a tombstone. */
  readonly value: Uint8Array | string | null;
  /** Default: the key that was being handled. */
  readonly key?: Uint8Array | string | null;
  /** Default: the sink's. */
  readonly topic?: string;
  /** Default: the present. */
  readonly timeMs?: number;
  readonly headers?: readonly MessageHeader[];
}

export interface KafkaSinkOptions<O> {
  /** librdkafka's settings, such as `bootstrap.servers`. */
  readonly kafka: ProducerGlobalConfig;
  readonly topic: string;
  /** Default: the value as JSON. */
  encode?(value: O): KafkaMessage;
  /** Default: `murmur2`, as in Kafka's Java client. */
  readonly partitioner?: keyof typeof PARTITIONERS;
  /** Hears of the outages that are waited out. */
  readonly onWarning?: Warn;
}

/** One `write`, which the library hands back with each delivery report. */
interface Delivery {
  missing: number;
  resolve(): void;
  reject(error: Error): void;
}

export function kafkaSink<O>(options: KafkaSinkOptions<O>): KafkaSink<O> {
  return new KafkaSink(options);
}

/** Any number of workers can share one. */
export class KafkaSink<O> implements Sink<O> {
  private readonly producer: Producer;
  private connected: Promise<unknown> | undefined;

  constructor(private readonly options: KafkaSinkOptions<O>) {
    const { kafka, partitioner = 'murmur2', onWarning = ignore } = options;
    this.producer = new Kafka.Producer(
      // No worker has more than one transaction's output in the queue.
      { 'queue.buffering.max.messages': 0, ...kafka, 'enable.idempotence': true, dr_cb: true },
      { partitioner: PARTITIONERS[partitioner] },
    );
    // Any earlier, this crashes the process.
    this.producer.on('ready', () => this.producer.setPollInBackground(true));
    this.producer.on('event.error', (error) => onWarning(failedTo('talk to Kafka', error)));
    this.producer.on('delivery-report', (error, { topic, opaque }) => {
      const delivery: Delivery = opaque;
      if (error) delivery.reject(failedTo(`write to topic "${topic}"`, error));
      else if (--delivery.missing === 0) delivery.resolve();
    });
  }

  /** Resolves once all replicas in sync have all the outputs. */
  async write(outputs: readonly Output<O>[]): Promise<void> {
    if (outputs.length === 0) return;
    await this.connect();
    await new Promise<void>((resolve, reject) => {
      const delivery = { missing: outputs.length, resolve, reject };
      for (const output of outputs) this.produce(output, delivery);
    });
  }

  /** Call it once the workers have stopped. */
  async close(): Promise<void> {
    await this.connected?.catch(ignore);
    this.connected = undefined;
    if (this.producer.isConnected())
      await called('close the producer', (done) => this.producer.disconnect(done));
  }

  private connect(): Promise<unknown> {
    const request = { topic: this.options.topic, timeout: CONNECT_TIMEOUT_MS };
    this.connected ??= called('reach Kafka', (done) => this.producer.connect(request, done)).catch(
      (thrown) => {
        this.connected = undefined;
        throw thrown;
      },
    );
    return this.connected;
  }

  private produce(output: Output<O>, delivery: Delivery): void {
    const message = this.options.encode?.(output.value) ?? { value: JSON.stringify(output.value ?? null) };
    const { topic = this.options.topic, key = output.key ?? null, value, timeMs, headers = [] } = message;
    const [keyBytes, valueBytes] = [bufferOf(key), bufferOf(value)];
    try {
      this.producer.produce(topic, null, valueBytes, keyBytes, timeMs, delivery, [
        ...headers,
        { [ID_HEADER]: output.id },
      ]);
    } catch (thrown) {
      throw failedTo(`write output ${output.id} to topic "${topic}"`, thrown as Kafka.LibrdKafkaError);
    }
  }
}

function bufferOf(bytes: Uint8Array | string | null): Buffer | null {
  if (bytes === null) return null;
  return bytes.length === 0 ? EMPTY : Buffer.from(bytes);
}
