import { setTimeout as sleep } from 'node:timers/promises';
import Kafka, { type LibrdKafkaError } from '@confluentinc/kafka-javascript';
import { EbbError } from '@ebbstore/client';

const { ERRORS } = Kafka.CODES;
const RETRY_PAUSE_MS = 250;

export type KafkaReason = 'POSITION_LOST' | 'PARTITIONS_CHANGED' | 'TOPIC_UNSUITABLE' | 'KAFKA_FAILED';

export class KafkaError extends Error {
  override readonly name = 'KafkaError';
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

const PASSING: readonly (number | undefined)[] = [
  ERRORS.ERR__TRANSPORT,
  ERRORS.ERR__RESOLVE,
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

/** A broker, the sidecar or its repository is away, and may come back. */
export function isPassing(thrown: unknown): thrown is Error {
  if (thrown instanceof EbbError) return thrown.code === 'UNAVAILABLE' || thrown.code === 'DEADLINE_EXCEEDED';
  return thrown instanceof KafkaError && PASSING.includes(thrown.code);
}

const REBALANCING: readonly (number | undefined)[] = [
  ERRORS.ERR_REBALANCE_IN_PROGRESS,
  ERRORS.ERR_ILLEGAL_GENERATION,
  ERRORS.ERR_STALE_MEMBER_EPOCH,
];

export function isRebalancing(thrown: unknown): boolean {
  return thrown instanceof KafkaError && REBALANCING.includes(thrown.code);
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
