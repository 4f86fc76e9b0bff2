// Commands that read a snapshot or a checkpoint, and need no server.

import { type Command, Option } from 'commander';
import { systemClock } from '../../base/clock.js';
import { showTime } from '../../base/text.js';
import type { CheckpointRef } from '../../checkpoint/catalog.js';
import { offlineReader } from '../../checkpoint/offline-reader.js';
import { repositoryAt } from '../../checkpoint/repository/repository-url.js';
import { readSnapshots } from '../../snapshot/format/file.js';
import { exportLines } from '../../snapshot/jsonl/export-lines.js';
import type { Source } from '../../snapshot/source.js';
import { type Summary, summarize } from '../../snapshot/summary.js';
import { toPlain } from '../../state/schema/plain-descriptor.js';
import { showWindow } from '../../state/schema/window-text.js';
import { parseCheckpointRef } from '../arguments/parsers.js';
import { usageError } from '../failure.js';
import { checkDirectoryOf, outputPath, readAll, writeWhole } from '../files.js';
import {
  facts,
  type OutputOptions,
  plainPositions,
  report,
  showAge,
  showPositions,
  showShare,
  showSize,
  table,
} from '../output.js';
import { checkOverwrite } from '../overwrite.js';
import { withWorkDirectory } from '../work-directory.js';

interface SourceOptions extends OutputOptions {
  readonly checkpoint?: CheckpointRef;
  readonly checkpoints?: string;
  readonly output?: string;
}

export function addOfflineCommands(program: Command): void {
  const reading = (name: string, description: string): Command =>
    program
      .command(`${name} [file]`)
      .description(description)
      .option('--checkpoint <store[@id]>', 'read this checkpoint instead of a file', parseCheckpointRef)
      .addOption(new Option('--checkpoints <url>', 'the repository that has it').env('EBBSTORE_CHECKPOINTS'));
  reading('inspect', 'Summarize a snapshot or a checkpoint.')
    .option('--json', 'print JSON, for scripts')
    .action(inspect);
  reading('export', 'Write a snapshot or a checkpoint as JSON Lines.')
    .option('--output <file>', 'where to write', outputPath, '-')
    .action(exportSource);
}

async function withSources<T>(
  file: string | undefined,
  { checkpoint, checkpoints, output }: SourceOptions,
  read: (sources: AsyncIterable<Source>) => Promise<T>,
): Promise<T> {
  // A progress bar would be drawn among the output's lines, or over the bar of the next command in a pipe.
  const label = output === '-' ? undefined : 'Reading';
  if (file !== undefined && !checkpoint) return read(readSnapshots(await readAll(label, [file])));
  if (file !== undefined || !checkpoint || !checkpoints) {
    throw usageError(
      'Name either a snapshot file, or a --checkpoint and the --checkpoints repository that has it.',
    );
  }
  const repository = await repositoryAt(checkpoints);
  try {
    if (output) await checkDirectoryOf(output);
    return await withWorkDirectory('read', output ?? '-', (directory) =>
      read(offlineReader(repository, directory).sources([checkpoint])),
    );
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
    positions: plainPositions(positions),
    states: states.map(({ state, ...counts }) => ({ name: state.name, ...toPlain(state), ...counts })),
  };
}

function summaryLines({ header, states, timers }: Summary): string[] {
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
        'WINDOW',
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
        showWindow(state),
        toPlain(state).ttl,
        entries,
        showSize(sizeBytes),
        ...[ageMs?.newest, ageMs?.mean, ageMs?.oldest].map(showAge),
        ...[expired, expiredNow].map((count) => (state.window ? undefined : showShare(count, entries))),
        queuedExpiries,
      ]),
    ),
  ];
}

async function exportSource(
  file: string | undefined,
  options: SourceOptions & { output: string },
): Promise<void> {
  await checkOverwrite(options.output, 'an export', file);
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
