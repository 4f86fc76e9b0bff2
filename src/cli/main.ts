#!/usr/bin/env node
// The `ebbstore` program. `program.ts` loads the module of the named command, from `serve/` for the server or from
// `commands/` for all others. Commands reach a server through `remote.ts` and `connection.ts`, read and write files
// through `files.ts`, and print through `output.ts`. This file turns their errors into a message and an exit code.
import { Command, CommanderError } from 'commander';
import { EbbError, messageOf } from '../base/errors.js';
import { printable } from '../base/text.js';
import { VERSION } from '../base/version.js';
import { acceptBeforeCommand, commandWord } from './connection-options.js';
import { explainPlatformError } from './errors/platform-errors.js';
import { forCommandLine } from './errors/rewording.js';
import { CommandFailure, ExitCode } from './failure.js';
import { addCommandsFor } from './program.js';

const program = new Command('ebbstore')
  .description('Keyed state with TTL, timers and checkpoints for stream workers, over gRPC.')
  .version(VERSION)
  // Otherwise a key or a value such as -V would be taken for the program's own option.
  .enablePositionalOptions()
  .exitOverride()
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) })
  .addHelpText('afterAll', '\nExit codes: 0 done, 1 failed, 2 wrong usage, 3 not found, 4 unavailable.');

function exitCodeOf(error: unknown): number {
  if (error instanceof CommandFailure) return error.exitCode;
  if (!(error instanceof EbbError)) return ExitCode.failed;
  if (error.reason === 'REPOSITORY_UNAVAILABLE') return ExitCode.unavailable;
  return error.reason === 'CHECKPOINT_NOT_FOUND' ? ExitCode.notFound : ExitCode.failed;
}

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') process.stderr.write(`error: ${error.message}\n`);
  process.exit(error.code === 'EPIPE' ? 0 : ExitCode.failed);
});

try {
  acceptBeforeCommand(program);
  await addCommandsFor(program, commandWord(process.argv.slice(2)));
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : ExitCode.usage);
  // Clear the line, which may still hold a progress bar.
  if (process.stderr.isTTY) process.stderr.write('\r\u001b[K');
  const message =
    explainPlatformError(error) ??
    (error instanceof EbbError ? forCommandLine(error.message) : messageOf(error));
  process.stderr.write(`error: ${printable(message)}\n`, () => process.exit(exitCodeOf(error)));
}
