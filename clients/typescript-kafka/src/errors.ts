import { setTimeout as sleep } from 'node:timers/promises';
import Kafka, { type LibrdKafkaError } from '@confluentinc/kafka-javascript';

const { ERRORS } = Kafka.CODES;
export const RETRY_PAUSE_MS = 250;

export type KafkaReason = 'POSITION_LOST' | 'PARTITIONS_CHANGED' | 'TOPIC_UNSUITABLE' | 'KAFKA_FAILED';

export class KafkaError extends Error {
  override readonly name = 'KafkaError';
  declare readonly cause: LibrdKafkaError | undefined;
  /** librdkafka's, if the error came from there. */
  readonly code: number | undefined;

  constructor(
    readonly reason: KafkaReason,
    message: string,
    cause?: LibrdKafkaError,
  ) {
    super(message, cause && { cause });
    this.code = cause?.code;
  }
}

export type Warn = (error: Error) => void;

export function failedTo(job: string, cause: LibrdKafkaError): KafkaError {
  return new KafkaError('KAFKA_FAILED', `Could not ${job}: ${cause.message}`, cause);
}

export function hasCode(thrown: unknown, codes: readonly number[]): boolean {
  return thrown instanceof KafkaError && thrown.code !== undefined && codes.includes(thrown.code);
}

const PASSING = [
  ERRORS.ERR__TRANSPORT,
  ERRORS.ERR__RESOLVE,
  ERRORS.ERR__DESTROY_BROKER,
  ERRORS.ERR__ALL_BROKERS_DOWN,
  ERRORS.ERR__TIMED_OUT,
  ERRORS.ERR__TIMED_OUT_QUEUE,
  ERRORS.ERR__WAIT_COORD,
  ERRORS.ERR__MAX_POLL_EXCEEDED,
  ERRORS.ERR_LEADER_NOT_AVAILABLE,
  ERRORS.ERR_NOT_LEADER_FOR_PARTITION,
  ERRORS.ERR_REQUEST_TIMED_OUT,
  ERRORS.ERR_BROKER_NOT_AVAILABLE,
  ERRORS.ERR_NETWORK_EXCEPTION,
  ERRORS.ERR_COORDINATOR_LOAD_IN_PROGRESS,
  ERRORS.ERR_COORDINATOR_NOT_AVAILABLE,
  ERRORS.ERR_NOT_COORDINATOR,
  ERRORS.ERR_OFFSET_NOT_AVAILABLE,
  ERRORS.ERR_UNSTABLE_OFFSET_COMMIT,
];

/** A broker is away, and may come back. */
export function isPassing(thrown: unknown): thrown is Error {
  return hasCode(thrown, PASSING);
}

const REBALANCING = [
  ERRORS.ERR_REBALANCE_IN_PROGRESS,
  ERRORS.ERR_ILLEGAL_GENERATION,
  ERRORS.ERR_STALE_MEMBER_EPOCH,
];

export function isRebalancing(thrown: unknown): boolean {
  return hasCode(thrown, REBALANCING);
}

/** Waits out an outage. Rejects when the signal aborts. */
export async function patiently<T>(attempt: () => Promise<T>, signal: AbortSignal, warn: Warn): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (thrown) {
      if (!isPassing(thrown)) throw thrown;
      warn(thrown);
    }
    await sleep(RETRY_PAUSE_MS, undefined, { signal });
  }
}

export function ignore(): void {}
