// What all requests to S3 share: their address, their deadline, and ways to cope with the habits of some services.
import type { IncomingMessage } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { type S3Client, S3ServiceException } from '@aws-sdk/client-s3';

/** The timeout for a call on one small object, including its retries. */
const SMALL_CALL_MS = 15_000;
/**
 * Cloudflare R2 takes one write a second to a key, so most pauses are a little longer than that. They have no jitter:
 * the writers of `hasAtomicSwaps` must still race after they were throttled together.
 */
const THROTTLED_PAUSES_MS = [250, 500, ...Array<number>(9).fill(1100)];

export interface S3Object {
  readonly Bucket: string;
  readonly Key: string;
}

export function inTime(): { abortSignal: AbortSignal } {
  return { abortSignal: AbortSignal.timeout(SMALL_CALL_MS) };
}

/** Returns the HTTP status if the error is an answer of the service. */
export function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof S3ServiceException && error.name === code;
}

/** Checks the error's code and not its status, since a missing bucket is a 404 too. */
export function isMissing(error: unknown): boolean {
  return hasCode(error, 'NoSuchKey');
}

/** Repeats each throttled request of the client. The SDK's own three tries may all fall within one second. */
export function waitOutThrottling(client: S3Client): void {
  client.middlewareStack.add(
    (next) => async (args) => {
      for (let attempt = 0; ; attempt++) {
        try {
          return await next(args);
        } catch (error) {
          if (statusOf(error) !== 429 && !hasCode(error, 'SlowDown')) throw error;
          const pauseMs = THROTTLED_PAUSES_MS[attempt];
          // The SDK would start over if it got the service's error, or one that had it as its cause.
          if (pauseMs === undefined) throw new Error(`it keeps throttling requests (${String(error)})`);
          await delay(pauseMs);
        }
      }
    },
    { step: 'deserialize', priority: 'high' },
  );
}

/**
 * Keeps a connection out of the pool once a condition has failed on it. MinIO closes it without saying so, and after a
 * race the pool can hold more dead connections than the SDK has tries.
 */
export function dropRefusedConnections(client: S3Client): void {
  client.middlewareStack.add(
    (next) => async (args) => {
      const output = await next(args);
      const { statusCode, body } = output.response as { statusCode: number; body: IncomingMessage };
      if (statusCode === 412) {
        const { socket } = body;
        body.once('end', () => socket.destroy());
      }
      return output;
    },
    { step: 'deserialize', priority: 'low' },
  );
}
