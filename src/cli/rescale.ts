// Rescaling keeps no record of its own: each store that it builds names its sources in the repository,
// and a second run goes on from those.
import { isDeepStrictEqual } from 'node:util';
import type { Checkpoint__Output } from '../gen/ebbstore/v1/Checkpoint.js';
import type { DescribeStoreResponse__Output } from '../gen/ebbstore/v1/DescribeStoreResponse.js';
import type { OwnRequest } from '../gen/ebbstore/v1/OwnRequest.js';
import { Partitioner as PartitionerNumber } from '../gen/ebbstore/v1/Partitioner.js';
import type { Position } from '../gen/ebbstore/v1/Position.js';
import type { Partitioner } from '../snapshot/partitioners.js';
import { listCheckpoints } from './checkpoint-commands.js';
import { CommandFailure, ExitCode, unless, usageError } from './failure.js';
import { showPositions } from './output.js';
import type { Remote } from './remote.js';
import { partitionerMessage } from './restore-options.js';

export interface RescalePlan {
  /** In the order of their partitions. */
  readonly sources: readonly string[];
  readonly targets: readonly string[];
  readonly partitioner: Partitioner;
  /** Unset if the caller has stated none. Gets the savepoint of the source with the target's number. */
  readonly positionsOf:
    | ((target: string, predecessor: Checkpoint__Output | undefined) => Position[])
    | undefined;
}

export interface Rescaled {
  readonly savepoints: readonly Checkpoint__Output[];
  readonly built: readonly string[];
  /** By an earlier run. */
  readonly alreadyBuilt: readonly string[];
  readonly dropped: readonly string[];
}

export async function rescale(remote: Remote, plan: RescalePlan, onStep: () => void): Promise<Rescaled> {
  const { sources, targets, partitioner, positionsOf } = plan;
  const { alreadyBuilt, earlierIds } = await findEarlierRun(remote, plan);
  const isInPlace = sources[0] === targets[0];

  const savepoints: Checkpoint__Output[] = [];
  const leftOver: string[] = [];
  for (const [index, store] of sources.entries()) {
    const id = earlierIds?.[index];
    const savepoint =
      id === undefined ? await takeSavepoint(remote, store) : await findSavepoint(remote, store, id);
    const isSurplus = isInPlace && !targets.includes(store);
    const isNeeded = !alreadyBuilt.includes(store) && (isSurplus || alreadyBuilt.length < targets.length);
    const isThere = id === undefined || (isNeeded && (await isAsSaved(remote, savepoint)));
    if (isThere && isSurplus) leftOver.push(store);
    savepoints.push(savepoint);
    onStep();
  }

  // New stores first: one that is in the way then stops the run before any source is replaced.
  const built: string[] = [];
  for (const [index, store] of [...targets.entries()].reverse()) {
    if (!alreadyBuilt.includes(store)) {
      await remote.call('RestoreCheckpoint', {
        sources: savepoints.map(({ store, id }) => ({ store, id })),
        target: {
          store,
          replace: sources.includes(store),
          partition: {
            index,
            count: targets.length,
            partitioner: partitionerMessage(partitioner),
            sourceCount: sources.length,
          },
          positions: positionsOf && { positions: positionsOf(store, savepoints[index]) },
        },
      });
      built.unshift(store);
    }
    onStep();
  }
  for (const store of leftOver) await remote.call('DropStore', { store });
  return { savepoints, built, alreadyBuilt, dropped: leftOver };

  async function takeSavepoint(remote: Remote, store: string): Promise<Checkpoint__Output> {
    const described = await bringHere(remote, store);
    if (!described)
      throw new CommandFailure(`There is no store ${store}. Check the name and --from.`, ExitCode.notFound);
    if (described.positions.length > 0 && !positionsOf) {
      throw usageError(`${store} has positions. Give --keep-positions, --position or --no-positions.`);
    }
    return (await remote.call('TakeCheckpoint', { store, savepoint: true })).checkpoint as Checkpoint__Output;
  }
}

/** The last target is built first, so any earlier run of this plan has left its mark there. */
async function findEarlierRun(
  remote: Remote,
  { sources, targets, partitioner }: RescalePlan,
): Promise<{ alreadyBuilt: string[]; earlierIds: string[] | undefined }> {
  const alreadyBuilt: string[] = [];
  let earlierIds: string[] | undefined;
  for (const [index, store] of [...targets.entries()].reverse()) {
    const origin = (await listCheckpoints(remote, store)).at(-1)?.origin;
    const ids = origin?.sources.map(({ id }) => id);
    const isOfThisPlan =
      isDeepStrictEqual(
        origin?.sources.map(({ store }) => store),
        sources,
      ) &&
      origin?.partition?.index === index &&
      origin.partition.count === targets.length &&
      (origin.partition.partitioner === PartitionerNumber.PARTITIONER_MURMUR2) ===
        (partitioner === 'murmur2');
    if (!isOfThisPlan || (earlierIds && !isDeepStrictEqual(ids, earlierIds))) break;
    earlierIds = ids;
    alreadyBuilt.unshift(store);
  }
  return { alreadyBuilt, earlierIds };
}

async function findSavepoint(remote: Remote, store: string, id: string): Promise<Checkpoint__Output> {
  const found = (await listCheckpoints(remote, store)).find((checkpoint) => checkpoint.id === id);
  if (found) return found;
  throw new CommandFailure(
    `An earlier run rescaled from ${store}@${id}, which has been deleted since.`,
    ExitCode.notFound,
  );
}

/** False if the store is gone. Throws if it was written to, since the savepoint would lose that. */
async function isAsSaved(
  remote: Remote,
  { store, id, positions, createdAtMs }: Checkpoint__Output,
): Promise<boolean> {
  const described = await bringHere(remote, store);
  if (!described) return false;
  const isWritten = described.lastWriteMs?.greaterThan(createdAtMs);
  if (!isWritten && showPositions(described.positions) === showPositions(positions)) return true;
  throw new CommandFailure(
    `${store} was written to after an earlier run saved it as ${store}@${id}. To start afresh, restore the sources ` +
      "that were replaced from that run's savepoints, and drop the new stores.",
  );
}

/** Takes the store over if another server holds it. Undefined if it does not exist. */
async function bringHere(remote: Remote, store: string): Promise<DescribeStoreResponse__Output | undefined> {
  const here = await unless(['STORE_NOT_FOUND'], remote.call('DescribeStore', { store }));
  if (here?.owned) throw new CommandFailure(`${store} has a connected owner. Stop all workers first.`);
  // Taking a checkpoint is how a server finds out that it no longer holds a store.
  if (here && (await unless(['FENCED'], remote.call('TakeCheckpoint', { store })))) return here;
  if (!(await listCheckpoints(remote, store)).at(-1)?.current) return undefined;
  if (!(await unless(['STORE_OWNED'], remote.call('Open', { store })))) {
    for await (const _claim of remote.stream<OwnRequest, unknown>('Own', [{ claim: { store } }]));
  }
  return remote.call('DescribeStore', { store });
}
