import { type Command, InvalidArgumentError, Option } from 'commander';
import { LIMITS } from '../../base/limits.js';
import type { Partitioner } from '../../state/partitioners.js';
import { count, type PositionArgument, parsedBy, parsePosition, repeated } from '../arguments/parsers.js';
import { type ConfirmOptions, confirm, yesOption } from '../confirm.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { usageError } from '../failure.js';
import { counted, report } from '../output.js';
import { progressBar } from '../progress.js';
import { Remote } from '../remote.js';
import { prepareRescale, type RescalePlan, rescale } from './rescale.js';
import { partitionerOption } from './restore-options.js';

interface StorePosition extends PositionArgument {
  readonly store: string;
}

interface RescaleOptions extends RemoteOptions, ConfirmOptions {
  readonly from: number;
  readonly to: number;
  readonly partitioner: Partitioner;
  readonly into?: string;
  readonly keepPositions?: boolean;
  readonly position?: readonly StorePosition[];
  readonly positions: boolean;
}

const storeCount = parsedBy(
  count.refine((value) => value <= LIMITS.stores, `must be at most ${LIMITS.stores}`),
);

export function addRescaleCommand(program: Command): void {
  remoteCommand(
    program,
    'rescale <name>',
    'Turn the stores NAME-0, NAME-1, ... into more or fewer. Safe to run again.',
  )
    .summary('Turn a set of stores into more or fewer.')
    .requiredOption('--from <count>', 'how many stores there are', storeCount)
    .requiredOption('--to <count>', 'how many there shall be', storeCount)
    .addOption(partitionerOption().makeOptionMandatory())
    .option('--into <name>', 'build stores of another name, and leave the sources as they are')
    .option('--keep-positions', 'each store keeps the positions of the source with its number')
    .option(
      '--position <store:source=offset>',
      'where a new store resumes; can repeat',
      repeated(parseStorePosition),
    )
    .addOption(
      new Option('--no-positions', 'give the new stores no positions').conflicts([
        'position',
        'keepPositions',
      ]),
    )
    .addOption(yesOption())
    .action(run);
}

async function run(name: string, options: RescaleOptions): Promise<void> {
  const plan = planOf(name, options);
  const { sources, targets } = plan;
  const done = await Remote.with(options, async (remote) => {
    const earlier = await prepareRescale(remote, plan);
    const range = [...new Set([sources[0], sources.at(-1)])].join(' to ');
    if (sources[0] === targets[0])
      await confirm(
        options,
        () => `Replace ${counted(sources.length, 'store')}, ${range}, by ${targets.length}?`,
      );
    const bar = progressBar('Rescaling', sources.length + targets.length);
    return rescale(remote, plan, earlier, () => bar.increment()).finally(() => bar.stop());
  });
  const savepoints = done.savepoints.map(({ store, id }) => `${store}@${id}`);
  const lists = { Built: done.built, 'Built by an earlier run': done.alreadyBuilt, Dropped: done.dropped };
  report(options, { ...done, savepoints }, () => [
    ...Object.entries(lists).flatMap(([what, stores]) =>
      stores.length > 0 ? `${what}: ${stores.join(', ')}` : [],
    ),
    `The sources are kept as savepoints until you delete them: ${savepoints.join(', ')}`,
  ]);
}

function planOf(name: string, options: RescaleOptions): RescalePlan {
  const { from, to, partitioner, into = name, keepPositions, position = [], positions } = options;
  if (into === '') throw usageError('The name of the new stores is empty.');
  if (from === to && into === name) throw usageError('--from and --to are the same. There is nothing to do.');
  const numbered = (prefix: string, length: number): string[] =>
    Array.from({ length }, (_, index) => `${prefix}-${index}`);
  const targets = numbered(into, to);
  const stray = position.find(({ store }) => !targets.includes(store));
  if (stray) throw usageError(`--position names ${stray.store}, which is not one of the new stores.`);

  const positionsOf: RescalePlan['positionsOf'] = (target, predecessor) => {
    const kept = keepPositions ? (predecessor?.positions ?? []) : [];
    const stated = position.filter(({ store }) => store === target);
    return [...kept.filter(({ source }) => !stated.some((other) => other.source === source)), ...stated];
  };
  const isStated = keepPositions || position.length > 0 || !positions;
  return {
    sources: numbered(name, from),
    targets,
    partitioner,
    positionsOf: isStated ? positionsOf : undefined,
  };
}

function parseStorePosition(text: string): StorePosition {
  const [, store, position] = /^([^:]+):(.+)$/.exec(text) ?? [];
  if (store === undefined || position === undefined)
    throw new InvalidArgumentError('Write STORE:SOURCE=OFFSET.');
  return { store, ...parsePosition(position) };
}
