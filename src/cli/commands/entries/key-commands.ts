import type { Command } from 'commander';
import type { Event__Output } from '../../../gen/ebbstore/v1/Event.js';
import { bytesOf, type EncodingOptions, encodingOption } from '../../arguments/bytes.js';
import { type ConfirmOptions, confirm, yesOption } from '../../confirm.js';
import { type RemoteOptions, remoteCommand } from '../../connection.js';
import { CommandFailure, ExitCode } from '../../failure.js';
import { counted, paragraphs, printJsonLines, printLines, report } from '../../output.js';
import { pagesOf, Remote } from '../../remote.js';
import { erasedIn, sendEdit } from '../send-edit.js';
import {
  closedWindowTable,
  type DescriptorOf,
  entryTable,
  type FoundEntry,
  plainEntry,
  plainEvent,
  timerTable,
} from './entry-output.js';

type KeyOptions = RemoteOptions & EncodingOptions;

export function addKeyCommands(program: Command): void {
  const group = program.command('key').description('Show or erase all that a store holds under one key.');
  remoteCommand(group, 'show <store> <key>', 'Show its entries, timers and queued events. Renews no TTL.')
    .addOption(encodingOption())
    .action(show);
  remoteCommand(group, 'erase <store> <key>', 'Erase all of those.')
    .addOption(encodingOption())
    .addOption(yesOption())
    .action(erase);
}

async function show(store: string, text: string, options: KeyOptions): Promise<void> {
  const key = bytesOf(text, options);
  const entries: FoundEntry[] = [];
  const events: Event__Output[] = [];
  let isEmpty = true;
  const descriptors = await Remote.with(options, async (remote) => {
    for await (const page of pagesOf((pageToken) => remote.call('DescribeKey', { store, key, pageToken }))) {
      isEmpty &&= page.entries.length + page.events.length === 0;
      if (options.json) {
        const plain = page.entries.map((found) => ({ type: 'entry', ...plainEntry({ ...found, key }) }));
        await printJsonLines([...plain, ...page.events.map(plainEvent)]);
      } else {
        entries.push(...page.entries);
        events.push(...page.events);
      }
    }
    return remote.descriptorsOf(store);
  });
  if (isEmpty) throw new CommandFailure(`${store} holds nothing under that key.`, ExitCode.notFound);
  if (options.json) return;
  const descriptorOf: DescriptorOf = (state) => descriptors.get(state);
  const expired = entryTable(
    events.flatMap(({ namespace, expiry }) => (expiry ? { namespace, ...expiry } : [])),
    descriptorOf,
  );
  printLines(
    paragraphs(
      entryTable(entries, descriptorOf),
      timerTable(events),
      titled('Expired, and queued as events:', expired),
      titled('Closed windows, queued as events:', closedWindowTable(events, descriptorOf)),
    ),
  );
}

function titled(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [title, ...lines] : [];
}

async function erase(store: string, text: string, options: KeyOptions & ConfirmOptions): Promise<void> {
  const key = bytesOf(text, options);
  const edited = await Remote.with(options, async (remote) => {
    await confirm(options, () => `Erase all that ${store} holds under the key ${text}?`);
    return sendEdit(remote, { store, eraseKey: { key } });
  });
  const total = erasedIn(edited);
  report(
    options,
    { store, ...total },
    () =>
      `Erased ${counted(total.entries, 'entry')} and ${counted(total.timers, 'timer')}. ` +
      'Earlier snapshots and checkpoints keep what they hold.',
  );
}
