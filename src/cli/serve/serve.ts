import type { Command } from 'commander';
import { addSettings } from './settings.js';

export function addServeCommand(program: Command): void {
  addSettings(program.command('serve').description('Run the server.')).action(async (flags) => {
    // Loaded late, so that the other commands start quickly.
    const { runServer } = await import('./run-server.js');
    await runServer(flags);
  });
}
