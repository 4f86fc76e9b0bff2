import type { Command } from 'commander';
import { duration } from '../../../base/durations.js';
import type { CheckpointRef } from '../../../checkpoint/catalog.js';
import { createRepository } from '../../../checkpoint/repository/repository.js';
import { repositoryAt } from '../../../checkpoint/repository/repository-url.js';
import type { Checkpoint__Output } from '../../../gen/ebbstore/v1/Checkpoint.js';
import { count, parseCheckpointRef, parsedBy } from '../../arguments/parsers.js';
import { type ConfirmOptions, confirm, yesOption } from '../../confirm.js';
import { type RemoteOptions, remoteCommand } from '../../connection.js';
import { CommandFailure, ExitCode, usageError } from '../../failure.js';
import {
  forEachStore,
  isPattern,
  type SelectionOptions,
  selectionOf,
  storesMatching,
  withStoreSelection,
} from '../../many-stores.js';
import { counted, type OutputOptions, report, showSize } from '../../output.js';
import { progressBar } from '../../progress.js';
import { Remote } from '../../remote.js';
import { checkpointTable, listCheckpoints, plainCheckpoint } from './checkpoint-listing.js';
import { addPurgeCommand } from './checkpoint-purge.js';
import { addRestoreCommand } from './checkpoint-restore.js';

interface PruneOptions extends RemoteOptions, ConfirmOptions {
  readonly dryRun?: boolean;
  readonly keep?: number;
  readonly maxAge?: number;
}

export function addCheckpointCommands(program: Command): void {
  const group = program
    .command('checkpoints')
    .description('List, take, restore, verify, delete, prune and purge checkpoints.');
  group
    .command('init')
    .description('Create and test a repository, for --require-repository. Needs no server.')
    .argument('<url>', 'file:PATH or s3://BUCKET/PREFIX')
    .option('--json', 'print JSON, for scripts')
    .action(init);
  remoteCommand(group, 'list [store]', 'List the checkpoints of a store, or of all.').action(list);
  withStoreSelection(remoteCommand(group, 'take', 'Take a checkpoint now.'))
    .option('--savepoint', 'make it self-contained, and keep it until it is deleted by hand')
    .action(take);
  addRestoreCommand(group);
  remoteCommand(group, 'verify', 'Restore checkpoints in scratch, and name those that are damaged.')
    .argument(
      '[checkpoint]',
      'STORE@ID, or STORE for all of its checkpoints (default: all)',
      parseCheckpointRef,
    )
    .action(verify);
  remoteCommand(group, 'delete', 'Delete a checkpoint or a savepoint. This never breaks another.')
    .argument('<checkpoint>', 'STORE@ID', parseCheckpointRef)
    .addOption(yesOption())
    .action(remove);
  remoteCommand(
    group,
    'prune [store]',
    "Apply retention now. Savepoints stay, and each store's last and last proven checkpoint.",
  )
    .option('--dry-run', 'only say what would go')
    .option('--keep <count>', "keep only the last so many (default: the server's retention)", parsedBy(count))
    .option(
      '--max-age <duration>',
      "how long to keep them (default: the server's setting)",
      parsedBy(duration),
    )
    .addOption(yesOption())
    .action(prune);
  addPurgeCommand(group);
}

async function init(url: string, options: OutputOptions): Promise<void> {
  const repository = await repositoryAt(url);
  const created = await createRepository(repository).finally(() => repository.close());
  report(options, { repository: repository.url, created }, () =>
    created
      ? `Created the repository ${repository.url}.`
      : `The repository ${repository.url} exists already.`,
  );
}

async function list(store: string | undefined, options: RemoteOptions): Promise<void> {
  const checkpoints = await Remote.with(options, (remote) => listCheckpoints(remote, store));
  report(options, checkpoints.map(plainCheckpoint), () =>
    checkpoints.length > 0 ? checkpointTable(checkpoints) : 'No checkpoints.',
  );
}

