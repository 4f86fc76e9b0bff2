import { showTime } from '../../../base/text.js';
import type { Checkpoint__Output } from '../../../gen/ebbstore/v1/Checkpoint.js';
import { plainPositions, showPositions, showSize, table } from '../../output.js';
import { pagesOf, type Remote } from '../../remote.js';

export async function listCheckpoints(remote: Remote, store = ''): Promise<Checkpoint__Output[]> {
  const all: Checkpoint__Output[] = [];
  for await (const page of pagesOf((pageToken) => remote.call('ListCheckpoints', { store, pageToken })))
    all.push(...page.checkpoints);
  return all;
}

export function plainCheckpoint(checkpoint: Checkpoint__Output): object {
  const { store, id, savepoint, createdAtMs, uploadedBytes, totalBytes, positions } = checkpoint;
  return {
    store,
    id,
    savepoint,
    rescued: checkpoint.rescued || undefined,
    createdAtMs: createdAtMs.toNumber(),
    uploadedBytes: uploadedBytes.toNumber(),
    totalBytes: totalBytes.toNumber(),
    positions: plainPositions(positions),
  };
}

export function checkpointTable(checkpoints: readonly Checkpoint__Output[]): string[] {
  return table(
    ['CHECKPOINT', 'KIND', 'TAKEN', 'UPLOADED', 'TOTAL', 'POSITIONS'],
    checkpoints.map(
      ({ store, id, savepoint, rescued, createdAtMs, uploadedBytes, totalBytes, positions }) => [
        `${store}@${id}`,
        savepoint
          ? `${rescued ? 'rescued ' : ''}savepoint`
          : uploadedBytes.equals(totalBytes)
            ? 'full'
            : 'incremental',
        showTime(createdAtMs.toNumber()),
        showSize(uploadedBytes.toNumber()),
        showSize(totalBytes.toNumber()),
        showPositions(positions),
      ],
    ),
  );
}
