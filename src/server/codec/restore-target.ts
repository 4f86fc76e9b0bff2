import { EbbError, invalidOperation, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Partition__Output } from '../../gen/ebbstore/v1/Partition.js';
import { Partitioner } from '../../gen/ebbstore/v1/Partitioner.js';
import type { Position__Output } from '../../gen/ebbstore/v1/Position.js';
import type { RestoreTarget__Output } from '../../gen/ebbstore/v1/RestoreTarget.js';
import type { RestoreTarget } from '../../host/host.js';
import type { Split } from '../../snapshot/restore/partition-filter.js';
import type { Position } from '../../state/operations/operation.js';
import { checkSize } from '../../store/transactions/check-operation.js';
import { positionOf } from './messages.js';

export function restoreTargetOf({
  store,
  replace,
  partition,
  positions,
}: RestoreTarget__Output): RestoreTarget {
  return {
    store,
    replace,
    split: partition ? splitOf(partition) : undefined,
    positions: positions ? positionsOf(positions.positions) : undefined,
  };
}

function splitOf({ index, count, partitioner, sourceCount }: Partition__Output): Split {
  if (index >= count) throw invalidOperation(`Partition ${index} is not one of ${count}. They count from 0.`);
  return { index, count, partitioner: partitionerOf(partitioner), sourceCount: sourceCount || undefined };
}

export function partitionerOf(number: number): Split['partitioner'] {
  if (number === Partitioner.PARTITIONER_MURMUR2) return 'murmur2';
  if (number === Partitioner.PARTITIONER_CRC32) return 'crc32';
  throw invalidOperation(
    "Name the producer's partitioner: murmur2 for Kafka's Java client, crc32 for librdkafka.",
  );
}

function positionsOf(positions: readonly Position__Output[]): Position[] {
  if (positions.length > LIMITS.positions) {
    throw new EbbError('LIMIT_REACHED', `A store keeps at most ${LIMITS.positions} positions.`);
  }
  const sources = new Set<string>();
  for (const { source, logId } of positions) {
    checkSize("A log's id", Buffer.byteLength(logId), LIMITS.labelBytes);
    checkSize("A source's name", Buffer.byteLength(source), LIMITS.labelBytes);
    if (sources.has(source)) throw invalidOperation(`Source ${quote(source)} is given two positions.`);
    sources.add(source);
  }
  return positions.map(positionOf);
}
