import { join } from 'node:path';
import type { Command } from 'commander';
import { checkName } from '../../base/names.js';
import type { RestoreRequest } from '../../gen/ebbstore/v1/RestoreRequest.js';
import type { RestoreResponse__Output } from '../../gen/ebbstore/v1/RestoreResponse.js';
import type { SnapshotRequest } from '../../gen/ebbstore/v1/SnapshotRequest.js';
import type { SnapshotResponse__Output } from '../../gen/ebbstore/v1/SnapshotResponse.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { usageError } from '../failure.js';
import { checkNotTerminal, makeOutputDirectory, outputPath, readAll, writeWhole } from '../files.js';
import {
  forEachStore,
  isPattern,
  type SelectionOptions,
  selectionOf,
  storesMatching,
  withStoreSelection,
} from '../many-stores.js';
import { type Outcome, reportOutcome, showSize } from '../output.js';
import { checkOverwrite } from '../overwrite.js';
import { withProgress } from '../progress.js';
import { Remote } from '../remote.js';
import {
  confirmReplace,
  type RestoreOptions,
  restoredOutcome,
  targetOf,
  withRestoreOptions,
} from './restore-options.js';

export function addSnapshotCommands(program: Command): void {
  withStoreSelection(remoteCommand(program, 'snapshot', 'Save a store to a file, or several to a directory.'))
    .argument('[path]', 'the file to write, or - for standard output; for several stores, a directory')
    .usage('[options] <store | --all> <path>')
    .action(snapshot);
  withRestoreOptions(
    remoteCommand(
      program,
      'restore <store> <files...>',
      'Build a store from snapshot files. Several are merged.',
    ),
  ).action(restore);
}

async function snapshot(
  first: string | undefined,
  second: string | undefined,
  options: RemoteOptions & SelectionOptions,
): Promise<void> {
  const [named, given] = options.all && second === undefined ? [undefined, first] : [first, second];
  const selection = selectionOf(named, options);
  if (!given) throw usageError(`Name the ${isPattern(selection) ? 'directory' : 'file'} to write.`);
  const path = outputPath(given);
  if (isPattern(selection)) return snapshotMany(selection, path, options);
  checkNotTerminal(path);
  await checkOverwrite(path, 'a snapshot');
  const outcome = await Remote.with(options, (remote) => save(remote, selection, path));
  if (path !== '-') reportOutcome(options, outcome);
}

async function snapshotMany(pattern: string, directory: string, options: RemoteOptions): Promise<void> {
  if (directory === '-') throw usageError('Several stores need a directory, and not standard output.');
  await Remote.with(options, async (remote) => {
    const stores = await storesMatching(remote, pattern);
    await makeOutputDirectory(directory);
    await forEachStore(stores, options, async (store) => {
      // The name comes from the server, and must not lead out of the directory.
      checkName('store', store);
      const file = join(directory, `${store}.ebb`);
      await checkOverwrite(file, 'a snapshot');
      return save(remote, store, file);
    });
  });
}

async function save(remote: Remote, store: string, file: string): Promise<Outcome> {
  async function* chunks(): AsyncGenerator<Buffer, void> {
    for await (const { chunk } of remote.stream<SnapshotRequest, SnapshotResponse__Output>('Snapshot', [
      { store },
    ])) {
      yield chunk;
    }
  }
  const sizeBytes = await writeWhole(
    file,
    file === '-' ? chunks() : withProgress('Saving', undefined, chunks()),
  );
  return { data: { store, file, sizeBytes }, line: `Saved ${store} to ${file} (${showSize(sizeBytes)}).` };
}

async function restore(store: string, files: string[], options: RestoreOptions): Promise<void> {
  const target = targetOf(store, options);
  const chunks = await readAll('Restoring', files);
  async function* requests(): AsyncGenerator<RestoreRequest, void> {
    yield { target };
    for await (const chunk of chunks) yield { chunk };
    yield { finish: {} };
  }
  await Remote.with(options, async (remote) => {
    await confirmReplace(remote, store, options);
    for await (const restored of remote.stream<RestoreRequest, RestoreResponse__Output>(
      'Restore',
      requests(),
    )) {
      reportOutcome(options, restoredOutcome(store, restored));
    }
  });
}
