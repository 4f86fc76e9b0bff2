import { invalidOperation } from '../base/errors.js';
import type { RestoreRequest__Output } from '../gen/ebbstore/v1/RestoreRequest.js';
import type { SnapshotServiceHandlers } from '../gen/ebbstore/v1/SnapshotService.js';
import type { Host } from '../host/host.js';
import { readSnapshots } from '../snapshot/file.js';
import type { Calls } from './calls.js';
import { positionMessage } from './messages.js';
import { restoreTargetOf } from './restore-target.js';
import { requestsOf, senderFor } from './streams.js';

const ORDER = 'Restore takes a target, then chunks, then finish, one in each message. Nothing was changed.';

export function snapshotService(host: Host, calls: Calls): SnapshotServiceHandlers {
  return {
    Snapshot: calls.download(({ store }, call, { signal }) => {
      const send = senderFor(call, signal);
      return host.snapshot(store, (chunk) => send({ chunk }), signal);
    }),

    Restore: calls.upload(async (call, { signal }) => {
      const requests = requestsOf<RestoreRequest__Output>(call, signal);
      const first = (await requests.next()).value;
      if (!first?.target || first.chunk || first.finish) throw invalidOperation(ORDER);
      const restored = await host.restore(restoreTargetOf(first.target), readSnapshots(chunksIn(requests)));
      return { entries: restored.entries, positions: restored.positions.map(positionMessage) };
    }),
  };
}

async function* chunksIn(requests: AsyncIterable<RestoreRequest__Output>): AsyncGenerator<Buffer, void> {
  for await (const { target, chunk, finish } of requests) {
    if (target || !chunk === !finish) break;
    if (!chunk) return;
    yield chunk;
  }
  throw invalidOperation(ORDER);
}
