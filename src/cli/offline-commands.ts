// Commands that need no server.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { systemClock } from '../base/clock.js';
import { Catalog, type CheckpointRef } from '../checkpoint/catalog.js';
import { Heads } from '../checkpoint/heads.js';
import { repositoryAt } from '../checkpoint/repository-url.js';
import { capture } from '../snapshot/capture.js';
import { exportLines } from '../snapshot/export-lines.js';
import { readSnapshots, writeSnapshot } from '../snapshot/file.js';
import { importLines } from '../snapshot/import-lines.js';
import type { Source } from '../snapshot/source.js';
import { type Summary, summarize } from '../snapshot/summary.js';
import { toPlain } from '../state/plain-descriptor.js';
import { Draft } from '../store/draft.js';
import { parseCheckpointRef } from './arguments.js';
import { usageError } from './failure.js';
import { checkNotTerminal, readAll, writeWhole } from './files.js';
import {
  facts,
  type OutputOptions,
  report,
  showAge,
  showCount,
  showPositions,
  showSize,
  showTime,
  table,
} from './output.js';

interface SourceOptions extends OutputOptions {
  readonly checkpoint?: CheckpointRef;
  readonly checkpoints?: string;
}

export function addOfflineCommands(program: Command): void {
  const reading = (name: string, description: string): Command =>
    program
      .command(`${name} [file]`)
      .description(description)
      .option('--checkpoint <store[@id]>', 'read this checkpoint instead of a file', parseCheckpointRef)
      .addOption(new Option('--checkpoints <url>', 'the repository that has it').env('EBBSTORE_CHECKPOINTS'));
  reading('inspect', 'Summarize a snapshot or a checkpoint. Needs no server.')
    .option('--json', 'print JSON, for scripts')
    .action(inspect);
  reading('export', 'Write a snapshot or a checkpoint as JSON Lines. Needs no server.')
    .option('--output <file>', 'where to write', '-')
    .action(exportSource);
  program
    .command('import <lines> <file>')
    .description('Build a snapshot file from JSON Lines (- for standard input). Needs no server.')
    .option('--json', 'print JSON, for scripts')
    .action(importSource);
}

async function withSources<T>(
  file: string | undefined,
  { checkpoint, checkpoints }: SourceOptions,
  read: (sources: AsyncIterable<Source>) => Promise<T>,
): Promise<T> {
  if (file !== undefined && !checkpoint) return read(readSnapshots(await readAll('Reading', [file])));
  if (file !== undefined || !checkpoint || !checkpoints) {
    throw usageError(
      'Name either a snapshot file, or a --checkpoint and the --checkpoints repository that has it.',
    );
  }
  const repository = await repositoryAt(checkpoints);
  try {
    return await read(new Catalog(new Heads(repository)).sources([checkpoint]));
  } finally {
    repository.close();
  }
}

async function inspect(file: string | undefined, options: SourceOptions): Promise<void> {
  const summaries: Summary[] = [];
  await withSources(file, options, async (sources) => {
    for await (const source of sources) summaries.push(await summarize(source, systemClock.nowMs()));
  });
  for (const summary of summaries) report(options, plainSummary(summary), () => summaryLines(summary));
}

function plainSummary({
  header: { store, clockMs, progress, epoch, positions },
  states,
  timers,
}: Summary): object {
  return {
    store,
    clockMs,
    watermarkMs: progress.watermarkMs,
    eventClockMs: progress.eventClockMs,
    epoch,
    timers,
    positions: positions.map(({ source, offset }) => ({ source, offset: String(offset) })),
    states: states.map(({ state, ...counts }) => ({ name: state.name, ...toPlain(state), ...counts })),
  };
}

function summaryLines({ header, states, timers }: Summary): string[] {
  const share = (part: number, whole: number): string | undefined =>
    whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : undefined;
  return [
    ...facts({
      Store: header.store,
      Taken: header.options.manualClock ? `at ${header.clockMs} on a manual clock` : showTime(header.clockMs),
      Watermark: showTime(header.progress.watermarkMs),
      Positions: showPositions(header.positions),
      Timers: timers,
    }),
    '',
    ...table(
      [
        'STATE',
        'KIND',
        'TTL',
        'ENTRIES',
        'SIZE',
        'NEWEST',
        'MEAN AGE',
        'OLDEST',
        'EXPIRED THEN',
        'BY NOW',
        'EVENTS',
      ],
      states.map(({ state, entries, sizeBytes, ageMs, expired, expiredNow, queuedExpiries }) => [
        state.name,
        toPlain(state).kind,
        toPlain(state).ttl,
        entries,
        showSize(sizeBytes),
        ...[ageMs?.newest, ageMs?.mean, ageMs?.oldest].map(showAge),
        share(expired, entries),
        share(expiredNow, entries),
        queuedExpiries,
      ]),
    ),
  ];
}

async function exportSource(
  file: string | undefined,
  options: SourceOptions & { output: string },
): Promise<void> {
  await withSources(file, options, (sources) => {
    async function* lines(): AsyncGenerator<string, void> {
      let isFirst = true;
      for await (const source of sources) {
        if (!isFirst) throw usageError('The file holds several snapshots. Export one at a time.');
        isFirst = false;
        yield* exportLines(source);
      }
    }
    return writeWhole(options.output, lines());
  });
}

async function importSource(input: string, file: string, options: OutputOptions): Promise<void> {
  checkNotTerminal(file);
  const chunks = await readAll('Importing', [input]);
  // Beside the output, which needs about as much room: the usual temporary directory may be memory.
  const directory = await mkdtemp(join(file === '-' ? tmpdir() : dirname(file), '.ebbstore-import-'));
  const draft = new Draft(directory);
  try {
    const { store, entries, expired } = await importLines(draft, chunks, systemClock.nowMs());
    const sizeBytes = await draft.read((session) => writeWhole(file, writeSnapshot(capture(store, session))));
    if (file === '-') return;
    report(options, { file, entries, expired, sizeBytes }, () => [
      `Read ${showCount(entries)} entries, and wrote ${file} (${showSize(sizeBytes)}).`,
      ...(expired > 0
        ? [`${showCount(expired)} of them had expired already. Timestamps are in milliseconds.`]
        : []),
    ]);
  } finally {
    await draft.close();
    await rm(directory, { recursive: true, force: true });
  }
}
