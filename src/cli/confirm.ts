// Commands that destroy data ask first, if there is a terminal to ask on.
import { createInterface } from 'node:readline';
import { Option } from 'commander';
import { printable } from '../base/text.js';
import { CommandFailure, unless } from './failure.js';
import { counted } from './output.js';
import type { Remote } from './remote.js';

export interface ConfirmOptions {
  readonly yes?: boolean;
}

export function yesOption(): Option {
  return new Option('--yes', 'do not ask first on a terminal');
}

export function hasTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/**
 * Throws unless the answer is yes. `ask` runs only if somebody can answer, and gives no question if nothing
 * would be lost. The end of the input is a no.
 */
export async function confirm(
  { yes }: ConfirmOptions,
  ask: () => Promise<string | undefined> | string | undefined,
  refusal = 'Nothing was changed.',
): Promise<void> {
  const question = !yes && hasTerminal() && (await ask());
  if (!question) return;
  process.stderr.write(`${printable(question)} [y/N] `);
  // The terminal edits the line itself, so an interrupt works as anywhere.
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { done, value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (done) process.stderr.write('\n');
  if (done || !/^y(es)?$/i.test(value.trim())) throw new CommandFailure(refusal);
}

/** Such as `, with its 3 entries`, for a question. Empty if the store is damaged. */
export async function withItsEntries(remote: Remote, store: string, name?: string): Promise<string> {
  const described = await unless(['CORRUPT_STORE'], remote.call('DescribeStore', { store }));
  const states = described?.states.filter(({ state }) => name === undefined || state?.name === name);
  const entries = states?.reduce((sum, { entries }) => sum + entries.toNumber(), 0);
  return entries === undefined ? '' : `, with its ${counted(entries, 'entry')}`;
}
