// `ebbstore serve`. `settings.ts` merges the flags, the environment and the file that `config-file.ts` reads, and
// `stray-variables.ts` catches misspelled variables. This file then starts monitoring, the host and the gRPC server,
// and stops them on SIGTERM or SIGINT. `serve.ts` defines the command, and loads this file only when it runs.
import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';
import { systemClock } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';
import { repositoryAt } from '../../checkpoint/repository/repository-url.js';
import { declareStores } from '../../host/declare-stores.js';
import { Host } from '../../host/host.js';
import type { CheckpointOptions } from '../../host/schedules/checkpoint-schedule.js';
import { SteadyClock } from '../../host/steady-clock.js';
import { Monitoring } from '../../monitoring/monitoring.js';
import { telemetrySettings } from '../../monitoring/otel/environment.js';
import { checkExposure, isExposed, loadSecurity, type Security } from '../../server/admission/security.js';
import { type Address, formatAddress, parseAddress } from '../../server/listen.js';
import { GrpcServer } from '../../server/server.js';
import { usageError } from '../failure.js';
import { readConfig } from './config-file.js';
import { createLog } from './logging.js';
import { configPathFrom, type Settings, settingsFrom } from './settings.js';
import { checkVariables } from './stray-variables.js';

/**
 * V8 counts buffers against a limit that it sets by the heap, which is small here. By default, passing messages
 * would start a full collection several times a second, and each costs some 20 ms.
 */
const HEAP_HEADROOM = '--heap-growing-percent=200';
/**
 * With pretenuring, V8 allocates some of a unary call's objects in the old generation. They then keep the whole call in
 * memory until a full collection.
 */
const NO_PRETENURING = '--no-allocation-site-pretenuring';
/**
 * An operation passes through many small functions. Letting V8 inline more of them saves about an eighth of the main
 * thread's time, and costs more compiling while the server warms up.
 */
const INLINING = [
  '--max-inlined-bytecode-size=900',
  '--max-inlined-bytecode-size-cumulative=6000',
  '--max-inlined-bytecode-size-absolute=12000',
];

export async function runServer(flags: Record<string, unknown>): Promise<void> {
  for (const flag of [HEAP_HEADROOM, NO_PRETENURING, ...INLINING]) setFlagsFromString(flag);
  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const configPath = configPathFrom(flags);
  const config = configPath === undefined ? undefined : await readConfig(configPath);
  const settings = settingsFrom(flags, config?.settings);
  const log = await createLog(settings.logLevel);
  const { addresses, security, monitoring, checkpoints } = await prepare(settings, log).catch(
    (error: unknown) => {
      throw usageError(messageOf(error));
    },
  );

  process.umask(settings.sharedGroup ? 0o007 : 0o077);
  await monitoring.listen();
  const host = await Host.start({
    dataDirectory: settings.data,
    clock: new SteadyClock(systemClock, settings.data, log),
    log,
    bufferBytes: settings.bufferMib * MIB,
    minFreeBytes: settings.minFreeMib * MIB,
    futureMs: settings.maxFuture,
    checkpoints,
  });
  await declareStores(host, config?.stores ?? [], log);
  const server = new GrpcServer(host, log, security);
  await monitoring.observe(host, server.admission.traffic);
  const bound: string[] = [];
  for (const address of addresses) bound.push(formatAddress(await server.listen(address)));
  monitoring.ready(bound);
  if (!checkpoints)
    log.warn(
      'There is no checkpoint repository, so a lost disk loses every store. Give --checkpoints to keep copies',
    );
  log.info({ addresses: bound, ...monitoring.addresses }, 'Ready');

  await stopped;
  monitoring.drain();
  await server.drain();
  await monitoring.flush();
  await host.stop();
  monitoring.close();
  log.info('Stopped');
  // Connections that never closed would keep the process alive.
  process.exit(0);
}

interface Prepared {
  readonly addresses: Address[];
  readonly security: Security;
  readonly monitoring: Monitoring;
  readonly checkpoints: CheckpointOptions | undefined;
}

/** Validates the settings and loads what they name, so that a mistake is found before the data directory is touched. */
async function prepare(settings: Settings, log: Logger): Promise<Prepared> {
  const variables = checkVariables(settings);
  if (variables.length > 0) log.warn({ variables }, 'These variables are not settings, and are ignored');
  const telemetry = telemetrySettings(log);
  const addresses = settings.listen.map((text) => parseAddress(text.trim()));
  const [http, prometheus] = [settings.http, telemetry.prometheus].map((text) =>
    text === undefined ? undefined : parseAddress(text.trim()),
  );
  const security = await loadSecurity(settings);
  const all = [...addresses, http, prometheus].filter((address) => address !== undefined);
  for (const address of all) checkExposure(address, security);
  if (all.some(isExposed) && !security.tls)
    log.warn('Traffic beyond loopback is not encrypted. Give --tls-cert and --tls-key');
  for (const files of [security.tokens, security.tls]) files?.follow(systemClock, log);
  const monitoring = new Monitoring({
    http,
    // If both name one address, `--http` serves the metrics there already.
    prometheus: isDeepStrictEqual(http, prometheus) ? undefined : prometheus,
    httpHosts: settings.httpHost ?? [],
    grpc: addresses,
    telemetry,
    security,
    log,
  });
  return { addresses, security, monitoring, checkpoints: await checkpointOptions(settings) };
}

async function checkpointOptions(settings: Settings): Promise<CheckpointOptions | undefined> {
  if (settings.checkpoints === undefined) return undefined;
  return {
    repository: await repositoryAt(settings.checkpoints),
    mustExist: settings.requireRepository,
    intervalMs: settings.checkpointInterval,
    retention: { keep: settings.checkpointKeep, maxAgeMs: settings.checkpointMaxAge },
    deleteOnDrop: settings.deleteCheckpointsOnDrop,
  };
}
