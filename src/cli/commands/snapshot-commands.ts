import type { Command } from 'commander';
import type { RestoreRequest } from '../../gen/ebbstore/v1/RestoreRequest.js';
import type { RestoreResponse__Output } from '../../gen/ebbstore/v1/RestoreResponse.js';
import type { SnapshotRequest } from '../../gen/ebbstore/v1/SnapshotRequest.js';
import type { SnapshotResponse__Output } from '../../gen/ebbstore/v1/SnapshotResponse.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { checkNotTerminal, outputPath, readAll, writeWhole } from '../files.js';
import { report, showSize } from '../output.js';
import { checkOverwrite } from '../overwrite.js';
import { withProgress } from '../progress.js';
import { Remote } from '../remote.js';
import {
  confirmReplace,
  type RestoreOptions,
  reportRestored,
  targetOf,
  withRestoreOptions,
} from './restore-options.js';

export function addSnapshotCommands(program: Command): void {
  remoteCommand(program, 'snapshot <store>', 'Save a store to a file, or to standard output for -.')
    .argument('<file>', 'the snapshot to write', outputPath)
    .action(snapshot);
  withRestoreOptions(
    remoteCommand(
      program,
      'restore <store> <files...>',
      'Build a store from snapshot files. Several are merged.',
    ),
  ).action(restore);
}

async function snapshot(store: string, file: string, options: RemoteOptions): Promise<void> {
  checkNotTerminal(file);
  await checkOverwrite(file, 'a snapshot');
  const sizeBytes = await Remote.with(options, (remote) => {
    async function* chunks(): AsyncGenerator<Buffer, void> {
      for await (const { chunk } of remote.stream<SnapshotRequest, SnapshotResponse__Output>('Snapshot', [
        { store },
      ])) {
        yield chunk;
      }
    }
    return writeWhole(file, file === '-' ? chunks() : withProgress('Saving', undefined, chunks()));
  });
  if (file !== '-')
    report(options, { store, file, sizeBytes }, () => `Saved ${store} to ${file} (${showSize(sizeBytes)}).`);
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
      reportRestored(store, restored, options);
    }
  });
}
