import { status } from '@grpc/grpc-js';

/** The name of a gRPC status code, such as `NOT_FOUND`. */
export type Code = keyof typeof status;

/** The server's reasons that callers most often test for, and the client's own. Others may come. */
export type Reason =
  | 'INVALID_OPERATION'
  | 'INVALID_DESCRIPTOR'
  | 'TOO_LARGE'
  | 'STORE_NOT_FOUND'
  | 'STORE_EXISTS'
  | 'DESCRIPTOR_MISMATCH'
  | 'STORE_OWNED'
  | 'FENCED'
  | 'EXPECTATION_FAILED'
  | 'POSITION_MISMATCH'
  | 'POSITION_LOST'
  | 'PARTITIONS_CHANGED'
  | 'TRANSACTION_FAILED'
  | 'TRANSACTION_TIMEOUT'
  | 'HANDLER_TIMEOUT'
  | 'LIMIT_REACHED'
  | 'SHUTTING_DOWN'
  | 'UNAVAILABLE'
  | 'DEADLINE_EXCEEDED'
  | 'INVALID_DURATION'
  | 'CODEC_FAILED'
  | 'UNSAFE_INTEGER'
  | 'LATE_WRITE'
  | 'TRANSACTION_CONFLICT'
  | 'CLOSED'
  | (string & {});

export interface ErrorDetails {
  readonly metadata?: Readonly<Record<string, string>>;
  readonly outcomeUnknown?: boolean;
  readonly cause?: unknown;
}

export class EbbError extends Error {
  override readonly name = 'EbbError';
  readonly metadata: Readonly<Record<string, string>>;
  /** The write may or may not have been stored. Read before you repeat an add or an append. */
  readonly outcomeUnknown: boolean;

  constructor(
    readonly code: Code,
    readonly reason: Reason,
    message: string,
    { metadata = {}, outcomeUnknown = false, cause }: ErrorDetails = {},
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.metadata = metadata;
    this.outcomeUnknown = outcomeUnknown;
  }
}

export function hasReason(thrown: unknown, reason: Reason): thrown is EbbError {
  return thrown instanceof EbbError && thrown.reason === reason;
}

export function invalid(message: string, reason: Reason = 'INVALID_OPERATION'): EbbError {
  return new EbbError('INVALID_ARGUMENT', reason, message);
}

export function closed(message: string): EbbError {
  return new EbbError('FAILED_PRECONDITION', 'CLOSED', message);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export function codeName(code: number): Code {
  return (status[code] ?? 'UNKNOWN') as Code;
}

const INCONCLUSIVE: readonly Code[] = [
  'UNAVAILABLE',
  'INTERNAL',
  'UNKNOWN',
  'CANCELLED',
  'DEADLINE_EXCEEDED',
];

/** Whether a write that met this error may still have been stored. */
export function isInconclusive({ code, reason }: EbbError): boolean {
  return INCONCLUSIVE.includes(code) && reason !== 'SHUTTING_DOWN';
}

export function withUnknownOutcome({ code, reason, message, metadata, cause }: EbbError): EbbError {
  return new EbbError(code, reason, message, { metadata, cause, outcomeUnknown: true });
}

export function ignore(): void {}

/** A rejection that nobody has to await, since its error is reported elsewhere too. */
export function quietRejection(error: unknown): Promise<never> {
  const rejection = Promise.reject(error);
  rejection.catch(ignore);
  return rejection;
}
