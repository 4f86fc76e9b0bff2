import type { Command } from 'commander';
import { z } from 'zod';
import { quote } from '../../../base/errors.js';
import type { CounterEdit } from '../../../gen/ebbstore/v1/CounterEdit.js';
import { NumberType } from '../../../gen/ebbstore/v1/NumberType.js';
import type { StateDescriptor__Output } from '../../../gen/ebbstore/v1/StateDescriptor.js';
import { jsonInt64 } from '../../../snapshot/jsonl/json-values.js';
import { type ConfirmOptions, confirm, yesOption } from '../../confirm.js';
import { CommandFailure, ExitCode, usageError } from '../../failure.js';
import { counted, report } from '../../output.js';
import { Remote } from '../../remote.js';
import { erasedIn, sendEdit } from '../send-edit.js';
import {
  type AddressOptions,
  addressing,
  checkAddress,
  checkStored,
  checkWrite,
  targetOf,
  type WriteOptions,
  writing,
} from './entry-address.js';
import { plainEntry, showContent } from './entry-output.js';

type CounterOptions = WriteOptions & ConfirmOptions;

const DECIMAL = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const number = z.number();
const stats = z.strictObject({
  count: z.int(),
  sum: number,
  min: number,
  max: number,
  mean: number,
  variance: number,
});

export function addEntryEditCommands(program: Command): void {
  addressing(program, 'delete <store> <state> [key]', 'Delete a key from one state, or one entry of a map.')
    .addOption(yesOption())
    .action(deleteEntry);
  const group = program
    .command('counter')
    .description('Correct an aggregate, or an entry of a map of counters.');
  writing(group, 'set <store> <state> <key> <number>', 'Replace its value. Give stats as JSON.')
    .addOption(yesOption())
    .action(correcting(false));
  writing(
    group,
    'add <store> <state> <key> <number>',
    'Fold a number in, as a program would, also into a window.',
  ).action(correcting(true));
}

function describeTarget(key: string | undefined, { mapKey, namespace }: AddressOptions): string {
  return [
    key === undefined ? '' : ` for the key ${quote(key)}`,
    namespace === undefined ? '' : ` in the namespace ${quote(namespace)}`,
    mapKey === undefined ? '' : ` under the map key ${quote(mapKey)}`,
  ].join('');
}

async function deleteEntry(
  store: string,
  state: string,
  key: string | undefined,
  options: AddressOptions & ConfirmOptions,
): Promise<void> {
  const where = describeTarget(key, options);
  const { entries } = await Remote.with(options, async (remote) => {
    const descriptor = await remote.descriptorOf(store, state);
    checkAddress(descriptor, key, options);
    const target = targetOf(descriptor, key, options);
    await confirm(options, () => `Delete all that ${state} of ${store} holds${where}?`);
    return erasedIn(await sendEdit(remote, { store, delete: { target } }));
  });
  if (entries <= 0) throw new CommandFailure(`${state} has no live entry${where}.`, ExitCode.notFound);
  report(options, { store, state, entries }, () => `Deleted ${counted(entries, 'entry')}.`);
}

function correcting(
  add: boolean,
): (store: string, state: string, key: string, text: string, options: CounterOptions) => Promise<void> {
  return async (store, state, key, text, options) => {
    const { result } = await Remote.with(options, async (remote) => {
      const descriptor = await remote.descriptorOf(store, state);
      const content = contentOf(descriptor, text, add);
      checkWrite(descriptor, key, options);
      const target = targetOf(descriptor, key, options);
      if (!add)
        await confirm(options, () => `Set ${state} of ${store}${describeTarget(key, options)} to ${text}?`);
      return sendEdit(remote, { store, counter: { target, add, ...content } });
    });
    checkStored(result);
    // An add to a window that closes gives no entry.
    const entry = result?.entry ?? null;
    report(options, { store, ...plainEntry({ state, entry }) }, () =>
      entry ? `It is now ${showContent(entry)}.` : `Added ${text}.`,
    );
  };
}

function contentOf(descriptor: StateDescriptor__Output, text: string, add: boolean): CounterEdit {
  const { name, aggregating, window } = descriptor;
  const reducing = descriptor.reducing ?? descriptor.map?.reducing;
  if (!reducing && !aggregating) throw usageError(`${name} holds no numbers. See: ebbstore put --help`);
  if (window && !add) throw usageError(`${name} has windows, which cannot be set. Use: ebbstore counter add`);
  if (aggregating?.stats && !add) return { stats: parseStats(name, text) };
  if (reducing && reducing.numberType !== NumberType.NUMBER_TYPE_DOUBLE) {
    const { data } = jsonInt64.safeParse(text);
    if (data === undefined) throw usageError(`${name} holds 64-bit integers, and ${quote(text)} is not one.`);
    return { int64Value: String(data) };
  }
  if (DECIMAL.test(text) && Number.isFinite(Number(text))) return { doubleValue: Number(text) };
  throw usageError(`${quote(text)} is not a finite number.`);
}

function parseStats(state: string, text: string): z.output<typeof stats> {
  try {
    return stats.parse(JSON.parse(text));
  } catch {
    const fields = Object.keys(stats.shape).join(', ');
    throw usageError(
      `${state} holds stats. Give JSON with ${fields}, as \`ebbstore get --json\` shows them.`,
    );
  }
}
