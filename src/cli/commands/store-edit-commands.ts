import type { Command } from 'commander';
import { duration, formatDuration } from '../../base/durations.js';
import { quote } from '../../base/errors.js';
import { showTime } from '../../base/text.js';
import { jsonInt64 } from '../../snapshot/jsonl/json-values.js';
import { type Moment, parseTime, timeMsOf } from '../arguments/moments.js';
import { parsedBy } from '../arguments/parsers.js';
import { type ConfirmOptions, confirm, yesOption } from '../confirm.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { usageError } from '../failure.js';
import { note, report } from '../output.js';
import { Remote } from '../remote.js';
import { sendEdit } from './send-edit.js';

type EditOptions = RemoteOptions & ConfirmOptions;

export function addStoreEditCommands(program: Command): void {
  const editing = (nameAndArguments: string, description: string): Command =>
    remoteCommand(program, nameAndArguments, description).addOption(yesOption());
  editing('ttl <store> <state>', "Change a state's TTL, for the entries that it holds too.")
    .argument('<duration>', "the new TTL, or 'none'", (text) =>
      text === 'none' ? text : parsedBy(duration)(text),
    )
    .action(ttl);
  editing('position <store> <source>', 'Set the offset at which a worker resumes a source.')
    .argument('<offset>', 'the offset of the next record to read', parsedBy(jsonInt64))
    .option(
      '--new-log',
      'the source was created anew, as a Kafka topic can be, and the offset is in the new one',
    )
    .option('--create', 'allow a source that the store does not know')
    .action(position);
  editing('watermark <store>', 'Advance the watermark, which cannot be undone.')
    .argument('[time]', "'now', '20m ago', a timestamp, or milliseconds since 1970", parseTime)
    .option('--input <name>', 'advance only this input')
    .option('--idle', 'leave that input out of the watermark until it advances again')
    .action(watermark);
  editing(
    'release <store>',
    'Return a claimed store to shared use, so that any client can write to it.',
  ).action(release);
}

async function ttl(
  store: string,
  state: string,
  wanted: number | 'none',
  options: EditOptions,
): Promise<void> {
  const ttlMs = wanted === 'none' ? undefined : wanted;
  const show = (ms: number | undefined): string => (ms === undefined ? 'none' : formatDuration(ms));
  const previousTtlMs = await Remote.with(options, async (remote) => {
    const storedMs = (await remote.descriptorOf(store, state)).ttl?.ttlMs.toNumber();
    await confirm(options, () =>
      (ttlMs ?? Infinity) < (storedMs ?? Infinity)
        ? `Change the TTL of ${state} in ${store} from ${show(storedMs)} to ${show(ttlMs)}? Older entries expire for good.`
        : undefined,
    );
    await sendEdit(remote, { store, ttl: { state, ttlMs } });
    return storedMs;
  });
  report(
    options,
    { store, state, ttlMs, previousTtlMs },
    () => `Changed the TTL of ${state} in ${store} from ${show(previousTtlMs)} to ${show(ttlMs)}.`,
  );
  if (ttlMs === previousTtlMs) return;
  note(
    'Change it in each program and configuration file that declares the state, too. One that declares the old TTL is ' +
      'refused, or sets it back if it has `update`.',
  );
}

async function position(
  store: string,
  source: string,
  wanted: bigint,
  options: EditOptions & { newLog?: boolean; create?: boolean },
): Promise<void> {
  const { newLog, create } = options;
  const offset = String(wanted);
  const { previous, isReplayLate } = await Remote.with(options, async (remote) => {
    const { positions, watermarkMs } = await remote.call('DescribeStore', { store });
    const stored = positions.find((each) => each.source === source)?.offset.toBigInt();
    const isBack = !newLog && stored !== undefined && wanted < stored;
    const effect = isBack
      ? 'The records in between are applied again.'
      : 'Unread records before it are skipped.';
    await confirm(
      options,
      () => `Move ${quote(source)} of ${store} from ${stored ?? 'its start'} to ${offset}? ${effect}`,
    );
    await sendEdit(remote, { store, position: { source, offset, newLog, create } });
    return { previous: stored?.toString(), isReplayLate: isBack && watermarkMs !== undefined };
  });
  report(
    options,
    { store, source, offset, previousOffset: previous },
    () =>
      `${store} resumes at ${source}=${offset}${previous === undefined ? '' : `. It was at ${previous}`}.`,
  );
  if (isReplayLate) {
    note(
      'warning: The watermark has not moved back, so older records are late when they are read again. To replay them, ' +
        `run: ebbstore checkpoints restore ${store} --at TIME --replace`,
    );
  }
}

async function watermark(
  store: string,
  time: Moment | undefined,
  options: EditOptions & { input?: string; idle?: boolean },
): Promise<void> {
  const { input, idle } = options;
  if (!time === !idle) throw usageError('Give either a time or --idle.');
  if (idle && input === undefined) throw usageError('--idle needs --input.');
  const edited = await Remote.with(options, async (remote) => {
    const timeMs = time && (await timeMsOf(time, remote));
    const subject = `${input === undefined ? 'the watermark' : `the input ${quote(input)}`} of ${store}`;
    await confirm(
      options,
      () =>
        `${idle ? `Mark ${subject} as idle` : `Advance ${subject} to ${showTime(timeMs)}`}? ` +
        'State expires, windows close and earlier records become late, for good.',
    );
    return sendEdit(remote, { store, watermark: { input, ...(idle ? { idle: {} } : { timeMs }) } });
  });
  const watermarkMs = edited.result?.clocks?.watermarkMs?.toNumber();
  const eventClockMs = edited.result?.clocks?.eventClockMs?.toNumber();
  const pendingWatermarkMs = edited.pendingWatermarkMs?.toNumber();
  report(options, { store, watermarkMs, eventClockMs, pendingWatermarkMs }, () => {
    if (pendingWatermarkMs !== undefined)
      return `The watermark of ${store} moves to ${showTime(pendingWatermarkMs)} when its worker starts, and handles the events before that time.`;
    if (watermarkMs === undefined)
      return `${store} has no watermark yet, since another input has not reported.`;
    const held = `A timer holds the event clock at ${showTime(eventClockMs)}. See: ebbstore timers list ${store} --due`;
    return [
      `The watermark of ${store} is at ${showTime(watermarkMs)}.`,
      ...(eventClockMs === watermarkMs ? [] : [held]),
    ];
  });
}

async function release(store: string, options: EditOptions): Promise<void> {
  await Remote.with(options, async (remote) => {
    await confirm(options, () => `Let any client write to ${store}? Its last owner cannot resume.`);
    await sendEdit(remote, { store, release: {} });
  });
  report(
    options,
    { store },
    () => `${store} is shared: any client can write to it, until a worker claims it.`,
  );
}
