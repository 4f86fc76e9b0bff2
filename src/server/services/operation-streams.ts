// Serves Pipeline and Own, the two RPCs that stream operations in and results out.

import type { Writable } from 'node:stream';
import type { ServerDuplexStream } from '@grpc/grpc-js';
import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import { invalidOperation, toEbbError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { OpenRequest__Output } from '../../gen/ebbstore/v1/OpenRequest.js';
import type { OwnResponse } from '../../gen/ebbstore/v1/OwnResponse.js';
import type { Host } from '../../host/host.js';
import type { Operation } from '../../state/operations/operation.js';
import type { ClaimRequest } from '../../store/ownership/claim.js';
import type { Owner } from '../../store/ownership/owner.js';
import type { Store } from '../../store/store.js';
import { checkSize } from '../../store/transactions/check-operation.js';
import { refuseSlice, type SliceAnswer } from '../../store/transactions/operation-slice.js';
import { runPipeline } from '../../store/transactions/pipeline.js';
import { ReadAhead } from '../../store/transactions/read-ahead.js';
import { permitted } from '../admission/read-only.js';
import { CALL_CANCELLED, type Stream } from '../calls.js';
import { decoder, directEncoder } from '../codec/contract.js';
import type { OperationsRequest } from '../codec/decode-operations.js';
import { declarationOf } from '../codec/descriptor-messages.js';
import { RESULTS_TAG } from '../codec/encode-results.js';
import { positionMessage } from '../codec/messages.js';
import { requestsOf } from '../streams.js';
import { ResultWriter } from './result-writer.js';

type Call = ServerDuplexStream<OperationsRequest, Buffer>;

/** From this many results on, sending them at once is worth an iteration of the event loop. */
const WORTH_SENDING = 32;

const decodeOpenRequest = decoder<OpenRequest__Output>('OpenRequest');
const encodeOwnResponse = directEncoder<OwnResponse>('OwnResponse');

export async function servePipeline(host: Host, call: Call, stream: Stream): Promise<void> {
  const writer = new ResultWriter(call, stream, RESULTS_TAG.pipeline, host.registry.context.pacer);
  try {
    for await (const { target, operations } of requestsOf<OperationsRequest>(call, stream)) {
      const name = target?.toString() ?? '';
      await runAll(permitted(operations, stream), host.registry.serving(name), writer, (rest) =>
        host.registry
          .use(name, (store) => runPipeline(store, rest))
          .catch((thrown: unknown) => refuseSlice(rest, toEbbError(thrown))),
      );
    }
  } finally {
    await writer.flushed();
  }
}

export async function serveOwn(host: Host, call: Call, stream: Stream): Promise<void> {
  const writer = new ResultWriter(call, stream, RESULTS_TAG.own, host.registry.context.pacer);
  let owner: Owner | undefined;
  try {
    for await (const request of requestsOf<OperationsRequest>(call, stream)) {
      if (owner && request.target) throw invalidOperation('Only the first message of Own carries a claim.');
      if (!owner) {
        const { store, claim } = claimRequestOf(request);
        owner = await serveClaim(host, call, stream, store, claim);
      }
      await runAll(request.operations, owner.store, writer, owner.run.bind(owner));
    }
    owner?.end(CALL_CANCELLED);
    if (owner) await host.handOver(owner.store);
  } finally {
    owner?.end(CALL_CANCELLED);
    await writer.flushed();
  }
}

export function claimRequestOf({ target, ownerId, resume }: OperationsRequest): {
  store: string;
  claim: ClaimRequest;
} {
  if (!target) throw invalidOperation('The first message must carry a claim.');
  checkSize('owner_id', ownerId.length, LIMITS.ownerIdBytes);
  if (resume && ownerId.length === 0)
    throw invalidOperation('To resume, give the owner_id of the earlier claim.');
  const request = decodeOpenRequest(target);
  if (request.readOnly) throw invalidOperation('A claim cannot be read_only. Use Open to read a store.');
  const claim = { declaration: declarationOf(request), ownerId: ownerId.toString('hex'), resume };
  return { store: request.store, claim };
}

/** Claims the store, and answers with the claim. From then on, the owner and the stream end together. */
export async function serveClaim(
  host: Host,
  call: Writable,
  { ending }: Stream,
  store: string,
  request: ClaimRequest,
): Promise<Owner> {
  const { owner, epoch, positions, watermarkMs } = await host.claim(store, request);
  // The owner ends at once, without waiting for the stream's handler, so that the write lock is released.
  ending.signal.addEventListener('abort', () => owner.end(ending.signal.reason));
  void owner.ended.then((reason) => ending.abort(reason));
  call.write(encodeOwnResponse({ claim: { epoch, positions: positions.map(positionMessage), watermarkMs } }));
  return owner;
}

export async function runAll(
  operations: Iterable<Operation>,
  store: Store | undefined,
  writer: ResultWriter,
  runNext: (rest: Iterator<Operation>) => Promise<SliceAnswer>,
): Promise<void> {
  const rest = new ReadAhead(operations[Symbol.iterator](), store);
  for (let isOver = false; !isOver; ) {
    await writer.room();
    await rest.fetchPages();
    const { isLast, count } = await runNext(rest).then((slice) => writer.add(slice));
    isOver = isLast;
    // Results are sent, and fsyncs start, only between iterations of the event loop. Without yielding here, client
    // and server would alternate on whole bursts of messages, instead of working at the same time.
    if (!isOver || count >= WORTH_SENDING) await nextLoopTurn();
  }
}
