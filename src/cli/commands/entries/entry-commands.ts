// get, put and scan. Every read is a peek, so looking at an entry never extends its life.
import { type Command, Option } from 'commander';
import { quote } from '../../../base/errors.js';
import { LIMITS } from '../../../base/limits.js';
import { showTime } from '../../../base/text.js';
import type { Entry__Output } from '../../../gen/ebbstore/v1/Entry.js';
import type { Page__Output } from '../../../gen/ebbstore/v1/Page.js';
import type { StateDescriptor__Output } from '../../../gen/ebbstore/v1/StateDescriptor.js';
import { TimeDomain } from '../../../gen/ebbstore/v1/TimeDomain.js';
import { bytesOf, type EncodingOptions, encodingOption } from '../../arguments/bytes.js';
import { epochMs, parsedBy } from '../../arguments/parsers.js';
import { type RemoteOptions, remoteCommand } from '../../connection.js';
import { CommandFailure, ExitCode, usageError } from '../../failure.js';
import { checkNotTerminal, readAll } from '../../files.js';
import { facts, printLines, report, showSize } from '../../output.js';
import { pagesOf, Remote } from '../../remote.js';
import { sendEdit } from '../send-edit.js';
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
import { entryTable, type FoundEntry, plainEntry, showContent, timesOf } from './entry-output.js';
import { decoded, encoded } from './ordered-codecs.js';
import { type Layout, type LimitOptions, limitOption, printPages } from './paged-output.js';

type ListOptions = RemoteOptions & EncodingOptions & LimitOptions;

interface PutOptions extends WriteOptions {
  readonly valueFile?: string;
  readonly ifAbsent?: boolean;
}

export function addEntryCommands(program: Command): void {
  addressing(program, 'get <store> <state> [key]', "Show a key's entries in one state. Renews no TTL.")
    .option('--event-time <ms>', 'read as of this time, and not the event clock', parsedBy(epochMs))
    .addOption(limitOption())
    .addOption(new Option('--raw', "write the value's exact bytes, and nothing else").conflicts('json'))
    .action(get);
  writing(program, 'put <store> <state> <key> [value]', 'Write a value or a map entry.')
    .option('--value-file <file>', "take the value's exact bytes from a file, or from standard input for -")
    .option('--if-absent', 'leave a live entry as it is, and fail')
    .action(put);
  remoteCommand(program, 'scan <store> <state>', "List a state's entries across keys. Renews no TTL.")
    .option('--prefix <bytes>', 'only keys that start with this')
    .addOption(encodingOption())
    .addOption(limitOption())
    .action(scan);
}

async function get(
  store: string,
  state: string,
  key: string | undefined,
  options: AddressOptions & ListOptions & { raw?: boolean },
): Promise<void> {
  if (options.raw) checkNotTerminal('-', 'A raw value');
  await Remote.with(options, async (remote) => {
    const descriptor = await remote.descriptorOf(store, state);
    const { list, map, timeDomain } = descriptor;
    if (options.eventTime !== undefined && timeDomain !== TimeDomain.TIME_DOMAIN_EVENT)
      throw usageError(`${state} is in processing time. Leave out --event-time.`);
    checkAddress(descriptor, key, options);
    const { mapKey, ...address } = targetOf(descriptor, key, options);
    const read = { ...address, peek: true };
    if (!list && (!map || mapKey)) {
      const { entry, asOfMs } = await remote.execute(store, { ...read, get: { mapKey } });
      if (!entry) throw absent(descriptor, key, options);
      return printEntry(entry, descriptor, asOfMs?.toNumber(), options);
    }
    if (options.raw) throw usageError(`--raw writes one value, and ${state} holds many. Use --json.`);
    const pages = pagesOf(
      async (pageToken) =>
        (await remote.execute(store, { ...read, range: { pageToken } })).page as Page__Output,
    );
    if (!(await printEntries(pages, (entry) => ({ entry }), descriptor, options)))
      throw absent(descriptor, key, options);
  });
}

