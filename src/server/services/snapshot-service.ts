import type { Logger } from 'pino';
import { EbbError, invalidOperation, quote } from '../../base/errors.js';
import type { RestoreRequest__Output } from '../../gen/ebbstore/v1/RestoreRequest.js';
import type { RestoreResponse } from '../../gen/ebbstore/v1/RestoreResponse.js';
import type { SnapshotServiceHandlers } from '../../gen/ebbstore/v1/SnapshotService.js';
import type { Host, RestoreTarget } from '../../host/host.js';
import { readSnapshots } from '../../snapshot/format/file.js';
import type { Restored } from '../../snapshot/restore/restore.js';
import type { Calls } from '../calls.js';
import { checkpointMessage, checkpointPage } from '../codec/checkpoint-messages.js';
import { positionMessage } from '../codec/messages.js';
import { restoreTargetOf } from '../codec/restore-target.js';
import { requestsOf, senderFor } from '../streams.js';

const ORDER = 'Restore takes a target, then chunks, then finish, one in each message. Nothing was changed.';
const NO_CHECKPOINT = { store: '', id: '' };

export function snapshotService(host: Host, calls: Calls, log: Logger): SnapshotServiceHandlers {
  async function answerRestore(
    { store, replace }: RestoreTarget,
    restoring: Promise<Restored>,
  ): Promise<RestoreResponse> {
    const { entries, positions } = await restoring.catch((error: unknown) => {
      const exists = error instanceof EbbError && error.reason === 'STORE_EXISTS';
      throw exists && !host.registry.has(store) ? existsInRepository(store) : error;
    });
    log.info({ store, replace, entries }, 'Restored a store');
    return { entries, positions: positions.map(positionMessage) };
  }

  return {
    Snapshot: calls.download(({ store }, call, { ending: { signal } }) => {
      const send = senderFor(call, signal);
      return host.snapshot(store, (chunk) => send({ chunk }), signal);
    }),

    Restore: calls.upload(async (call, stream) => {
      const requests = requestsOf<RestoreRequest__Output>(call, stream);
      const first = (await requests.next()).value;
      if (!first?.target || first.chunk || first.finish) throw invalidOperation(ORDER);
      const target = restoreTargetOf(first.target);
      return answerRestore(target, host.restore(target, readSnapshots(chunksIn(requests))));
    }),

    TakeCheckpoint: calls.unary(async ({ store, savepoint }) => {
      const taken = await host.takeCheckpoint(store, savepoint);
      return { checkpoint: checkpointMessage({ ...taken, store, isCurrent: true, origin: undefined }) };
    }),

    ListCheckpoints: calls.unary((request) => checkpointPage(host.repository.catalog, request)),

    RestoreCheckpoint: calls.unary(async (request) => {
      if (!request.target) throw invalidOperation('Give a target to restore into.');
      const target = restoreTargetOf(request.target);
      return answerRestore(target, host.restoreCheckpoints(target, request.sources));
    }),

    DeleteCheckpoint: calls.unary(async ({ checkpoint }) => {
      await host.repository.delete(checkpoint ?? NO_CHECKPOINT);
      log.info({ store: checkpoint?.store, checkpoint: checkpoint?.id }, 'Deleted a checkpoint');
      return {};
    }),

    VerifyCheckpoint: calls.unary(async ({ checkpoint }, { access }) => ({
      // A reader must not steer retention.
      entries: await host.verifyCheckpoint(checkpoint ?? NO_CHECKPOINT, access === 'full'),
    })),

    PurgeCheckpoints: calls.unary(async ({ store }) => {
      const purged = await host.purgeCheckpoints(store);
      log.info({ store, checkpoints: purged.ids, savepoints: purged.savepointIds }, 'Purged checkpoints');
      return purged;
    }),

    PruneCheckpoints: calls.unary(async (request) => {
      const { catalog, options } = host.repository;
      const keep = request.keep ?? options.retention.keep;
      const maxAgeMs = request.maxAgeMs?.toNumber() ?? options.retention.maxAgeMs;
      if (keep === 0 || (maxAgeMs ?? 0) < 0)
        throw invalidOperation('keep must be at least 1, and max_age_ms at least 0.');
      const { store, dryRun } = request;
      const pruned = await catalog.prune(
        store,
        { keep, maxAgeMs },
        host.registry.context.clock.nowMs(),
        dryRun,
      );
      if (!dryRun && pruned.ids.length > 0)
        log.info({ store, checkpoints: pruned.ids }, 'Pruned checkpoints');
      return pruned;
    }),
  };
}

function existsInRepository(store: string): EbbError {
  return new EbbError(
    'STORE_EXISTS',
    `The store ${quote(store)} is not on this server, but the repository holds it. A worker that claims it brings it ` +
      'here. To restore it now, set `replace`, which also takes it from any other server that has it.',
  );
}

async function* chunksIn(requests: AsyncIterable<RestoreRequest__Output>): AsyncGenerator<Buffer, void> {
  for await (const { target, chunk, finish } of requests) {
    if (target || !chunk === !finish) break;
    if (!chunk) return;
    yield chunk;
  }
  throw invalidOperation(ORDER);
}
