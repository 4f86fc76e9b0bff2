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
 * Asks for confirmation, and throws unless the answer is yes. The end of the input counts as no. With --yes or with
 * no terminal it returns without calling `ask`. `ask` returns the question, or undefined if nothing would be lost.
 */
export async function confirm(
  { yes }: ConfirmOptions,
  ask: () => Promise<string | undefined> | string | undefined,
  refusal = 'Nothing was changed.',
): Promise<void> {
  const question = !yes && hasTerminal() && (await ask());
  if (!question) return;
  process.stderr.write(`${printable(question)} [y/N] `);
  // Leave line editing to the terminal, so that Ctrl-C interrupts as usual.
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { done, value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (done) process.stderr.write('\n');
  if (done || !/^y(es)?$/i.test(value.trim())) throw new CommandFailure(refusal);
}

/** Returns a phrase for a question, such as `, with its 3 entries`, or '' if the store is damaged. */
export async function withItsEntries(remote: Remote, store: string, name?: string): Promise<string> {
  const described = await unless(['CORRUPT_STORE'], remote.call('DescribeStore', { store }));
  const states = described?.states.filter(({ state }) => name === undefined || state?.name === name);
  const entries = states?.reduce((sum, { entries }) => sum + entries.toNumber(), 0);
  return entries === undefined ? '' : `, with its ${counted(entries, 'entry')}`;
}
