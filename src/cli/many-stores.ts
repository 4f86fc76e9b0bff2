// Commands that take a pattern or --all in place of a store. No store's name can hold `*` or `?`.
import type { Command } from 'commander';
import { messageOf, quote } from '../base/errors.js';
import { CommandFailure, ExitCode, usageError } from './failure.js';
import { counted, note, type Outcome, type OutputOptions, printLines, report, showCount } from './output.js';
import type { Remote } from './remote.js';

const ALL = '*';

export interface SelectionOptions {
  readonly all?: boolean;
}

export function withStoreSelection(command: Command): Command {
  return command
    .argument('[store]', "a store, or a pattern in quotes such as 'orders-*'")
    .option('--all', "all of the server's stores");
}

/** Returns the name or the pattern that the arguments give. */
export function selectionOf(named: string | undefined, { all }: SelectionOptions): string {
  if (all && named !== undefined) throw usageError('Give a store or --all, but not both.');
  if (!all && named === undefined)
    throw usageError("Name a store, or give a pattern such as 'orders-*' or --all.");
  return named ?? ALL;
}

export function isPattern(selection: string): boolean {
  return /[*?]/.test(selection);
}

export function matching(pattern: string, stores: readonly string[]): string[] {
  const source = pattern
    .replace(/[^\w*?-]/g, '\\$&')
    .replaceAll('?', '.')
    .replace(/\*+/g, '.*');
  const expression = new RegExp(`^${source}$`);
  return stores.filter((store) => expression.test(store));
}

/** Returns the server's stores that match, less its stale copies of those that have moved away. */
export function heldMatching(pattern: string, listed: { stores: string[]; moved: string[] }): string[] {
  const moved = matching(pattern, listed.moved);
  if (moved.length > 0) note(`Left out, since another server has taken them: ${moved.join(', ')}.`);
  return matching(pattern, listed.stores).filter((store) => !moved.includes(store));
}

/** Throws if none matches, so that a backup job does not succeed with nothing. */
export async function storesMatching(remote: Remote, pattern: string): Promise<string[]> {
  const stores = heldMatching(pattern, await remote.call('ListStores', {}));
  if (stores.length === 0) throw noneMatches('The server holds no store', pattern);
  return stores;
}

export function noneMatches(statement: string, pattern: string): CommandFailure {
  const which = pattern === ALL ? '' : ` that matches ${quote(pattern)}`;
  return new CommandFailure(`${statement}${which}. See: ebbstore stores`, ExitCode.notFound);
}

/**
 * Runs `work` on one store after another, and reports each as it ends. A failure does not stop the rest. The exit code
 * is the one that all failures share, or 1 if they differ.
 */
export async function forEachStore(
  stores: readonly string[],
  options: OutputOptions,
  work: (store: string) => Promise<Outcome>,
): Promise<void> {
  const results: object[] = [];
  const failed = new Map<string, number>();
  let silence: CommandFailure | undefined;
  for (const store of stores) {
    try {
      // Each further call to a server that has stopped answering would wait for the timeout.
      if (silence) throw silence;
      const { data, line } = await work(store);
      results.push(data);
      if (!options.json) printLines([line]);
    } catch (thrown) {
      const failure = thrown instanceof CommandFailure ? thrown : new CommandFailure(messageOf(thrown));
      if (failure.exitCode === ExitCode.unavailable && !failure.reason) silence = failure;
      results.push({ store, error: failure.message, reason: failure.reason });
      failed.set(store, failure.exitCode);
      note(`error: ${store}: ${failure.message}`);
    }
  }
  report(options, results, () => []);
  if (failed.size === 0) return;
  note(
    `error: ${showCount(failed.size)} of ${counted(stores.length, 'store')} failed: ${[...failed.keys()].join(', ')}`,
  );
  const codes = [...new Set(failed.values())];
  process.exitCode = codes.length === 1 ? codes[0] : ExitCode.failed;
}
