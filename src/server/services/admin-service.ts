import type { Logger } from 'pino';
import { LIMITS } from '../../base/limits.js';
import { VERSION } from '../../base/version.js';
import { missingStores } from '../../checkpoint/manifest/missing-stores.js';
import type { AdminServiceHandlers } from '../../gen/ebbstore/v1/AdminService.js';
import type { DescribeStoreResponse } from '../../gen/ebbstore/v1/DescribeStoreResponse.js';
import type { Finding as FindingMessage } from '../../gen/ebbstore/v1/Finding.js';
import { detailWithKey, FINDING_KINDS, type Finding } from '../../host/findings/finding.js';
import type { Host } from '../../host/host.js';
import { eventBytes, keyedEntryBytes } from '../../state/operations/result-size.js';
import { describe, type StoreInfo } from '../../store/describe.js';
import { dropState, relabelState, sweepAll } from '../../store/maintenance/admin-tasks.js';
import { skewOf } from '../../store/skew.js';
import { showKey } from '../../store/transactions/shorthands.js';
import type { Calls } from '../calls.js';
import { checkpointStatusMessage, missingStoreMessage } from '../codec/checkpoint-messages.js';
import { descriptorMessage } from '../codec/descriptor-messages.js';
import { entryMessage, eventMessage, positionMessage } from '../codec/messages.js';
import { answerClient } from './answer-client.js';

export function adminService(host: Host, calls: Calls, log: Logger): AdminServiceHandlers {
  const { registry } = host;
  return {
    DescribeServer: calls.unary(() => ({
      version: VERSION,
      limits: { ...LIMITS, futureMs: registry.context.futureMs },
      nowMs: registry.context.clock.nowMs(),
    })),
    ListStores: calls.unary(async ({ includeMissing }) => {
      const { checkpoints } = host;
      const stores = registry.names;
      const moved = registry.stores.filter((store) => checkpoints?.publisherOf(store).fence.isDeposed);
      const missing =
        includeMissing && checkpoints ? await missingStores(checkpoints.context.manifests, stores) : [];
      return {
        stores,
        moved: moved.map(({ name }) => name).sort(),
        missing: missing.map(missingStoreMessage),
      };
    }),
    DescribeStore: calls.unary(({ store: name }) =>
      registry.use(name, async (store) => {
        const status = host.checkpoints?.statusOf(store);
        const checkpoints = status && checkpointStatusMessage(status);
        const info = await describe(store);
        store.closed.throwIfAborted();
        const lags = new Map(info.states.map((state) => [state.descriptor.name, state.cleanupLagMs]));
        return {
          ...storeMessage(info),
          findings: host.findings.of(store, lags).map(findingMessage),
          checkpoints,
          lastWriteMs: store.lastCommit.lastWriteMs,
        };
      }),
    ),
    DescribeSkew: calls.unary(async ({ store: name, state }) => {
      const { hotKeys, largestCollections, shardEntries, operations } = await registry.use(name, (store) =>
        skewOf(store, state),
      );
      return {
        operations,
        hotKeys: [...hotKeys],
        largestCollections: [...largestCollections],
        shardEntries: [...shardEntries],
      };
    }),
    DescribeKey: calls.unary(async ({ store: name, key, pageToken }, { meter }) => {
      const { entries, events, nextPageToken } = await registry.use(name, (store) =>
        answerClient(registry.context.pacer, showKey(store, key, pageToken)),
      );
      meter.admit([...entries.map(keyedEntryBytes), ...events.map(eventBytes)].reduce((a, b) => a + b, 0));
      return {
        entries: entries.map((item) => ({ ...item, entry: entryMessage(item.entry) })),
        events: events.map(eventMessage),
        nextPageToken,
      };
    }),
    DropStore: calls.unary(async ({ store }) => {
      await host.drop(store);
      log.info({ store }, 'Dropped a store');
      return {};
    }),
    DropState: calls.unary(async ({ store: name, state }) => {
      await registry.use(name, (store) => dropState(store, state));
      log.info({ store: name, state }, 'Dropped a state');
      return {};
    }),
    RelabelState: calls.unary(async ({ store: name, state, codec, mapKeyCodec }) => {
      await registry.use(name, (store) => relabelState(store, state, { codec, mapKeyCodec }));
      log.info({ store: name, state }, "Changed the names of a state's codecs");
      return {};
    }),
    Sweep: calls.unary(async ({ store }) => ({ entriesCleanedUp: await registry.use(store, sweepAll) })),
    Compact: calls.unary(({ store }) => host.compact(store)),
    Verify: calls.unary(async ({ store }) => ({ problems: await host.verify(store) })),
  };
}

function findingMessage(finding: Finding): FindingMessage {
  const { kind, state } = finding;
  return { kind, state, ...FINDING_KINDS[kind], detail: detailWithKey(finding) };
}

function storeMessage(info: StoreInfo): DescribeStoreResponse {
  return {
    ...info,
    owned: info.isOwned,
    positions: info.positions.map(positionMessage),
    blockingTimer: info.blockingTimer && eventMessage(info.blockingTimer),
    states: info.states.map(({ descriptor, entries, sizeBytes, cleanedUp, cleanupLagMs }) => ({
      state: descriptorMessage(descriptor),
      entries,
      sizeBytes,
      entriesCleanedUp: cleanedUp,
      cleanupLagMs,
    })),
  };
}
