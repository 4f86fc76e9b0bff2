// The RPC handlers, one `*-service.ts` file for each service of the contract. A handler converts its request with
// `codec/`, and runs it on the host or on a store from the registry. Reads and writes wait in `answer-client.ts`
// until they are durable. This file serves StateService, and leaves Pipeline and Own to `operation-streams.ts`, which
// sends their results through `result-writer.ts`, and Lookup to `lookup.ts`.

import { setMaxListeners } from 'node:events';
import type { UntypedServiceImplementation } from '@grpc/grpc-js';
import type { Logger } from 'pino';
import { Condition } from '../../base/concurrency/condition.js';
import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import { invalidOperation } from '../../base/errors.js';
import { checkName } from '../../base/names.js';
import { EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import type { OpenRequest__Output } from '../../gen/ebbstore/v1/OpenRequest.js';
import type { Result as ResultMessage } from '../../gen/ebbstore/v1/Result.js';
import type { StateServiceHandlers } from '../../gen/ebbstore/v1/StateService.js';
import { HeldCopies } from '../../host/held-copies.js';
import type { Host, Opened } from '../../host/host.js';
import type { Action, Operation, Result } from '../../state/operations/operation.js';
import { keyedEntryBytes } from '../../state/operations/result-size.js';
import { openReadOnly } from '../../store/reading.js';
import { execute } from '../../store/transactions/execute.js';
import { REQUEST_SLICE_WORK } from '../../store/transactions/operation-slice.js';
import { executeOnValue, scanState } from '../../store/transactions/shorthands.js';
import type { Caller } from '../admission/admission-control.js';
import { asPermitted, openToRead, permitted } from '../admission/read-only.js';
import type { Calls } from '../calls.js';
import type { OperationsRequest } from '../codec/decode-operations.js';
import { declarationOf, encodingFrom } from '../codec/descriptor-messages.js';
import { encodeResults, RESULTS_TAG } from '../codec/encode-results.js';
import { entryMessage, positionMessage, resultMessage } from '../codec/messages.js';
import { senderFor } from '../streams.js';
import { answerClient } from './answer-client.js';
import { Lookup } from './lookup.js';
import type { LookupRequest } from './lookup-messages.js';
import { serveOwn, servePipeline } from './operation-streams.js';

interface ValueRequest {
  readonly store: string;
  readonly state: string;
  readonly key: Buffer;
}

/**
 * Encodes results in slices, since millions at once would stall other calls. Protobuf reads concatenated messages as
 * one.
 */
async function encodeInSlices(results: readonly Result[]): Promise<Buffer> {
  const encodeFrom = (start: number): Buffer =>
    encodeResults(RESULTS_TAG.execute, results.slice(start, start + REQUEST_SLICE_WORK));
  if (results.length <= REQUEST_SLICE_WORK) return encodeFrom(0);
  const slices: Buffer[] = [];
  for (let start = 0; start < results.length; start += REQUEST_SLICE_WORK) {
    slices.push(encodeFrom(start));
    await nextLoopTurn();
  }
  return Buffer.concat(slices);
}

export function stateService(host: Host, calls: Calls, log: Logger): UntypedServiceImplementation {
  const { registry } = host;
  const { pacer } = registry.context;
  const copies = new HeldCopies(registry, host.checkpoints);

  async function open(request: OpenRequest__Output, { access }: Caller): Promise<Opened> {
    const { store: name, readOnly, update } = request;
    const declaration = declarationOf(request);
    if (!readOnly)
      return access === 'full' ? host.open(name, declaration) : openToRead(host, name, declaration);
    if (update) throw invalidOperation('An Open that is read_only cannot update.');
    checkName('store', name);
    const point = await copies.use(name, ({ store }) =>
      openReadOnly(store, declaration.states).whenDurable(),
    );
    return { created: false, ...point };
  }

  async function onValue(
    { store: name, state, key }: ValueRequest,
    caller: Caller,
    action: Action,
    times?: Pick<Operation, 'eventTimeMs' | 'ttlMs'>,
  ): Promise<ResultMessage> {
    const { eventTimeMs, ttlMs } = times ?? {};
    const operation = asPermitted(
      { state, key: Slice.of(key), namespace: EMPTY_SLICE, eventTimeMs, ttlMs, peek: false, action },
      caller,
    );
    return resultMessage(
      await registry.use(name, (store) =>
        answerClient(pacer, executeOnValue(store, operation, caller.meter.admit)),
      ),
    );
  }

  const handlers: Pick<
    StateServiceHandlers,
    'Open' | 'GetValue' | 'PutValue' | 'ClearValue' | 'WatchEvents' | 'Scan'
  > = {
    Open: calls.unary(async (request, caller) => {
      const { created, positions, watermarkMs } = await open(request, caller);
      return { created, positions: positions.map(positionMessage), watermarkMs };
    }),

    GetValue: calls.unary(async (request, caller) => ({
      entry: (await onValue(request, caller, { type: 'get' })).entry,
    })),

    PutValue: calls.unary(async (request, caller) => {
      const put = { type: 'put', value: Slice.of(request.value), ifAbsent: false, ifNewer: false } as const;
      const times = { eventTimeMs: request.eventTimeMs?.toNumber(), ttlMs: request.ttlMs?.toNumber() };
      return { outcome: (await onValue(request, caller, put, times)).outcome };
    }),

    ClearValue: calls.unary(async (request, caller) => {
      await onValue(request, caller, { type: 'clear' });
      return {};
    }),

    WatchEvents: calls.download(async (request, call, { ending }) => {
      const { store, watch } = await registry.use(request.store, (store) => ({
        store,
        watch: host.cleanup.watchOf(store),
      }));
      const send = senderFor(call, ending.signal);
      const condition = new Condition(ending.signal);
      // Notices that arrive while the reader is slow are merged into one.
      let isDue = false;
      const notify = (): void => {
        isDue = true;
        condition.notify();
      };
      store.closed.throwIfAborted();
      // Node would warn of a leak at the eleventh watcher.
      setMaxListeners(0, store.closed);
      store.closed.addEventListener('abort', () => ending.abort(store.closed.reason), {
        signal: ending.signal,
      });
      watch.add(notify);
      try {
        for (;;) {
          await condition.until(() => isDue);
          isDue = false;
          await send({});
        }
      } finally {
        watch.remove(notify);
      }
    }),

    Scan: calls.unary(async (request, caller) => {
      const { entries, nextPageToken } = await registry.use(request.store, (store) =>
        answerClient(
          pacer,
          scanState(
            store,
            request.state,
            request,
            request.declared ? encodingFrom(request.declared) : undefined,
          ),
        ),
      );
      caller.meter.admit(entries.reduce((sum, entry) => sum + keyedEntryBytes(entry), 0));
      return {
        entries: entries.map((keyed) => ({ ...keyed, entry: entryMessage(keyed.entry) })),
        nextPageToken,
      };
    }),
  };

  return {
    ...handlers,
    Execute: calls.unary<OperationsRequest, Buffer>(async ({ target, operations }, caller) => {
      const name = target?.toString() ?? '';
      const results = await registry.use(name, (store) =>
        answerClient(pacer, execute(store, permitted(operations, caller), caller.meter.admit)),
      );
      // The log omits the key, which is often the very thing to be forgotten.
      if (results.some(({ type }) => type === 'erased')) log.info({ store: name }, 'Erased a key');
      return encodeInSlices(results);
    }),
    Lookup: calls.unary<LookupRequest, Buffer>((request, { meter }) =>
      new Lookup(request, copies, pacer, meter.admit).run(),
    ),
    Pipeline: calls.duplex((call, stream) => servePipeline(host, call, stream)),
    Own: calls.duplex((call, stream) => serveOwn(host, call, stream)),
  };
}
