// Rescaling keeps no record of its own: each store that it builds names its sources in the repository, and a second
// attempt resumes from that record.

import { isDeepStrictEqual } from 'node:util';
import type { Checkpoint__Output } from '../../gen/ebbstore/v1/Checkpoint.js';
import type { DescribeStoreResponse__Output } from '../../gen/ebbstore/v1/DescribeStoreResponse.js';
import type { OwnRequest } from '../../gen/ebbstore/v1/OwnRequest.js';
import { Partitioner as PartitionerNumber } from '../../gen/ebbstore/v1/Partitioner.js';
import type { Position } from '../../gen/ebbstore/v1/Position.js';
import type { Partitioner } from '../../state/partitioners.js';
import { CommandFailure, ExitCode, unless, usageError } from '../failure.js';
import { showPositions } from '../output.js';
import type { Remote } from '../remote.js';
import { listCheckpoints } from './checkpoints/checkpoint-listing.js';
import { checkStores } from './rescale-checks.js';
import { partitionerMessage } from './restore-options.js';

type Described = DescribeStoreResponse__Output;

export interface RescalePlan {
  /** The source stores, in the order of their partitions. */
  readonly sources: readonly string[];
  readonly targets: readonly string[];
  readonly partitioner: Partitioner;
  /**
   * Returns a target's positions. `predecessor` is the savepoint of the source with the target's number. Unset if the
   * user gave no option about positions.
   */
  readonly positionsOf:
    | ((target: string, predecessor: Checkpoint__Output | undefined) => Position[])
    | undefined;
}

export interface Rescaled {
  readonly savepoints: readonly Checkpoint__Output[];
  readonly built: readonly string[];
  /** The targets that an earlier attempt built. */
  readonly alreadyBuilt: readonly string[];
  readonly dropped: readonly string[];
}

export interface EarlierAttempt {
  readonly alreadyBuilt: readonly string[];
  /** The ids of the attempt's savepoints, one for each source. Unset if there was no earlier attempt. */
  readonly earlierIds: readonly string[] | undefined;
}

/**
 * Throws if the plan does not fit the stores, and returns what an earlier attempt has done. Changes no store's data.
 */
export async function prepareRescale(remote: Remote, plan: RescalePlan): Promise<EarlierAttempt> {
  const earlier = await findEarlierAttempt(remote, plan);
  await checkStores(remote, plan, earlier.alreadyBuilt);
  return earlier;
}

export async function rescale(
  remote: Remote,
  { sources, targets, partitioner, positionsOf }: RescalePlan,
  { alreadyBuilt, earlierIds }: EarlierAttempt,
  onStep: () => void,
): Promise<Rescaled> {
  const isInPlace = sources[0] === targets[0];

  // Every source is checked before the first savepoint, so that a refused rescale leaves no savepoint behind.
  const live = new Map<string, Described>();
  for (const store of sources.filter((source) => !alreadyBuilt.includes(source))) {
    const described = await bringHere(remote, store);
    if (described) live.set(store, described);
    else if (!earlierIds)
      throw new CommandFailure(`There is no store ${store}. Check the name and --from.`, ExitCode.notFound);
    if (!earlierIds && described?.positions.length && !positionsOf)
      throw usageError(`${store} has positions. Give --keep-positions, --position or --no-positions.`);
  }

  const savepoints: Checkpoint__Output[] = [];
  for (const [index, store] of sources.entries()) {
    const id = earlierIds?.[index];
    savepoints.push(
      id === undefined
        ? await takeSavepoint(remote, store)
        : await findSavepoint(remote, store, id, live.get(store)),
    );
    onStep();
  }

  /** Throws if a source was written to since it was checked. Replacing or dropping it would lose those writes. */
  const checkUnchanged = async (store: string): Promise<void> => {
    const before = live.get(store);
    if (!before) return;
    const { lastWriteMs } = await remote.call('DescribeStore', { store });
    if (String(lastWriteMs) !== String(before.lastWriteMs))
      throw writtenSince(savepoints[sources.indexOf(store)] as Checkpoint__Output);
  };

  // Build the last target first, so that new stores reveal a wrong partitioner before any source is replaced.
  const built: string[] = [];
  for (const [index, store] of [...targets.entries()].reverse()) {
    if (!alreadyBuilt.includes(store)) {
      await checkUnchanged(store);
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
  const dropped = isInPlace ? [...live.keys()].filter((store) => !targets.includes(store)) : [];
  for (const store of dropped) {
    await checkUnchanged(store);
    await remote.call('DropStore', { store });
  }
  return { savepoints, built, alreadyBuilt, dropped };
}

/** Finds the targets that an earlier attempt at this plan built. It searches from the last, which is built first. */
async function findEarlierAttempt(
  remote: Remote,
  { sources, targets, partitioner }: RescalePlan,
): Promise<EarlierAttempt> {
  const alreadyBuilt: string[] = [];
  let earlierIds: string[] | undefined;
  for (const [index, store] of [...targets.entries()].reverse()) {
    const origin = (await listCheckpoints(remote, store)).find(({ current }) => current)?.origin;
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

async function takeSavepoint(remote: Remote, store: string): Promise<Checkpoint__Output> {
  return (await remote.call('TakeCheckpoint', { store, savepoint: true })).checkpoint as Checkpoint__Output;
}

/** Returns an earlier attempt's savepoint. Throws if the source still exists and has been written to since. */
async function findSavepoint(
  remote: Remote,
  store: string,
  id: string,
  source: Described | undefined,
): Promise<Checkpoint__Output> {
  const found = (await listCheckpoints(remote, store)).find((checkpoint) => checkpoint.id === id);
  if (!found) {
    throw new CommandFailure(
      `An earlier run rescaled from ${store}@${id}, which has been deleted since.`,
      ExitCode.notFound,
    );
  }
  if (!source) return found;
  const isWritten = source.lastWriteMs?.greaterThan(found.createdAtMs);
  if (isWritten || showPositions(source.positions) !== showPositions(found.positions))
    throw writtenSince(found);
  return found;
}

function writtenSince({ store, id }: Checkpoint__Output): CommandFailure {
  return new CommandFailure(
    `${store} was written to after it was saved as ${store}@${id}. To start afresh, stop its writers, restore the ` +
      'sources that were replaced from their savepoints, and drop the new stores.',
  );
}

/** Describes the store, after taking it over if another server holds it. Returns undefined if it does not exist. */
async function bringHere(remote: Remote, store: string): Promise<Described | undefined> {
  const here = await unless(['STORE_NOT_FOUND'], remote.call('DescribeStore', { store }));
  if (here?.owned) throw new CommandFailure(`${store} has a connected owner. Stop all workers first.`);
  // Taking a checkpoint is how a server finds out that it no longer holds a store.
  if (here && (await unless(['FENCED'], remote.call('TakeCheckpoint', { store })))) return here;
  if (!(await listCheckpoints(remote, store)).some(({ current }) => current)) return undefined;
  try {
    await remote.call('Open', { store });
  } catch (error) {
    // A shared store whose server still runs is STORE_OWNED too. A claim would shut its writers out for good.
    const isOwned = error instanceof CommandFailure && error.reason === 'STORE_OWNED';
    if (!isOwned || 'holder' in error.metadata) throw error;
    for await (const _claim of remote.stream<OwnRequest, unknown>('Own', [{ claim: { store } }]));
  }
  return remote.call('DescribeStore', { store });
}
