import { once } from 'node:events';
import type { Command } from 'commander';
import { pino } from 'pino';
import { systemClock } from '../base/clock.js';
import { MIB } from '../base/limits.js';
import { repositoryAt } from '../checkpoint/repository-url.js';
import type { CheckpointOptions } from '../host/checkpoints.js';
import { Host } from '../host/host.js';
import { formatAddress, parseAddress } from '../server/listen.js';
import { GrpcServer } from '../server/server.js';
import { addSettings, type Settings, settingsFrom } from './settings.js';

export function addServeCommand(program: Command): void {
  addSettings(program.command('serve').description('Run the server.')).action((flags) =>
    serve(settingsFrom(flags)),
  );
}

async function serve(settings: Settings): Promise<void> {
  const addresses = settings.listen.map(parseAddress);
  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  process.umask(0o077);
  const log = pino(pino.destination({ sync: true }));
  const host = await Host.start({
    dataDirectory: settings.data,
    clock: systemClock,
    log,
    bufferBytes: settings.bufferMib * MIB,
    minFreeBytes: settings.minFreeMib * MIB,
    futureMs: settings.maxFuture,
    checkpoints: await checkpointOptions(settings),
  });
  const server = new GrpcServer(host, log);
  const bound: string[] = [];
  for (const address of addresses) bound.push(formatAddress(await server.listen(address)));
  log.info({ addresses: bound }, 'Ready');

  await stopped;
  await server.drain();
  await host.stop();
  log.info('Stopped');
  // Connections that never closed would keep the process alive.
  process.exit(0);
}

async function checkpointOptions(settings: Settings): Promise<CheckpointOptions | undefined> {
  const url = settings.checkpoints;
  if (url === undefined) return undefined;
  return {
    repository: await repositoryAt(url),
    intervalMs: settings.checkpointInterval,
    retention: { keep: settings.checkpointKeep, maxAgeMs: settings.checkpointMaxAge },
    deleteOnDrop: settings.deleteCheckpointsOnDrop,
  };
}
