// Keys are in the right stores only as long as the topics have as many partitions as the stores were made for.
// The first store says how many that is, where every worker can see it without a claim. A rescale builds it last.
import { type Client, hasReason, type WorkerClaim } from '@ebbstore/client';
import { KafkaError } from './errors.js';

/** A position, because checkpoints are listed with their positions. */
const COUNT_POSITION = 'ebbstore.partitions';

export function storeName(name: string, partition: number): string {
  return `${name}-${partition}`;
}

export function checkCount(
  name: string,
  topic: string,
  stores: number | undefined,
  partitions: number,
): void {
  if (stores === undefined || stores === partitions) return;
  throw new KafkaError(
    'PARTITIONS_CHANGED',
    `Topic "${topic}" has ${partitions} partitions, and the stores of "${name}" were made for ${stores}. ` +
      `Stop the producers and all workers, then run: ebbstore rescale ${name} --from ${stores} --to ${partitions} ` +
      `--partitioner murmur2|crc32 ${partitions > stores ? '--keep-positions' : '--no-positions'}`,
  );
}

/** Undefined before the first claim. */
export async function storedCount(
  client: Client,
  name: string,
  signal: AbortSignal,
): Promise<number | undefined> {
  const store = storeName(name, 0);
  try {
    for await (const { current, origin, positions } of client.checkpoints.list(store, { signal })) {
      if (current) return origin?.partition?.count ?? countIn(positions);
    }
    return undefined;
  } catch (thrown) {
    if (!hasReason(thrown, 'NO_REPOSITORY')) throw thrown;
  }
  if (!(await client.admin.listStores({ signal })).includes(store)) return undefined;
  return countIn((await client.admin.describeStore(store, { signal })).positions);
}

/** For the owner of the first store. `isListed`: `storedCount` knows the count already. */
export async function recordCount(
  client: Client,
  name: string,
  claim: WorkerClaim,
  count: number,
  isListed: boolean,
): Promise<void> {
  const expected = claim.positions.get(COUNT_POSITION) ?? 0n;
  if (expected !== BigInt(count)) {
    void claim.setPosition(COUNT_POSITION, count, { expected });
    await claim.commit();
  }
  if (isListed) return;
  await client.checkpoints.take(storeName(name, 0)).catch((thrown: unknown) => {
    if (!hasReason(thrown, 'NO_REPOSITORY')) throw thrown;
  });
}

function countIn(positions: readonly { source: string; offset: bigint }[]): number | undefined {
  const position = positions.find(({ source }) => source === COUNT_POSITION);
  return position && Number(position.offset);
}
