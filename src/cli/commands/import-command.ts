import type { Command } from 'commander';
import { systemClock } from '../../base/clock.js';
import { Pacer } from '../../base/concurrency/pacer.js';
import { capture } from '../../snapshot/capture/capture.js';
import { writeSnapshot } from '../../snapshot/format/file.js';
import { importLines } from '../../snapshot/jsonl/import-lines.js';
import { StoreBuilder } from '../../store/builder/store-builder.js';
import { checkDirectoryOf, checkNotTerminal, outputPath, readAll, writeWhole } from '../files.js';
import { counted, type OutputOptions, report, showSize } from '../output.js';
import { checkOverwrite } from '../overwrite.js';
import { withWorkDirectory } from '../work-directory.js';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('Build a snapshot file from JSON Lines.')
    .argument('<lines>', 'the JSON Lines, or - for standard input')
    .argument('<file>', 'the snapshot to write, or - for standard output', outputPath)
    .option('--json', 'print JSON, for scripts')
    .action(importSource);
}

async function importSource(input: string, file: string, options: OutputOptions): Promise<void> {
  checkNotTerminal(file);
  await checkDirectoryOf(file);
  await checkOverwrite(file, 'a snapshot', input);
  const chunks = await readAll('Importing', [input]);
  await withWorkDirectory('import', file, async (directory) => {
    const builder = new StoreBuilder(directory);
    try {
      const { store, entries, expired } = await importLines(builder, chunks, systemClock.nowMs());
      const { session } = await builder.view();
      const sizeBytes = await writeWhole(
        file,
        writeSnapshot(capture(store, session, new Pacer(systemClock))),
      );
      if (expired > 0) process.stderr.write(`warning: ${counted(expired, 'entry')} had expired already.\n`);
      if (file === '-') return;
      report(
        options,
        { file, entries, expired, sizeBytes },
        () => `Read ${counted(entries, 'entry')}, and wrote ${file} (${showSize(sizeBytes)}).`,
      );
    } finally {
      await builder.close();
    }
  });
}
