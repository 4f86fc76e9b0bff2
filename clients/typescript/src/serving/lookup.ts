// Asks every server for the same keys, and takes the best answer for each.
import { EbbError, hasReason, messageOf } from '../errors.js';
import { StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import type { CallOptions, Connection } from '../transport/connection.js';
import { Reader } from '../wire/reader.js';
import { FAILURE_FIELD, failureOf } from '../wire/step.js';

export interface Servers {
  readonly connections: readonly Connection[];
  readonly stores: readonly string[];
  /** A LookupRequest without its operations. */
  readonly header: Uint8Array;
}

/** A Result that is no failure, or else the error. */
export type Found = Reader | EbbError;

interface Reply {
  readonly found: Found[];
  readonly epochs: number[];
}

/** `operations` are encoded fields of a LookupRequest. It rejects only if no server answers. */
export async function lookUp(
  { connections, stores, header }: Servers,
  operations: readonly Uint8Array[],
  options: CallOptions,
): Promise<Found[]> {
  // Waiting for a server to come back would hold up the keys that the others have.
  const settings = { ...options, failsFast: connections.length > 1 };
  const ask = async (connection: Connection, some: readonly Uint8Array[]): Promise<Buffer> => {
    try {
      return await connection.unaryBytes(
        StateService.method.lookup,
        Buffer.concat([header, ...some]),
        settings,
      );
    } catch (thrown) {
      // Only the server knows how large the values are. Responses that are joined read as one.
      if (!hasReason(thrown, 'TOO_LARGE') || some.length === 1) throw thrown;
      const half = some.length >> 1;
      return Buffer.concat([
        await ask(connection, some.slice(0, half)),
        await ask(connection, some.slice(half)),
      ]);
    }
  };
  const settled = await Promise.allSettled(
    connections.map(async (connection) => readReply(await ask(connection, operations))),
  );
  options.signal?.throwIfAborted();
  const replies = settled.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
  const outage: unknown = settled.find((each) => each.status === 'rejected')?.reason;
  if (replies.length === 0) throw unanswered(stores, outage);
  return operations.map((_, index) => {
    let best = replies[0] as Reply;
    for (const reply of replies) if (rankOf(reply, index) > rankOf(best, index)) best = reply;
    const found = best.found[index] as Found;
    if (outage === undefined || !hasReason(found, 'STORE_NOT_FOUND')) return found;
    const message = `${found.message} A server that may hold it did not answer: ${messageOf(outage)}`;
    return new EbbError(found.code, found.reason, message, { metadata: found.metadata, cause: outage });
  });
}

function readReply(response: Buffer): Reply {
  const reply: Reply = { found: [], epochs: [] };
  /** Every key of a store that is not there has the same failure, and an error is slow to make. */
  const errors = new Map<string, EbbError>();
  for (let reader = new Reader(response), field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 2) for (const epoch of reader.integers()) reply.epochs.push(epoch);
    if (field !== 1) continue;
    const failure = reader.message();
    if (!failure.find(FAILURE_FIELD)) {
      reply.found.push(reader.message());
      continue;
    }
    const text = failure.view().toString('latin1');
    const error = errors.get(text) ?? failureOf(failure);
    errors.set(text, error);
    reply.found.push(error);
  }
  return reply;
}

/** The highest epoch is right. A store that was never claimed has epoch 0, as has one that is not there. */
function rankOf({ found, epochs }: Reply, index: number): number {
  const answer = found[index];
  if (hasReason(answer, 'STORE_NOT_FOUND')) return -1;
  return 2 * (epochs[index] ?? 0) + Number(answer instanceof Reader);
}

function unanswered(stores: readonly string[], cause: unknown): unknown {
  if (!(cause instanceof EbbError)) return cause;
  const names = stores.length > 2 ? `"${stores[0]}" to "${stores.at(-1)}"` : `"${stores.join('" or "')}"`;
  const { code, reason, message, metadata } = cause;
  return new EbbError(code, reason, `No server answered for store ${names}. ${message}`, { metadata, cause });
}
