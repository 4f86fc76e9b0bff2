// `base/` holds what every other layer uses, and imports none of them: errors, limits, the clock, byte and text
// encoding, durable file writes and concurrency primitives. Its files are mostly independent of each other. This one
// defines EbbError: any layer throws it with a Reason, `toEbbError` converts everything else, and the server turns the
// result into a gRPC status.

/** Stable names for what went wrong. The server maps each to a gRPC code. */
export type Reason =
  | 'INVALID_OPERATION'
  | 'INVALID_DESCRIPTOR'
  | 'INVALID_NAME'
  | 'WRONG_KIND'
  | 'EVENT_TIME_REQUIRED'
  | 'TIME_IN_FUTURE'
  | 'TOO_LARGE'
  | 'STORE_NOT_FOUND'
  | 'STATE_NOT_FOUND'
  | 'CHECKPOINT_NOT_FOUND'
  | 'STORE_EXISTS'
  | 'DESCRIPTOR_MISMATCH'
  | 'STORE_OWNED'
  | 'STORE_UNRELATED'
  | 'FENCED'
  | 'SOURCES_CONFLICT'
  | 'NO_REPOSITORY'
  | 'UNSUPPORTED_FORMAT'
  | 'EXPECTATION_FAILED'
  | 'POSITION_MISMATCH'
  | 'POSITION_LOST'
  | 'PARTITIONS_CHANGED'
  | 'TRANSACTION_FAILED'
  | 'TRANSACTION_TIMEOUT'
  | 'REPLAY'
  | 'HANDLER_TIMEOUT'
  | 'NUMBER_OVERFLOW'
  | 'DISK_FULL'
  | 'LIMIT_REACHED'
  | 'CORRUPT_SNAPSHOT'
  | 'CORRUPT_STORE'
  | 'SHUTTING_DOWN'
  | 'REPOSITORY_UNAVAILABLE'
  | 'STORAGE_FAILED'
  | 'UNAUTHENTICATED'
  | 'PERMISSION_DENIED'
  | 'INTERNAL';

export class EbbError extends Error {
  override readonly name = 'EbbError';

  constructor(
    readonly reason: Reason,
    message: string,
    readonly metadata: Readonly<Record<string, string>> = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function invalidOperation(message: string): EbbError {
  return new EbbError('INVALID_OPERATION', message);
}

export function permissionDenied(): EbbError {
  return new EbbError('PERMISSION_DENIED', 'The token is read-only. Use one with full access to write.');
}

export function shuttingDown(): EbbError {
  return new EbbError('SHUTTING_DOWN', 'The server is shutting down. Try again once it is back.');
}

/** Throws UNSUPPORTED_FORMAT for stored data in a newer format than this release reads. */
export function checkFormatVersion(what: string, found: number, supported: number): void {
  if (found <= supported) return;
  throw new EbbError(
    'UNSUPPORTED_FORMAT',
    `${what} has format version ${found}, and this ebbstore reads up to ${supported}. Upgrade ebbstore.`,
  );
}

/** Converts any thrown value. Anything but an EbbError or a failed system call is a bug, and becomes INTERNAL. */
export function toEbbError(thrown: unknown): EbbError {
  if (thrown instanceof EbbError) return thrown;
  if (thrown instanceof Error && 'syscall' in thrown) {
    const isFull = 'code' in thrown && (thrown.code === 'ENOSPC' || thrown.code === 'EDQUOT');
    if (!isFull) return storageFailed(thrown);
    return new EbbError('DISK_FULL', "The server's disk is full. Free some space.", {}, { cause: thrown });
  }
  return new EbbError('INTERNAL', `Internal error: ${quote(messageOf(thrown))}.`, {}, { cause: thrown });
}

/** `what` is a sentence without its full stop, which says what is damaged. The host adds what to do. */
export function corruptStore(what: string, options?: ErrorOptions): EbbError {
  return new EbbError('CORRUPT_STORE', `${what}.`, {}, options);
}

export function isCorruptStore(error: unknown): error is EbbError {
  return error instanceof EbbError && error.reason === 'CORRUPT_STORE';
}

/** Returns the same error, with more sentences at the end of its message. */
export function withAdvice(error: EbbError, advice: string): EbbError {
  return new EbbError(error.reason, `${error.message} ${advice}`, error.metadata, { cause: error.cause });
}

export function storageFailed(cause: unknown): EbbError {
  return new EbbError(
    'STORAGE_FAILED',
    `Storage failed: ${quote(messageOf(cause))}. A write may or may not have been stored: read before you repeat it.`,
    {},
    { cause },
  );
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

const ECHO_LENGTH = 220;

/** Makes a caller's text safe to echo in a status, a log or a terminal: short, and printable ASCII. */
export function quote(text: string): string {
  const shown = text.length > ECHO_LENGTH ? `${text.slice(0, ECHO_LENGTH)}...` : text;
  return JSON.stringify(shown).replace(
    /[^ -~]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