async function take(
  named: string | undefined,
  options: RemoteOptions & SelectionOptions & { savepoint?: boolean },
): Promise<void> {
  const selection = selectionOf(named, options);
  await Remote.with(options, async (remote) => {
    const takeOne = async (store: string): Promise<Checkpoint__Output> =>
      (await remote.call('TakeCheckpoint', { store, savepoint: options.savepoint }))
        .checkpoint as Checkpoint__Output;
    if (!isPattern(selection)) {
      const checkpoint = await takeOne(selection);
      return report(options, plainCheckpoint(checkpoint), () => checkpointTable([checkpoint]));
    }
    await forEachStore(await storesMatching(remote, selection), options, async (store) => {
      const checkpoint = await takeOne(store);
      const uploaded = showSize(checkpoint.uploadedBytes.toNumber());
      return {
        data: plainCheckpoint(checkpoint),
        line: `Took ${store}@${checkpoint.id} (${uploaded} uploaded).`,
      };
    });
  });
}

async function verify(named: CheckpointRef | undefined, options: RemoteOptions): Promise<void> {
  const results: (CheckpointRef & { entries?: number; problem?: string })[] = [];
  await Remote.with(options, async (remote) => {
    const refs = named?.id ? [named] : await listCheckpoints(remote, named?.store);
    if (refs.length === 0) throw new CommandFailure('There are no checkpoints to verify.', ExitCode.notFound);
    const bar = progressBar('Verifying', refs.length);
    try {
      for (const { store, id } of refs) {
        try {
          const { entries } = await remote.call('VerifyCheckpoint', { checkpoint: { store, id } });
          results.push({ store, id, entries: entries.toNumber() });
        } catch (error) {
          if (!(error instanceof CommandFailure)) throw error;
          if (error.reason === 'CORRUPT_SNAPSHOT') results.push({ store, id, problem: error.message });
          // Retention may have deleted a checkpoint that was listed a moment ago.
          else if (error.reason !== 'CHECKPOINT_NOT_FOUND' || named?.id) throw error;
        }
        bar.increment();
      }
    } finally {
      bar.stop();
    }
  });
  report(options, results, () =>
    results.map(
      ({ store, id, entries = 0, problem }) =>
        `${store}@${id}: ${problem ?? `sound, ${counted(entries, 'entry')}`}`,
    ),
  );
  if (results.some(({ problem }) => problem)) process.exitCode = ExitCode.failed;
}

async function remove(checkpoint: CheckpointRef, options: RemoteOptions & ConfirmOptions): Promise<void> {
  const { store, id } = checkpoint;
  await Remote.with(options, async (remote) => {
    await confirm(options, async () => {
      const found = (await listCheckpoints(remote, store)).find((listed) => listed.id === id);
      return found && `Delete the ${found.savepoint ? 'savepoint' : 'checkpoint'} ${store}@${id}?`;
    });
    await remote.call('DeleteCheckpoint', { checkpoint });
  });
  report(options, checkpoint, () => `Deleted ${store}@${id}.`);
}

async function prune(named: string | undefined, options: PruneOptions): Promise<void> {
  // An unset variable in a script must not widen this to all stores.
  if (named === '') throw usageError("The store's name is empty.");
  const { dryRun = false } = options;
  const { pruned, freedBytes } = await Remote.with(options, async (remote) => {
    const stores = named ? [named] : [...new Set((await listCheckpoints(remote)).map(({ store }) => store))];
    const ask = async (): Promise<string | undefined> => {
      const doomed = (await pruneStores(remote, stores, { ...options, dryRun: true })).pruned;
      if (doomed.length === 0) return undefined;
      const storeCount = new Set(doomed.map(({ store }) => store)).size;
      return `Delete ${counted(doomed.length, 'checkpoint')} of ${counted(storeCount, 'store')}?`;
    };
    if (!dryRun) await confirm(options, ask);
    return pruneStores(remote, stores, options);
  });
  report(options, { dryRun, pruned, freedBytes }, () => [
    ...pruned.map(({ store, id }) => `${store}@${id}`),
    `${dryRun ? 'Would delete' : 'Deleted'} ${counted(pruned.length, 'checkpoint')}, which ${dryRun ? 'frees' : 'freed'} ${showSize(freedBytes)}.`,
  ]);
}

async function pruneStores(
  remote: Remote,
  stores: readonly string[],
  { dryRun, keep, maxAge: maxAgeMs }: PruneOptions,
): Promise<{ pruned: CheckpointRef[]; freedBytes: number }> {
  const pruned: CheckpointRef[] = [];
  let freedBytes = 0;
  for (const store of stores) {
    const result = await remote.call('PruneCheckpoints', { store, dryRun, keep, maxAgeMs });
    pruned.push(...result.ids.map((id) => ({ store, id })));
    freedBytes += result.freedBytes.toNumber();
  }
  return { pruned, freedBytes };
}
