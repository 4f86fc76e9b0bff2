// Each `*-command.ts` or `*-commands.ts` file in `commands/` adds commands to the program, and this file lists them. A
// command checks its arguments, calls the server through `Remote` or reads files, and prints with `output.ts`.
// Loading modules takes longer than running most commands, so only the named command's module is loaded.
import type { Command } from 'commander';

interface CommandModule {
  readonly heading: string;
  readonly names: readonly string[];
  readonly load: () => Promise<(program: Command) => void>;
}

export const MODULES: readonly CommandModule[] = [
  {
    heading: 'Server:',
    names: ['serve'],
    load: async () => (await import('./serve/serve.js')).addServeCommand,
  },
  {
    heading: 'Server:',
    names: ['health'],
    load: async () => (await import('./commands/health-command.js')).addHealthCommand,
  },
  {
    heading: 'Stores:',
    names: ['stores', 'describe'],
    load: async () => (await import('./commands/store-commands.js')).addStoreCommands,
  },
  {
    heading: 'Stores:',
    names: ['top'],
    load: async () => (await import('./commands/top-command.js')).addTopCommand,
  },
  {
    heading: 'Stores:',
    names: ['sweep', 'compact', 'verify', 'drop', 'relabel'],
    load: async () => (await import('./commands/maintenance-commands.js')).addMaintenanceCommands,
  },
  {
    heading: 'Stores:',
    names: ['ttl', 'position', 'watermark', 'release'],
    load: async () => (await import('./commands/store-edit-commands.js')).addStoreEditCommands,
  },
  {
    heading: 'Entries:',
    names: ['get', 'put', 'scan'],
    load: async () => (await import('./commands/entries/entry-commands.js')).addEntryCommands,
  },
  {
    heading: 'Entries:',
    names: ['key'],
    load: async () => (await import('./commands/entries/key-commands.js')).addKeyCommands,
  },
  {
    heading: 'Entries:',
    names: ['delete', 'counter'],
    load: async () => (await import('./commands/entries/entry-edit-commands.js')).addEntryEditCommands,
  },
  {
    heading: 'Entries:',
    names: ['timers'],
    load: async () => (await import('./commands/entries/timer-commands.js')).addTimerCommands,
  },
  {
    heading: 'Snapshots and checkpoints:',
    names: ['snapshot', 'restore'],
    load: async () => (await import('./commands/snapshot-commands.js')).addSnapshotCommands,
  },
  {
    heading: 'Snapshots and checkpoints:',
    names: ['checkpoints'],
    load: async () => (await import('./commands/checkpoints/checkpoint-commands.js')).addCheckpointCommands,
  },
  {
    heading: 'Snapshots and checkpoints:',
    names: ['rescale'],
    load: async () => (await import('./commands/rescale-command.js')).addRescaleCommand,
  },
  {
    heading: 'Without a server:',
    names: ['inspect', 'export'],
    load: async () => (await import('./commands/offline-commands.js')).addOfflineCommands,
  },
  {
    heading: 'Without a server:',
    names: ['import'],
    load: async () => (await import('./commands/import-command.js')).addImportCommand,
  },
];

/** Adds the command that `firstWord` names. If it names none, adds all commands, for the help or for a suggestion. */
export async function addCommandsFor(program: Command, firstWord = ''): Promise<void> {
  if (firstWord === '--version') return;
  const named = MODULES.find(({ names }) => names.includes(firstWord));
  for (const { heading, load } of named ? [named] : MODULES) (await load())(program.commandsGroup(heading));
  program.commandsGroup('Help:').helpCommand('help [command]', 'Explain a command.');
}
