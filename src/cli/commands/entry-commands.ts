// Each `*-command.ts` or `*-commands.ts` file here adds commands to the program, and `../program.ts` lists those
// files. A command checks its arguments, calls the server through `Remote` or reads files, and prints with
// `../output.ts`. This file has get, put and scan. Every read is a peek, so looking at an entry never extends its
// life.
import { type Command, Option } from 'commander';
import { z } from 'zod';
import { duration } from '../../base/durations.js';
import { quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { showTime } from '../../base/text.js';
import type { Entry__Output } from '../../gen/ebbstore/v1/Entry.js';
import type { Operation } from '../../gen/ebbstore/v1/Operation.js';
import { Outcome } from '../../gen/ebbstore/v1/Outcome.js';
import type { Page__Output } from '../../gen/ebbstore/v1/Page.js';
import { Scope } from '../../gen/ebbstore/v1/Scope.js';
import type { StateDescriptor__Output } from '../../gen/ebbstore/v1/StateDescriptor.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import { count, parsedBy } from '../arguments.js';
import { bytesOf, type EncodingOptions, encodingOption } from '../byte-arguments.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { CommandFailure, ExitCode, unless, usageError } from '../failure.js';
import { checkNotTerminal, readAll } from '../files.js';
import { counted, facts, printJsonLines, printLines, report, showSize } from '../output.js';
import { pagesOf, Remote } from '../remote.js';
import { entryTable, type FoundEntry, plainEntry, showContent, timesOf } from './entry-output.js';

const TABLE_ROWS = 100;

interface ListOptions extends RemoteOptions, EncodingOptions {
  readonly limit?: number;
}

interface AddressOptions extends RemoteOptions, EncodingOptions {
  readonly namespace?: string;
  readonly mapKey?: string;
  readonly eventTime?: number;
}

interface PutOptions extends AddressOptions {
  readonly valueFile?: string;
  readonly ttl?: number;
  readonly ifAbsent?: boolean;
}

const timeMs = z
  .string()
  .regex(/^-?\d{1,15}$/, 'must be milliseconds since 1970')
  .refine((text) => !/^\d{10}$/.test(text), 'looks like seconds. Give milliseconds')
  .transform(Number);

export function addEntryCommands(program: Command): void {
  const addressing = (nameAndArguments: string, description: string): Command =>
    remoteCommand(program, nameAndArguments, description)
      .option('--namespace <bytes>', 'one of several instances under the key')
      .option('--map-key <bytes>', 'one entry of a map')
      .addOption(encodingOption());
  const limitOption = (): Option =>
    new Option(
      '--limit <count>',
      `stop after this many (default: ${TABLE_ROWS}, and all with --json)`,
    ).argParser(parsedBy(count));
  addressing('get <store> <state> [key]', "Show a key's entries in one state. Renews no TTL.")
    .option('--event-time <ms>', 'read as of this time, and not the event clock', parsedBy(timeMs))
    .addOption(limitOption())
    .addOption(new Option('--raw', "write the value's exact bytes, and nothing else").conflicts('json'))
    .action(get);
  addressing('put <store> <state> <key> [value]', 'Write a value or a map entry.')
    .option('--value-file <file>', "take the value's exact bytes from a file, or from standard input for -")
    .option('--ttl <duration>', "a TTL of its own, instead of the state's", parsedBy(duration))
    .option('--event-time <ms>', 'its time, which a state in event time needs', parsedBy(timeMs))
    .option('--if-absent', 'leave a live entry as it is, and fail')
    .action(put);
  remoteCommand(program, 'scan <store> <state>', "List a state's entries across keys. Renews no TTL.")
    .option('--prefix <bytes>', 'only keys that start with this')
    .addOption(encodingOption())
    .addOption(limitOption())
    .action(scan);
}

function addressOf(state: string, key: string | undefined, options: AddressOptions): Operation {
  const { namespace, eventTime: eventTimeMs } = options;
  return { state, key: bytesOf(key, options), namespace: bytesOf(namespace, options), eventTimeMs };
}

async function get(
  store: string,
  state: string,
  key: string | undefined,
  options: AddressOptions & ListOptions & { raw?: boolean },
): Promise<void> {
  if (options.raw) checkNotTerminal('-', 'A raw value');
  const read = { ...addressOf(state, key, options), peek: true };
  const mapKey = bytesOf(options.mapKey, options);
  await Remote.with(options, async (remote) => {
    const descriptor = await remote.descriptorOf(store, state);
    const { list, map, scope, window, timeDomain } = descriptor;
    if (options.eventTime !== undefined && timeDomain !== TimeDomain.TIME_DOMAIN_EVENT)
      throw usageError(`${state} is in processing time. Leave out --event-time.`);
    if (key === undefined && scope === Scope.SCOPE_KEYED) throw usageError(`${state} is keyed. Name a key.`);
    if (mapKey && !map) throw usageError(`${state} is not a map. Leave out --map-key.`);
    if (!list && (!map || mapKey)) {
      const { entry, asOfMs } = await remote.execute(store, { ...read, get: { mapKey } });
      if (!entry) throw absent(descriptor, key, options);
      return printEntry(entry, asOfMs?.toNumber(), options);
    }
    if (options.raw) throw usageError(`--raw writes one value, and ${state} holds many. Use --json.`);
    const pages = pagesOf(
      async (pageToken) =>
        (await remote.execute(store, { ...read, range: { pageToken } })).page as Page__Output,
    );
    if (!(await printPages(pages, (entry) => ({ entry }), window !== null, options)))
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
  asOfMs: number | undefined,
  options: RemoteOptions & { raw?: boolean },
): void {
  if (options.raw) process.stdout.write(entry.value ?? showContent(entry));
  else {
    report(options, { ...plainEntry({ entry }), asOfMs }, () =>
      facts({ Value: showContent(entry), ...timesOf(entry), 'As of': showTime(asOfMs) }),
    );
  }
}

async function scan(store: string, state: string, options: ListOptions & { prefix?: string }): Promise<void> {
  const keyPrefix = bytesOf(options.prefix, options);
  await Remote.with(options, async (remote) => {
    const pages = pagesOf((pageToken) => remote.call('Scan', { store, state, keyPrefix, pageToken }));
    const isWindowed = !options.json && (await remote.windowedStates(store)).has(state);
    if (!(await printPages(pages, (found) => found, isWindowed, options)) && !options.json)
      printLines(['No entries.']);
  });
}

/**
 * Prints the entries, and returns false if there were none. JSON is written page by page, one line for each entry, so
 * memory does not grow.
 */
async function printPages<Item>(
  pages: AsyncIterable<{ readonly entries: readonly Item[] }>,
  toFound: (item: Item) => FoundEntry,
  isWindowed: boolean,
  { json, limit = json ? Infinity : TABLE_ROWS }: ListOptions,
): Promise<boolean> {
  const rows: FoundEntry[] = [];
  let seen = 0;
  for await (const { entries } of pages) {
    const wanted = entries.slice(0, limit - seen).map(toFound);
    if (!json) rows.push(...wanted);
    else await printJsonLines(wanted.map(plainEntry));
    seen += entries.length;
    if (seen > limit) break;
  }
  const note = `Stopped after ${counted(limit, 'entry')}. Raise --limit, or use --json for all.`;
  if (!json) printLines([...entryTable(rows, () => isWindowed), ...(seen > limit ? [note] : [])]);
  return seen > 0;
}

async function put(
  store: string,
  state: string,
  key: string,
  text: string | undefined,
  options: PutOptions,
): Promise<void> {
  const { valueFile, ttl: ttlMs, eventTime: eventTimeMs, ifAbsent } = options;
  if ((text === undefined) === (valueFile === undefined))
    throw usageError('Give either a value or --value-file.');
  const value = valueFile === undefined ? bytesOf(text, options) : await readValue(valueFile);
  const mapKey = bytesOf(options.mapKey, options);
  const write = { ...addressOf(state, key, options), ttlMs, put: { value, mapKey, ifAbsent } };
  const result = await Remote.with(options, async (remote) => {
    const descriptor = await remote.descriptorOf(store, state);
    if (descriptor.window) throw usageError(`${state} has windows, which put cannot write. Use a client.`);
    if (descriptor.map?.reducing)
      throw usageError(`${state} is a map of counters, which put cannot write. Add to it from a client.`);
    if (!descriptor.value && !descriptor.map)
      throw usageError(`${state} is neither a value nor a map, which are what put writes.`);
    if (!descriptor.map !== !mapKey)
      throw usageError(
        mapKey ? `${state} is not a map. Leave out --map-key.` : `${state} is a map. Give --map-key.`,
      );
    if (descriptor.expiresWhole && ttlMs !== undefined)
      throw usageError(`${state} expires whole, so an entry has no TTL of its own. Leave out --ttl.`);
    if (descriptor.timeDomain === TimeDomain.TIME_DOMAIN_EVENT && eventTimeMs === undefined)
      throw usageError(`${state} is in event time. Give --event-time.`);
    return unless(['STORE_OWNED'], remote.execute(store, write));
  });
  if (!result)
    throw new CommandFailure(`${store} was claimed, so only its worker can write to it. (STORE_OWNED)`);
  if (result.outcome === Outcome.OUTCOME_EXISTS)
    throw new CommandFailure('Not stored: a live entry is there.');
  if (result.outcome === Outcome.OUTCOME_LATE)
    throw new CommandFailure(
      'Not stored: it has expired already on the event clock. Times are in milliseconds.',
    );
  const sizeBytes = value?.length ?? 0;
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
