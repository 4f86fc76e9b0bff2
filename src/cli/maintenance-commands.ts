import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { quote } from '../base/errors.js';
import { printable } from '../base/text.js';
import { type RemoteOptions, remoteCommand } from './connection.js';
import { CommandFailure, ExitCode, unless, usageError } from './failure.js';
import { counted, report, showSize } from './output.js';
import { progressBar } from './progress.js';
import { Remote } from './remote.js';

export function addMaintenanceCommands(program: Command): void {
  remoteCommand(program, 'sweep <store>', 'Remove all expired entries now.').action(sweep);
  remoteCommand(program, 'compact <store>', 'Give free space back to the file system.').action(compact);
  remoteCommand(program, 'verify [store]', 'Check a store, or all, for damage.').action(verify);
  remoteCommand(program, 'drop <store> [state]', 'Delete a store, or one of its states. Asks first.')
    .option('--yes', 'do not ask')
    .action(drop);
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
  options: RemoteOptions & { yes?: boolean },
): Promise<void> {
  const what = state === undefined ? `the store ${store}` : `the state ${state} of ${store}`;
  if (!options.yes) {
    if (!process.stdin.isTTY || !process.stderr.isTTY)
      throw usageError(`There is no terminal to ask on. Give --yes to drop ${what}.`);
    const entries = await Remote.with(options, (remote) => entriesOf(remote, store, state));
    const loss = entries === undefined ? '' : `, with its ${counted(entries, 'entry')}`;
    if (!(await isConfirmed(`Drop ${what}${loss}?`))) throw new CommandFailure('Nothing was dropped.');
  }
  await Remote.with<unknown>(options, (remote) =>
    state === undefined ? remote.call('DropStore', { store }) : remote.call('DropState', { store, state }),
  );
  report(options, { store, state }, () => `Dropped ${what}.`);
}

/** Undefined for a damaged store, which can still be dropped. */
async function entriesOf(
  remote: Remote,
  store: string,
  name: string | undefined,
): Promise<number | undefined> {
  const described = await unless(['CORRUPT_STORE'], remote.call('DescribeStore', { store }));
  const states = described?.states.filter(({ state }) => name === undefined || state?.name === name);
  if (name !== undefined && states?.length === 0)
    throw new CommandFailure(`${store} has no state ${quote(name)}.`, ExitCode.notFound);
  return states?.reduce((sum, { entries }) => sum + entries.toNumber(), 0);
}

/** The end of the input is a no. The terminal edits the line itself, so an interrupt works as anywhere. */
async function isConfirmed(question: string): Promise<boolean> {
  process.stderr.write(`${printable(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { done, value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (done) process.stderr.write('\n');
  return !done && /^y(es)?$/i.test(value.trim());
}
