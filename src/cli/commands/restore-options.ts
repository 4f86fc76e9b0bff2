// The options that restoring a snapshot and restoring a checkpoint share.

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Partition } from '../../gen/ebbstore/v1/Partition.js';
import type { RestoreResponse__Output } from '../../gen/ebbstore/v1/RestoreResponse.js';
import type { RestoreTarget } from '../../gen/ebbstore/v1/RestoreTarget.js';
import type { Partitioner } from '../../state/partitioners.js';
import { type PositionArgument, parsePosition, repeated } from '../arguments/parsers.js';
import { type ConfirmOptions, confirm, withItsEntries, yesOption } from '../confirm.js';
import type { RemoteOptions } from '../connection.js';
import { unless, usageError } from '../failure.js';
import { counted, type Outcome, plainPositions, showPositions } from '../output.js';
import type { Remote } from '../remote.js';

export interface RestoreOptions extends RemoteOptions, ConfirmOptions {
  readonly replace?: boolean;
  readonly partition?: { readonly index: number; readonly count: number };
  readonly partitioner?: Partitioner;
  readonly position?: readonly PositionArgument[];
  /** False for --no-positions. */
  readonly positions: boolean;
}

export function partitionerOption(): Option {
  const description = "the producer's: murmur2 for Kafka's Java client, crc32 for librdkafka";
  return new Option('--partitioner <name>', description).choices(['murmur2', 'crc32']);
}

export function partitionerMessage(partitioner: Partitioner): Partition['partitioner'] {
  return partitioner === 'murmur2' ? 'PARTITIONER_MURMUR2' : 'PARTITIONER_CRC32';
}

export function withRestoreOptions(command: Command): Command {
  return command
    .option('--replace', 'replace the store if it exists')
    .addOption(yesOption())
    .option('--partition <index/count>', "keep only this partition's keys, such as 2/8", parsePartition)
    .addOption(partitionerOption())
    .option('--position <source=offset>', 'where the new store resumes; can repeat', repeated(parsePosition))
    .addOption(new Option('--no-positions', 'give the new store no positions').conflicts('position'));
}

export function targetOf(store: string, options: RestoreOptions): RestoreTarget {
  const { replace, partition, partitioner, position, positions } = options;
  if (!partition !== !partitioner) throw usageError('--partition and --partitioner go together.');
  return {
    store,
    replace,
    partition: partition && partitioner && { ...partition, partitioner: partitionerMessage(partitioner) },
    positions: position || !positions ? { positions: [...(position ?? [])] } : undefined,
  };
}

/** `source` is a phrase for the question, such as `, by s@3`. */
export async function confirmReplace(
  remote: Remote,
  store: string,
  options: RestoreOptions,
  source = '',
): Promise<void> {
  if (!options.replace) return;
  await confirm(options, async () => {
    // A store that is not here may be on another server, and is replaced all the same.
    const loss = await unless(['STORE_NOT_FOUND'], withItsEntries(remote, store));
    return `Replace the store ${store}${loss ?? ', if it exists'}${source}?`;
  });
}

export function restoredOutcome(store: string, restored: RestoreResponse__Output, source = ''): Outcome {
  const entries = restored.entries.toNumber();
  const positions = plainPositions(restored.positions);
  const resumes = positions.length > 0 ? ` It resumes at ${showPositions(positions)}.` : '';
  return {
    data: { store, entries, positions },
    line: `Restored ${counted(entries, 'entry')} into ${store}${source}.${resumes}`,
  };
}

function parsePartition(text: string): RestoreOptions['partition'] {
  const [index, count] = /^(\d{1,9})\/(\d{1,9})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index !== undefined && count !== undefined && index < count) return { index, count };
  throw new InvalidArgumentError('Write INDEX/COUNT, with the index counted from 0.');
}
