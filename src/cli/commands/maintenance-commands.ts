import type { Command } from 'commander';
import { quote } from '../../base/errors.js';
import { type ConfirmOptions, confirm, hasTerminal, withItsEntries, yesOption } from '../confirm.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { CommandFailure, ExitCode, usageError } from '../failure.js';
import { counted, report, showSize } from '../output.js';
import { progressBar } from '../progress.js';
import { Remote } from '../remote.js';

interface RelabelOptions extends RemoteOptions, ConfirmOptions {
  readonly codec?: string;
  readonly mapKeyCodec?: string;
}

export function addMaintenanceCommands(program: Command): void {
  remoteCommand(program, 'sweep <store>', 'Remove all expired entries now.').action(sweep);
  remoteCommand(program, 'compact <store>', 'Give free space back to the file system.').action(compact);
  remoteCommand(program, 'verify [store]', 'Check a store, or all, for damage.').action(verify);
  remoteCommand(program, 'drop <store> [state]', 'Delete a store, or one of its states. Asks first.')
    .addOption(yesOption())
    .action(drop);
  remoteCommand(program, 'relabel <store> <state>', "Rename a state's codecs, and change none of its bytes.")
    .option('--codec <name>', "the values' new codec, which must read the old bytes; '' for none")
    .option('--map-key-codec <name>', "the map keys' new codec, which must write the same bytes; '' for none")
    .addOption(yesOption())
    .action(relabel);
}

async function sweep(store: string, options: RemoteOptions): Promise<void> {
  const swept = await Remote.with(options, (remote) => remote.call('Sweep', { store }));
  const entriesCleanedUp = swept.entriesCleanedUp.toNumber();
  report(
    options,
    { store, entriesCleanedUp },
    () => `Removed ${counted(entriesCleanedUp, 'expired entry')} from ${store}.`,
  );
}

async function compact(store: string, options: RemoteOptions): Promise<void> {
  const compacted = await Remote.with(options, (remote) => remote.call('Compact', { store }));
  const diskBytesBefore = compacted.diskBytesBefore.toNumber();
  const diskBytesAfter = compacted.diskBytesAfter.toNumber();
  report(
    options,
    { store, diskBytesBefore, diskBytesAfter },
    () => `Compacted ${store} from ${showSize(diskBytesBefore)} to ${showSize(diskBytesAfter)}.`,
  );
}

async function verify(named: string | undefined, options: RemoteOptions): Promise<void> {
  const results: { store: string; problems: string[] }[] = [];
  await Remote.with(options, async (remote) => {
    const stores = named === undefined ? (await remote.call('ListStores', {})).stores : [named];
    const bar = progressBar('Verifying', stores.length);
    try {
      for (const store of stores) {
        results.push({ store, problems: await problemsOf(remote, store) });
        bar.increment();
      }
    } finally {
      bar.stop();
    }
  });
  const lines = results.flatMap(({ store, problems }) =>
    (problems.length > 0 ? problems : ['sound']).map((finding) => `${store}: ${finding}`),
  );
  report(options, results, () => (lines.length > 0 ? lines : 'No stores.'));
  if (results.some(({ problems }) => problems.length > 0)) process.exitCode = ExitCode.failed;
}

async function problemsOf(remote: Remote, store: string): Promise<string[]> {
  try {
    return (await remote.call('Verify', { store })).problems;
  } catch (error) {
    if (error instanceof CommandFailure && error.reason === 'CORRUPT_STORE') return [error.message];
    throw error;
  }
}

async function drop(
  store: string,
  state: string | undefined,
  options: RemoteOptions & ConfirmOptions,
): Promise<void> {
  const what = state === undefined ? `the store ${store}` : `the state ${state} of ${store}`;
  if (!options.yes && !hasTerminal())
    throw usageError(`There is no terminal to ask on. Give --yes to drop ${what}.`);
  await Remote.with(options, async (remote) => {
    const ask = async (): Promise<string> => {
      if (state !== undefined) await remote.descriptorOf(store, state);
      return `Drop ${what}${await withItsEntries(remote, store, state)}?`;
    };
    await confirm(options, ask, 'Nothing was dropped.');
    if (state === undefined) await remote.call('DropStore', { store });
    else await remote.call('DropState', { store, state });
  });
  report(options, { store, state }, () => `Dropped ${what}.`);
}

async function relabel(store: string, state: string, options: RelabelOptions): Promise<void> {
  const { codec, mapKeyCodec } = options;
  if (codec === undefined && mapKeyCodec === undefined)
    throw usageError('Give --codec, --map-key-codec or both.');
  await Remote.with(options, async (remote) => {
    await confirm(options, async () => {
      const stored = await remote.descriptorOf(store, state);
      const changes = (['codec', 'mapKeyCodec'] as const).flatMap((field) => {
        const name = options[field];
        return name === undefined
          ? []
          : `the ${field} of ${state} in ${store} from ${quote(stored[field])} to ${quote(name)}`;
      });
      return `Change ${changes.join(' and ')}, and convert no entry?`;
    });
    await remote.call('RelabelState', { store, state, codec, mapKeyCodec });
  });
  report(options, { store, state, codec, mapKeyCodec }, () => `Relabelled the state ${state} of ${store}.`);
}
