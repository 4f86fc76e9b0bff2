import { type Logger, pino } from 'pino';
import { EbbError, messageOf } from '../../base/errors.js';
import { printable } from '../../base/text.js';

/** Creates a logger that writes JSON lines to standard output, or readable lines if that is a terminal. */
export async function createLog(level: string): Promise<Logger> {
  const destination = process.stdout.isTTY
    ? (await import('pino-pretty')).PinoPretty({
        ignore: 'pid,hostname',
        singleLine: true,
        errorLikeObjectKeys: [],
        sync: true,
      })
    : pino.destination({ sync: true });
  return pino({ level, serializers: { err: loggedError } }, destination);
}

/**
 * Replaces pino's error serializer, which logs every property: a library's error may carry a request's bytes or a
 * key.
 */
function loggedError(thrown: unknown): object {
  const reason = thrown instanceof EbbError ? thrown.reason : 'INTERNAL';
  const origin = thrown instanceof EbbError ? thrown.cause : thrown;
  const frames =
    reason === 'INTERNAL' && origin instanceof Error ? origin.stack?.match(/(?<=^ {4}at ).*/gm) : undefined;
  return { reason, message: printable(messageOf(thrown)), at: frames?.map(printable) };
}
