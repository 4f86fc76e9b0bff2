// Reading and writing gRPC streams with back-pressure, in ways that a cancelled call cannot hang.

import type { Readable, Writable } from 'node:stream';
import { Condition } from '../base/concurrency/condition.js';
import { limitPrefetch } from '../base/node-internals.js';
import type { Stream } from './calls.js';
import { checkDecoded, type Decoded, sizeOfDecoded } from './codec/decoded.js';

/**
 * Yields a stream's requests. A killed sender looks like one that ended normally, so an RPC that must tell them apart
 * needs a final message, such as Restore's `finish`.
 */
export async function* requestsOf<Request>(
  call: Readable,
  { ending, meter }: Stream,
): AsyncGenerator<Request, void> {
  limitPrefetch(call);
  const condition = new Condition(ending.signal);
  call.on('readable', condition.notify).on('end', condition.notify);
  for (;;) {
    let request: Decoded<Request> | null = null;
    await condition.until(() => {
      request = call.read();
      return request !== null || call.readableEnded;
    });
    if (request === null) return;
    meter.decoded(sizeOfDecoded(request));
    yield checkDecoded<Request>(request);
    meter.consumed();
  }
}

/** Returns a function that sends one response, and resolves once the transport has taken it. */
export function senderFor<Response>(
  call: Writable,
  signal: AbortSignal,
): (response: Response) => Promise<void> {
  const condition = new Condition(signal);
  return (response) => {
    let isSent = false;
    call.write(response, () => {
      isSent = true;
      condition.notify();
    });
    return condition.until(() => isSent);
  };
}
