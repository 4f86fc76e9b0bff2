// One claim's transactional producer.
import Kafka from '@confluentinc/kafka-javascript';
import { type OutboxMessage, type Publisher, SinkUnavailableError } from '@ebbstore/client';
import { Admin } from './admin.js';
import { called } from './called.js';
import { hasCode, ignore, isPassing, KafkaError } from './errors.js';
import { giveUp, type Outgoing } from './messages.js';
import { deliveryTimeoutMs, Producer } from './producer.js';
import type { Progress } from './progress.js';
import type { KafkaSinkOptions } from './sink-options.js';
import type { WaveListener, Waves } from './waves.js';

const { ERRORS } = Kafka.CODES;
/** The open transaction of a member that has died holds up readers for this long. */
const TRANSACTION_TIMEOUT_MS = 20_000;
/** A step holds one of Node's four pool threads while it waits, so it is resumed after each slice. */
const SLICE_MS = 500;
/** What follows from a transaction's failure, and hides its cause. */
const CONSEQUENCES = [
  ERRORS.ERR__PURGE_QUEUE,
  ERRORS.ERR__PURGE_INFLIGHT,
  ERRORS.ERR__STATE,
  ERRORS.ERR__FATAL,
];
/** What a new producer gets past. One that was fenced tries again too: the claim says whether the store is still its own. */
const SETBACKS = [
  ...CONSEQUENCES,
  ERRORS.ERR__FENCED,
  ERRORS.ERR__MSG_TIMED_OUT,
  ERRORS.ERR__INCONSISTENT,
  ERRORS.ERR__OUTDATED,
  ERRORS.ERR_PRODUCER_FENCED,
  ERRORS.ERR_INVALID_PRODUCER_EPOCH,
  ERRORS.ERR_INVALID_PRODUCER_ID_MAPPING,
  ERRORS.ERR_UNKNOWN_PRODUCER_ID,
  ERRORS.ERR_OUT_OF_ORDER_SEQUENCE_NUMBER,
  ERRORS.ERR_INVALID_TXN_STATE,
  ERRORS.ERR_CONCURRENT_TRANSACTIONS,
  ERRORS.ERR_TRANSACTION_COORDINATOR_FENCED,
  ERRORS.ERR_NOT_ENOUGH_REPLICAS,
  ERRORS.ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  ERRORS.ERR_KAFKA_STORAGE_ERROR,
];

/** What the publishers of one sink share. */
export interface SinkParts {
  readonly options: KafkaSinkOptions<unknown>;
  readonly progress: Progress;
  readonly waves: Waves;
}

export class KafkaPublisher implements Publisher {
  marker: string | undefined;
  /** Resolves once `close` is done. */
  readonly closed: Promise<void>;
  private onClosed = ignore;
  private readonly id: string;
  private readonly timeoutMs: number;
  private producer: Producer;
  private isInTransaction = false;

  constructor(
    private readonly sink: SinkParts,
    store: string,
    private readonly signal: AbortSignal,
  ) {
    const { kafka, transactionalIdPrefix = 'ebbstore' } = sink.options;
    this.id = `${transactionalIdPrefix}.${store}`;
    // The library lets no message wait for longer than its transaction.
    this.timeoutMs = Number(
      kafka['transaction.timeout.ms'] ?? Math.max(TRANSACTION_TIMEOUT_MS, deliveryTimeoutMs(kafka) ?? 0),
    );
    this.producer = this.newProducer();
    this.closed = new Promise((resolve) => {
      this.onClosed = resolve;
    });
  }

  async open(): Promise<void> {
    try {
      this.marker = await this.takeOver();
    } catch (thrown) {
      await this.close();
      throw classified(thrown);
    }
  }

  async publish(messages: readonly OutboxMessage[], marker: string): Promise<void> {
    const { options, progress, waves } = this.sink;
    const leftOut = new Set<Outgoing>();
    const listener: WaveListener = {
      resends: false,
      onTooLarge: (message, error) => giveUp(options, message, error).then(() => void leftOut.add(message)),
    };
    try {
      for (;;) {
        // The marker goes last, since every reader of its topic waits from then until the commit.
        const all = [...messages.filter((each) => !leftOut.has(each)), progress.messageOf(this.id, marker)];
        await this.begin();
        if (await waves.send(this.producer, all, listener, this.signal)) break;
        await this.replaceProducer();
      }
      await this.step('commitTransaction', 'commit a transaction');
      this.isInTransaction = false;
      this.marker = marker;
    } catch (thrown) {
      // The library answers a call in a failed transaction with the cause.
      throw classified(
        this.isInTransaction && hasCode(thrown, CONSEQUENCES)
          ? await this.begin().then(
              () => thrown,
              (cause) => cause,
            )
          : thrown,
      );
    }
  }

  close(): Promise<void> {
    return this.closeProducer().finally(this.onClosed);
  }

  private newProducer(): Producer {
    return new Producer(this.sink.options, {
      'transactional.id': this.id,
      'transaction.timeout.ms': this.timeoutMs,
    });
  }

  /** Fences earlier producers, which settles their transactions, and only then reads the marker. */
  private async takeOver(): Promise<string | undefined> {
    await this.producer.connect();
    await this.step('initTransactions', 'set up transactions');
    return this.sink.progress.markerOf(this.id, new Admin(this.producer.native), this.signal);
  }

  /** A refused batch leaves a gap in the producer's sequence numbers, which an abort does not mend. */
  private async replaceProducer(): Promise<void> {
    await this.closeProducer();
    this.producer = this.newProducer();
    if ((await this.takeOver()) !== this.marker)
      throw new SinkUnavailableError(`Another producer has published as "${this.id}".`);
  }

  private async closeProducer(): Promise<void> {
    const { native } = this.producer;
    // Readers then need not wait for the transaction's timeout.
    if (this.isInTransaction)
      await called('abort', (done) => native.abortTransaction(SLICE_MS, done)).catch(ignore);
    this.isInTransaction = false;
    await this.producer.close();
  }

  private async begin(): Promise<void> {
    await called(`write a transaction as "${this.id}"`, (done) =>
      this.producer.native.beginTransaction(done),
    );
    this.isInTransaction = true;
  }

  private async step(method: 'initTransactions' | 'commitTransaction', job: string): Promise<void> {
    for (const endMs = performance.now() + this.timeoutMs; ; ) {
      this.signal.throwIfAborted();
      try {
        return await called(`${job} as "${this.id}"`, (done) => this.producer.native[method](SLICE_MS, done));
      } catch (thrown) {
        if (!(thrown instanceof KafkaError && thrown.cause?.isRetriable)) throw thrown;
        if (performance.now() >= endMs) throw new SinkUnavailableError(thrown.message, { cause: thrown });
      }
    }
  }
}

function classified(thrown: unknown): unknown {
  const mayPass = thrown instanceof KafkaError && (hasCode(thrown, SETBACKS) || isPassing(thrown));
  return mayPass ? new SinkUnavailableError((thrown as KafkaError).message, { cause: thrown }) : thrown;
}
