import { once } from 'node:events';
import { Command, Option } from 'commander';
import { pino } from 'pino';
import { systemClock } from '../base/clock.js';
import { Host } from '../host/host.js';
import { formatAddress, parseAddress } from '../server/listen.js';
import { GrpcServer } from '../server/server.js';

interface ServeOptions {
  readonly data: string;
  readonly listen?: string[];
}

export function serveCommand(): Command {
  return new Command('serve')
    .description('Run the server.')
    .addOption(
      new Option('--data <directory>', 'where stores live').env('EBBSTORE_DATA').default('./ebbstore-data'),
    )
    .addOption(
      new Option('--listen <address>', 'host:port or unix:PATH; can repeat (default: 127.0.0.1:7411)')
        .env('EBBSTORE_LISTEN')
        .argParser((text, earlier: string[] = []) => [...earlier, ...text.split(',')]),
    )
    .action(serve);
}

async function serve({ data, listen = ['127.0.0.1:7411'] }: ServeOptions): Promise<void> {
  const addresses = listen.map(parseAddress);
  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  process.umask(0o077);
  const log = pino(pino.destination({ sync: true }));
  const host = await Host.start({ dataDirectory: data, clock: systemClock, log });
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
