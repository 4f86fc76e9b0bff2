import type { EbbError } from '../../base/errors.js';
import { KIB, MIB } from '../../base/limits.js';
import type { Catalog, CheckpointRef, Listed } from '../../checkpoint/catalog.js';
import { NO_HISTORY } from '../../checkpoint/manifest/manifest.js';
import type { MissingStore } from '../../checkpoint/manifest/missing-stores.js';
import type { Checkpoint } from '../../gen/ebbstore/v1/Checkpoint.js';
import type { CheckpointStatus as CheckpointStatusMessage } from '../../gen/ebbstore/v1/CheckpointStatus.js';
import type { ListCheckpointsRequest__Output } from '../../gen/ebbstore/v1/ListCheckpointsRequest.js';
import type { ListCheckpointsResponse } from '../../gen/ebbstore/v1/ListCheckpointsResponse.js';
import type { MissingStore as MissingStoreMessage } from '../../gen/ebbstore/v1/MissingStore.js';
import type { CheckpointStatus } from '../../host/schedules/checkpoint-schedule.js';
import { pageToken, positionIn } from '../../state/encoding/page-tokens.js';
import { resultMessage } from './messages.js';

const PAGE_CHECKPOINTS = 256;

export function checkpointMessage(listed: Listed): Checkpoint {
  const { store, id, isSavepoint, createdAtMs, files, positions, origin } = listed;
  const partition = origin?.partition;
  return {
    store,
    id,
    savepoint: isSavepoint,
    current: listed.isCurrent,
    rescued: listed.history === NO_HISTORY,
    createdAtMs,
    uploadedBytes: listed.uploadedBytes ?? files.at(-1)?.sizeBytes,
    totalBytes: files.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
    positions,
    origin: origin && {
      sources: origin.sources,
      partition: partition && {
        ...partition,
        partitioner: partition.partitioner === 'murmur2' ? 'PARTITIONER_MURMUR2' : 'PARTITIONER_CRC32',
      },
    },
  };
}

export async function checkpointPage(
  catalog: Catalog,
  request: ListCheckpointsRequest__Output,
): Promise<ListCheckpointsResponse> {
  const thisRead = `checkpoints/${request.store}`;
  const [store, id = ''] = positionIn(request.pageToken, thisRead, KIB)?.split('/') ?? [];
  let last: CheckpointRef | undefined = store === undefined ? undefined : { store, id };
  const checkpoints: Checkpoint[] = [];
  let pageBytes = 0;
  for await (const listed of catalog.list(request.store, last)) {
    if (last && (checkpoints.length >= PAGE_CHECKPOINTS || pageBytes >= MIB)) {
      return { checkpoints, nextPageToken: pageToken(thisRead, `${last.store}/${last.id}`) };
    }
    const message = checkpointMessage(listed);
    checkpoints.push(message);
    pageBytes += Buffer.byteLength(JSON.stringify(message));
    last = listed;
  }
  return { checkpoints };
}

export function missingStoreMessage({ store, current, failure }: MissingStore): MissingStoreMessage {
  return {
    store,
    checkpointId: current?.id,
    createdAtMs: current?.createdAtMs,
    failure: failure && failureMessage(failure),
  };
}

export function checkpointStatusMessage({
  ageMs,
  isBehind,
  failure,
}: CheckpointStatus): CheckpointStatusMessage {
  return {
    ageMs,
    behind: isBehind,
    failure: failure && failureMessage(failure),
  };
}

function failureMessage(error: EbbError): CheckpointStatusMessage['failure'] {
  return resultMessage({ type: 'failure', error }).failure;
}
