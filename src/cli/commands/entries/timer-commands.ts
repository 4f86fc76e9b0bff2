import { type Command, Option } from 'commander';
import { quote } from '../../../base/errors.js';
import type { Event__Output } from '../../../gen/ebbstore/v1/Event.js';
import { TimeDomain } from '../../../gen/ebbstore/v1/TimeDomain.js';
import { bytesOf, type EncodingOptions, encodingOption } from '../../arguments/bytes.js';
import { type Moment, parseTime, timeMsOf } from '../../arguments/moments.js';
import { type ConfirmOptions, confirm, yesOption } from '../../confirm.js';
import { type RemoteOptions, remoteCommand } from '../../connection.js';
import { CommandFailure, ExitCode } from '../../failure.js';
import { printLines, report, showExactTime, table } from '../../output.js';
import { pagesOf, Remote } from '../../remote.js';
import { erasedIn, sendEdit } from '../send-edit.js';
import { domainOf, plainEvent, showKey, showNamespace } from './entry-output.js';
import { type LimitOptions, limitOption, printPages } from './paged-output.js';

interface DeleteOptions extends RemoteOptions, EncodingOptions, ConfirmOptions {
  readonly time: 'event' | 'processing';
  readonly namespace?: string;
}

export function addTimerCommands(program: Command): void {
  const group = program.command('timers').description("List a store's timers, or delete one.");
  remoteCommand(group, 'list <store>', 'List timers: those in event time first, and the earliest first.')
    .option('--due', 'only those that are due')
    .addOption(limitOption())
    .action(list);
  remoteCommand(group, 'delete <store> <key>', 'Delete one timer, so that it never fires.')
    .argument('<due>', 'its time as `timers list` shows it, or in milliseconds since 1970', parseTime)
    .addOption(
      new Option('--time <domain>', "the timer's clock")
        .choices(['event', 'processing'])
        .makeOptionMandatory(),
    )
    .option('--namespace <bytes>', "the timer's namespace")
    .addOption(encodingOption())
    .addOption(yesOption())
    .action(deleteTimer);
}

async function list(store: string, options: RemoteOptions & LimitOptions & { due?: boolean }): Promise<void> {
  await Remote.with(options, async (remote) => {
    const pages = pagesOf(async (pageToken) => {
      const { timers, nextPageToken } = await remote.call('ListTimers', {
        store,
        due: options.due,
        pageToken,
      });
      return { entries: timers, nextPageToken };
    });
    const hasAny = await printPages(pages, { noun: 'timer', plain: plainEvent, table: timersTable }, options);
    if (!hasAny && !options.json) printLines([options.due ? 'No timer is due.' : 'No timers.']);
  });
}

function timersTable(events: readonly Event__Output[]): string[] {
  const rows = events.flatMap(({ key, namespace, timer }) =>
    timer ? [[domainOf(timer), showKey(key), showNamespace(namespace), showExactTime(timer.timeMs)]] : [],
  );
  return rows.length > 0 ? table(['TIME', 'KEY', 'NAMESPACE', 'DUE'], rows) : [];
}

async function deleteTimer(store: string, text: string, due: Moment, options: DeleteOptions): Promise<void> {
  const address = { key: bytesOf(text, options), namespace: bytesOf(options.namespace, options) };
  const timeDomain =
    options.time === 'event' ? TimeDomain.TIME_DOMAIN_EVENT : TimeDomain.TIME_DOMAIN_PROCESSING;
  const { timers } = await Remote.with(options, async (remote) => {
    const timer = { timeDomain, timeMs: await timeMsOf(due, remote) };
    await confirm(
      options,
      () => `Delete that timer of the key ${quote(text)} from ${store}, so that it never fires?`,
    );
    return erasedIn(await sendEdit(remote, { store, deleteTimer: { ...address, timer } }));
  });
  if (timers === 0)
    throw new CommandFailure(
      `The key has no such timer. See: ebbstore timers list ${store}`,
      ExitCode.notFound,
    );
  report(options, { store, timers }, () => 'Deleted 1 timer.');
}
