// Confluent's producer, with promises and this package's errors.
import { setTimeout as sleep } from 'node:timers/promises';
import Kafka, { type LibrdKafkaError, type MessageHeader } from '@confluentinc/kafka-javascript';
import { CALL_TIMEOUT_MS, called } from './called.js';
import { failedTo, ignore } from './errors.js';
import type { Outgoing } from './messages.js';
import type { KafkaSinkOptions, ProducerConfig } from './sink-options.js';

export const ID_HEADER = 'ebbstore-id';

const { ERR__QUEUE_FULL } = Kafka.CODES.ERRORS;
const QUEUE_FULL_PAUSE_MS = 5;
/** The library takes a buffer that has no memory behind it for null, which would make a tombstone. */
const EMPTY = Buffer.allocUnsafeSlow(1).subarray(0, 0);
const PARTITIONERS = { murmur2: 'murmur2_random', crc32: 'consistent_random' } as const;

/** What became of one message. The library hands it back with the delivery report. */
export interface Report {
  readonly message: Outgoing;
  /** Unset if the library did not take the message. */
  partition: number | undefined;
  error: LibrdKafkaError | undefined;
  readonly onDone: () => void;
}

export function deliveryTimeoutMs(kafka: ProducerConfig): number | undefined {
  const timeoutMs = kafka['message.timeout.ms'] ?? kafka['delivery.timeout.ms'];
  return timeoutMs === undefined ? undefined : Number(timeoutMs);
}

/** It connects once: after a second attempt the library would report each delivery twice. */
export class Producer {
  readonly native: Kafka.Producer;

  constructor(
    private readonly options: Omit<KafkaSinkOptions<unknown>, 'encode'>,
    overrules: ProducerConfig = {},
  ) {
    const { kafka, partitioner, onWarning = ignore } = options;
    // A second argument would replace all of the topic-level settings that are in the first.
    this.native = new Kafka.Producer({
      // No worker has more than one transaction's output in the queue.
      'queue.buffering.max.messages': 0,
      ...kafka,
      partitioner: partitioner ? PARTITIONERS[partitioner] : (kafka.partitioner ?? PARTITIONERS.murmur2),
      'enable.idempotence': true,
      acks: -1,
      'request.required.acks': -1,
      'delivery.report.only.error': false,
      dr_cb: true,
      ...overrules,
    });
    // Any earlier, this crashes the process.
    this.native.on('ready', () => this.native.setPollInBackground(true));
    this.native.on('event.error', (error) => onWarning(failedTo('talk to Kafka', error)));
    this.native.on('delivery-report', (error, { partition, opaque }) => {
      const report: Report = opaque;
      report.partition = partition;
      report.error = error ?? undefined;
      report.onDone();
    });
  }

  async connect(timeout = CALL_TIMEOUT_MS): Promise<void> {
    await called('reach Kafka', (done) => this.native.connect({ topic: this.options.topic, timeout }, done));
  }

  /** Resolves once each message has failed, or is with all replicas in sync. */
  async send(messages: readonly Outgoing[], signal: AbortSignal): Promise<Report[]> {
    let missing = messages.length;
    let wake = ignore;
    const onDone = (): void => {
      if (--missing === 0) wake();
    };
    const reports = messages.map(
      (message): Report => ({ message, partition: undefined, error: undefined, onDone }),
    );
    signal.throwIfAborted();
    for (const report of reports)
      while (!this.enqueue(report)) await sleep(QUEUE_FULL_PAUSE_MS, undefined, { signal });
    if (missing > 0) {
      await new Promise<void>((resolve) => {
        wake = () => resolve();
        signal.addEventListener('abort', wake);
      });
      signal.removeEventListener('abort', wake);
    }
    signal.throwIfAborted();
    return reports;
  }

  /** Drops what has not been delivered. */
  async close(): Promise<void> {
    if (this.native.isConnected())
      await called('close the producer', (done) => this.native.disconnect(0, done));
  }

  /** False if the queue has no room. */
  private enqueue(report: Report): boolean {
    const { id, destination, partition = null, key, value, timeMs } = report.message;
    // The library cannot write a header with no value.
    const headers = report.message.headers.map(
      (each): MessageHeader => ({ [each.name]: backed(each.value) ?? EMPTY }),
    );
    if (id !== undefined) headers.push({ [ID_HEADER]: id });
    try {
      this.native.produce(destination, partition, backed(value), backed(key), timeMs, report, headers);
    } catch (thrown) {
      if ((thrown as LibrdKafkaError).code === ERR__QUEUE_FULL) return false;
      report.error = thrown as LibrdKafkaError;
      report.onDone();
    }
    return true;
  }
}

function backed(bytes: Buffer | null): Buffer | null {
  return bytes?.length === 0 ? EMPTY : bytes;
}