function absent(
  { name, window, list, timeDomain }: StateDescriptor__Output,
  key: string | undefined,
  { eventTime }: AddressOptions,
): CommandFailure {
  const forKey = key === undefined ? '' : ` for ${quote(key)}`;
  if (!window || list) return new CommandFailure(`${name} has no live entry${forKey}.`, ExitCode.notFound);
  const clock = timeDomain === TimeDomain.TIME_DOMAIN_EVENT ? 'at the event clock. Try --event-time' : 'now';
  const when = eventTime === undefined ? clock : `at ${showTime(eventTime)}`;
  return new CommandFailure(
    `${name} has no window${forKey} ${when}. \`ebbstore key show\` lists all that the key holds.`,
    ExitCode.notFound,
  );
}

function printEntry(
  entry: Entry__Output,
  descriptor: StateDescriptor__Output,
  asOfMs: number | undefined,
  options: RemoteOptions & { raw?: boolean },
): void {
  if (options.raw) process.stdout.write(entry.value ?? showContent(entry));
  else {
    report(options, { ...plainEntry({ entry }), asOfMs }, () =>
      facts({ Value: showContent(decoded(entry, descriptor)), ...timesOf(entry), 'As of': showTime(asOfMs) }),
    );
  }
}

async function scan(store: string, state: string, options: ListOptions & { prefix?: string }): Promise<void> {
  const keyPrefix = bytesOf(options.prefix, options);
  await Remote.with(options, async (remote) => {
    const pages = pagesOf((pageToken) => remote.call('Scan', { store, state, keyPrefix, pageToken }));
    const descriptor = (await remote.descriptorsOf(store)).get(state);
    if (!(await printEntries(pages, (found) => found, descriptor, options)) && !options.json)
      printLines(['No entries.']);
  });
}

/** Prints the entries, and returns false if there were none. */
function printEntries<Item>(
  pages: AsyncIterable<{ readonly entries: readonly Item[] }>,
  toFound: (item: Item) => FoundEntry,
  descriptor: StateDescriptor__Output | undefined,
  options: ListOptions,
): Promise<boolean> {
  const layout: Layout<Item> = {
    noun: 'entry',
    plain: (item) => plainEntry(toFound(item)),
    table: (items) => entryTable(items.map(toFound), () => descriptor),
  };
  return printPages(pages, layout, options);
}

async function put(
  store: string,
  state: string,
  key: string,
  text: string | undefined,
  options: PutOptions,
): Promise<void> {
  const { valueFile, ifAbsent } = options;
  if ((text === undefined) === (valueFile === undefined))
    throw usageError('Give either a value or --value-file.');
  const fromFile = valueFile === undefined ? undefined : await readValue(valueFile);
  const sizeBytes = await Remote.with(options, async (remote) => {
    const descriptor = await remote.descriptorOf(store, state);
    const remedy = descriptor.list
      ? 'Use a client.'
      : `See: ebbstore counter ${descriptor.window ? 'add' : 'set'} --help`;
    if (descriptor.window) throw usageError(`${state} has windows, which put cannot write. ${remedy}`);
    if (descriptor.map?.reducing)
      throw usageError(`${state} is a map of counters, which put cannot write. ${remedy}`);
    if (!descriptor.value && !descriptor.map)
      throw usageError(`${state} is neither a value nor a map, which are what put writes. ${remedy}`);
    checkWrite(descriptor, key, options);
    const target = targetOf(descriptor, key, options);
    const value = fromFile ?? encoded(text, descriptor.codec, options);
    checkStored((await sendEdit(remote, { store, put: { target, value, ifAbsent } })).result);
    return value?.length ?? 0;
  });
  report(options, { store, state, sizeBytes }, () => `Stored ${showSize(sizeBytes)}.`);
}

async function readValue(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of await readAll(undefined, [file])) {
    chunks.push(chunk);
    sizeBytes += chunk.length;
    if (sizeBytes > LIMITS.valueBytes)
      throw new CommandFailure(`A value has at most ${showSize(LIMITS.valueBytes)}. (TOO_LARGE)`);
  }
  return Buffer.concat(chunks);
}
