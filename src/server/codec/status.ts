// Maps each error reason to the gRPC status that clients see.
import { type StatusObject, status } from '@grpc/grpc-js';
import type { EbbError, Reason } from '../../base/errors.js';
import { errorInfoTrailers } from './error-info.js';

const CODES: Record<Reason, status> = {
  INVALID_OPERATION: status.INVALID_ARGUMENT,
  INVALID_DESCRIPTOR: status.INVALID_ARGUMENT,
  INVALID_NAME: status.INVALID_ARGUMENT,
  WRONG_KIND: status.INVALID_ARGUMENT,
  EVENT_TIME_REQUIRED: status.INVALID_ARGUMENT,
  TIME_IN_FUTURE: status.INVALID_ARGUMENT,
  TOO_LARGE: status.INVALID_ARGUMENT,
  STORE_NOT_FOUND: status.NOT_FOUND,
  STATE_NOT_FOUND: status.NOT_FOUND,
  CHECKPOINT_NOT_FOUND: status.NOT_FOUND,
  STORE_EXISTS: status.ALREADY_EXISTS,
  DESCRIPTOR_MISMATCH: status.FAILED_PRECONDITION,
  STORE_OWNED: status.FAILED_PRECONDITION,
  STORE_UNRELATED: status.FAILED_PRECONDITION,
  FENCED: status.FAILED_PRECONDITION,
  SOURCES_CONFLICT: status.FAILED_PRECONDITION,
  POSITION_LOST: status.FAILED_PRECONDITION,
  PARTITIONS_CHANGED: status.FAILED_PRECONDITION,
  NO_REPOSITORY: status.FAILED_PRECONDITION,
  UNSUPPORTED_FORMAT: status.FAILED_PRECONDITION,
  EXPECTATION_FAILED: status.ABORTED,
  POSITION_MISMATCH: status.ABORTED,
  TRANSACTION_FAILED: status.ABORTED,
  TRANSACTION_TIMEOUT: status.ABORTED,
  REPLAY: status.ABORTED,
  HANDLER_TIMEOUT: status.ABORTED,
  NUMBER_OVERFLOW: status.OUT_OF_RANGE,
  DISK_FULL: status.RESOURCE_EXHAUSTED,
  LIMIT_REACHED: status.RESOURCE_EXHAUSTED,
  CORRUPT_SNAPSHOT: status.DATA_LOSS,
  CORRUPT_STORE: status.DATA_LOSS,
  SHUTTING_DOWN: status.UNAVAILABLE,
  REPOSITORY_UNAVAILABLE: status.UNAVAILABLE,
  STORAGE_FAILED: status.UNAVAILABLE,
  UNAUTHENTICATED: status.UNAUTHENTICATED,
  PERMISSION_DENIED: status.PERMISSION_DENIED,
  INTERNAL: status.INTERNAL,
};

export function codeOf({ reason }: EbbError): status {
  return CODES[reason];
}

export function statusOf(error: EbbError): StatusObject {
  const code = codeOf(error);
  return { code, details: error.message, metadata: errorInfoTrailers(code, error) };
}
