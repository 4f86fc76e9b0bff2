import { invalidOperation } from '../base/errors.js';
import type { RestoreRequest__Output } from '../gen/ebbstore/v1/RestoreRequest.js';
import type { RestoreResponse } from '../gen/ebbstore/v1/RestoreResponse.js';
import type { SnapshotServiceHandlers } from '../gen/ebbstore/v1/SnapshotService.js';
import type { Host } from '../host/host.js';
import { readSnapshots } from '../snapshot/file.js';
import type { Restored } from '../snapshot/restore.js';
import type { Calls } from './calls.js';
import { checkpointMessage, checkpointPage } from './checkpoint-messages.js';
import { positionMessage } from './messages.js';
import { restoreTargetOf } from './restore-target.js';
import { requestsOf, senderFor } from './streams.js';

const ORDER = 'Restore takes a target, then chunks, then finish, one in each message. Nothing was changed.';
const NO_CHECKPOINT = { store: '', id: '' };

export function snapshotService(host: Host, calls: Calls): SnapshotServiceHandlers {
  return {
    Snapshot: calls.download(({ store }, call, { ending: { signal } }) => {
      const send = senderFor(call, signal);
      return host.snapshot(store, (chunk) => send({ chunk }), signal);
    }),

    Restore: calls.upload(async (call, stream) => {
      const requests = requestsOf<RestoreRequest__Output>(call, stream);
      const first = (await requests.next()).value;
      if (!first?.target || first.chunk || first.finish) throw invalidOperation(ORDER);
      const restored = await host.restore(restoreTargetOf(first.target), readSnapshots(chunksIn(requests)));
      return restoredMessage(restored);
    }),

    TakeCheckpoint: calls.unary(async ({ store, savepoint }) => {
      const taken = await host.takeCheckpoint(store, savepoint);
      return { checkpoint: checkpointMessage({ ...taken, store, isCurrent: true, origin: undefined }) };
    }),

    ListCheckpoints: calls.unary((request) => checkpointPage(host.repository.catalog, request)),

    RestoreCheckpoint: calls.unary(async ({ target, sources }) => {
      if (!target) throw invalidOperation('Give a target to restore into.');
      return restoredMessage(await host.restoreCheckpoints(restoreTargetOf(target), sources));
    }),

    DeleteCheckpoint: calls.unary(async ({ checkpoint }) => {
      await host.repository.delete(checkpoint ?? NO_CHECKPOINT);
      return {};
    }),

    VerifyCheckpoint: calls.unary(async ({ checkpoint }) => ({
      entries: await host.verifyCheckpoint(checkpoint ?? NO_CHECKPOINT),
    })),

    PruneCheckpoints: calls.unary((request) => {
      const { catalog, options } = host.repository;
      const keep = request.keep ?? options.retention.keep;
      const maxAgeMs = request.maxAgeMs?.toNumber() ?? options.retention.maxAgeMs;
      if (keep < 1 || (maxAgeMs ?? 0) < 0)
        throw invalidOperation('keep must be at least 1, and max_age_ms at least 0.');
      return catalog.prune(
        request.store,
        { keep, maxAgeMs },
        host.shelf.context.clock.nowMs(),
        request.dryRun,
      );
    }),
  };
}

function restoredMessage({ entries, positions }: Restored): RestoreResponse {
  return { entries, positions: positions.map(positionMessage) };
}

async function* chunksIn(requests: AsyncIterable<RestoreRequest__Output>): AsyncGenerator<Buffer, void> {
  for await (const { target, chunk, finish } of requests) {
    if (target || !chunk === !finish) break;
    if (!chunk) return;
    yield chunk;
  }
  throw invalidOperation(ORDER);
}
