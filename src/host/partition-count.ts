// Keys are in the right stores only as long as their source has as many partitions as the stores were made for.
// The first store says how many that is, where every server can see it without a claim. A rescale builds it last.
import { EbbError, invalidOperation, quote } from '../base/errors.js';
import { currentCheckpoint } from '../checkpoint/manifest/manifest.js';
import { listPositions, setPosition } from '../state/positions.js';
import type { Session } from '../state/session.js';
import type { Host } from './host.js';

/** A position, because a manifest lists each checkpoint's positions. */
const COUNT_POSITION = 'ebbstore.partitions';

/** The stores NAME-0 up to NAME-(count - 1). */
export interface Partitions {
  readonly name: string;
  readonly count: number;
}

export function isFirstPartition(store: string, { name }: Partitions): boolean {
  return store === `${name}-0`;
}

/** Throws unless the store is one of the partitions, and they are as many as before. Returns whether a count was known. */
export async function checkPartitions(
  host: Host,
  store: string,
  { name, count }: Partitions,
): Promise<boolean> {
  const index = store.slice(name.length + 1);
  if (store !== `${name}-${Number(index)}` || !/^\d+$/.test(index) || Number(index) >= count)
    throw invalidOperation(
      `The store ${quote(store)} is not one of the ${count} partitions of ${quote(name)}.`,
    );
  const stored = await storedCount(host, `${name}-0`);
  if (stored === undefined || stored === count) return stored !== undefined;
  throw new EbbError(
    'PARTITIONS_CHANGED',
    `The source has ${count} partitions, and the stores of ${quote(name)} were made for ${stored}. ` +
      `Stop the producers and all workers, then run: ebbstore rescale ${name} --from ${stored} --to ${count} ` +
      `--partitioner murmur2|crc32 ${count > stored ? '--keep-positions' : '--no-positions'}`,
  );
}

/** For the claim of the first store. */
export function recordCount(session: Session, { count }: Partitions): void {
  const expectedOffset = BigInt(countIn(listPositions(session.kv)) ?? 0);
  if (expectedOffset !== BigInt(count))
    setPosition(session, {
      type: 'setPosition',
      source: COUNT_POSITION,
      offset: BigInt(count),
      expectedOffset,
    });
}

async function storedCount({ checkpoints, registry }: Host, first: string): Promise<number | undefined> {
  if (!checkpoints)
    return registry.has(first)
      ? registry.use(first, (store) => countIn(listPositions(store.engine)))
      : undefined;
  const manifest = await checkpoints.context.manifests.read(first);
  const current = currentCheckpoint(manifest);
  return current && (manifest.origin?.partition?.count ?? countIn(current.positions));
}

function countIn(positions: readonly { source: string; offset: bigint | string }[]): number | undefined {
  const position = positions.find(({ source }) => source === COUNT_POSITION);
  return position && Number(position.offset);
}
