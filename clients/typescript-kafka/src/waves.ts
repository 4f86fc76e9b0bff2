// A broker refuses a whole batch for its size, and takes the batches behind it. To find the message at fault and keep the
// others in order, messages leave in waves, each of which waits for the one before it.
import Kafka, { type LibrdKafkaError } from '@confluentinc/kafka-javascript';
import { failedTo, type KafkaError } from './errors.js';
import { type Outgoing, sizeOf } from './messages.js';
import type { Producer, Report } from './producer.js';

const { ERR_MSG_SIZE_TOO_LARGE, ERR_RECORD_LIST_TOO_LARGE } = Kafka.CODES.ERRORS;
/** No topic is expected to refuse a message of this size. */
const SMALL_BYTES = 512;
/** So that messages that grow by a little each time do not all leave alone. */
const HEADROOM = 1.125;
/** About what Kafka adds to each message. */
const FRAME_BYTES = 24;

export interface WaveListener {
  /** The message is left out if this resolves. */
  onTooLarge(message: Outgoing, error: KafkaError): Promise<void>;
  /** A broker has refused a batch. Gives whether to go on by sending its messages again. */
  readonly resends: boolean;
}

/** What one sink has learnt of its topics' limits. */
export class Waves {
  /** By topic. A larger message leaves alone, so that nothing is beside or behind it if it is refused. */
  private readonly trustedBytes = new Map<string, number>();
  /** Shrinks when messages are refused together. */
  private waveBytes = Infinity;

  /** Gives false if it has stopped at a broker's refusal. */
  async send(
    producer: Producer,
    messages: readonly Outgoing[],
    listener: WaveListener,
    signal: AbortSignal,
  ): Promise<boolean> {
    for (let first = 0; first < messages.length; ) {
      const wave = this.waveAt(messages, first);
      first += wave.length;
      const reports = await producer.send(wave, signal);
      const failed = reports.filter(({ error }) => error);
      if (failed.length === 0) {
        if (wave.length === 1) this.trust(wave[0] as Outgoing);
        continue;
      }
      const refused = failed.filter(({ error }) => isTooLarge(error));
      const isByBroker = refused.some(({ partition }) => partition !== undefined);
      // In a transaction, one refusal fails all that follows it.
      const other = failed.find(({ error }) => !isTooLarge(error));
      if (other && (listener.resends || !isByBroker)) throw errorOf(other);
      for (const report of refused)
        if (wave.length === 1 || report.partition === undefined)
          await listener.onTooLarge(report.message, errorOf(report));
      if (!isByBroker) continue;
      if (wave.length > 1)
        this.waveBytes = wave.reduce((sum, each) => sum + sizeOf(each) + FRAME_BYTES, 0) / 2;
      if (!listener.resends) return false;
      if (wave.length > 1) await this.send(producer, fromRefusalOn(reports), listener, signal);
    }
    return true;
  }

  private waveAt(messages: readonly Outgoing[], first: number): Outgoing[] {
    let end = first;
    for (let totalBytes = 0; end < messages.length; end++) {
      const message = messages[end] as Outgoing;
      const sizeBytes = sizeOf(message);
      totalBytes += sizeBytes + FRAME_BYTES;
      if (totalBytes > this.waveBytes || sizeBytes > this.trustedIn(message.destination)) break;
    }
    return messages.slice(first, Math.max(end, first + 1));
  }

  private trustedIn(topic: string): number {
    return this.trustedBytes.get(topic) ?? SMALL_BYTES;
  }

  private trust(message: Outgoing): void {
    const topic = message.destination;
    this.trustedBytes.set(topic, Math.max(this.trustedIn(topic), HEADROOM * sizeOf(message)));
  }
}

function isTooLarge(error: LibrdKafkaError | undefined): boolean {
  return error?.code === ERR_MSG_SIZE_TOO_LARGE || error?.code === ERR_RECORD_LIST_TOO_LARGE;
}

/** What was delivered behind a refused batch is sent again too, so that each key ends with its last message. */
function fromRefusalOn(reports: readonly Report[]): Outgoing[] {
  const broken = new Set<string>();
  return reports.flatMap(({ message, partition, error }) => {
    const place = `${message.destination} ${partition}`;
    if (error && partition !== undefined) broken.add(place);
    return broken.has(place) ? [message] : [];
  });
}

function errorOf({ message, error }: Report): KafkaError {
  const subject = message.id === undefined ? 'a marker' : `output ${message.id} of ${sizeOf(message)} bytes`;
  return failedTo(`write ${subject} to topic "${message.destination}"`, error as LibrdKafkaError);
}
