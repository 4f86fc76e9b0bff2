#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../base/errors.js';
import { VERSION } from '../base/version.js';
import { serveCommand } from './serve.js';

const program = new Command('ebbstore')
  .description('Keyed state with TTL, timers and snapshots for stream workers, over gRPC.')
  .version(VERSION)
  .addCommand(serveCommand());

try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${messageOf(error)}`);
}
