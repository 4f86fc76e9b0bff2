// The part of `stores` that shows what the repository holds and the server lacks, as after a lost disk.

import { showTime } from '../../base/text.js';
import type { MissingStore__Output } from '../../gen/ebbstore/v1/MissingStore.js';
import type { RemoteOptions } from '../connection.js';
import { CommandFailure } from '../failure.js';
import { paragraphs, report, table } from '../output.js';
import { Remote } from '../remote.js';

const GLANCE_MS = 2000;

export async function listMissing(options: RemoteOptions): Promise<void> {
  const { missing } = await Remote.with(options, (remote) =>
    remote.call('ListStores', { includeMissing: true }, Infinity),
  );
  const rows = missing.map(({ store, checkpointId, createdAtMs, failure }) => ({
    store,
    checkpointId,
    createdAtMs: createdAtMs?.toNumber(),
    problem: failure?.reason,
  }));
  report(options, rows, () => (rows.length > 0 ? showMissing(missing) : 'No stores are missing.'));
}

/** Returns the lines to add to the server's own stores. A repository that is down or slow does not hold those up. */
export async function glanceAtMissing(remote: Remote): Promise<string[]> {
  try {
    const { missing } = await remote.call('ListStores', { includeMissing: true }, GLANCE_MS);
    return missing.length > 0 ? showMissing(missing) : [];
  } catch (error) {
    if (!(error instanceof CommandFailure)) throw error;
    return [
      error.reason ? error.message : `The repository did not answer within ${GLANCE_MS / 1000}s.`,
      'It may hold stores that are not listed here. See: ebbstore stores --missing',
    ];
  }
}

function showMissing(missing: readonly MissingStore__Output[]): string[] {
  const rows = missing.map(({ store, checkpointId, createdAtMs, failure }) => [
    store,
    checkpointId && `${store}@${checkpointId}`,
    showTime(createdAtMs?.toNumber()),
    failure?.reason,
  ]);
  return paragraphs(
    [
      'In the repository, but not on this server:',
      ...table(['STORE', 'CHECKPOINT', 'TAKEN', 'PROBLEM'], rows),
    ],
    [
      'Other servers may hold these. If they were lost with a disk, each comes back when its worker claims it.',
      'To bring them here now: ebbstore checkpoints restore --all --missing',
    ],
  );
}
