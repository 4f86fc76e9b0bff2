// A server shows that it is alive by renewing one small object in the repository, whatever number of stores it holds.
import { randomUUID } from 'node:crypto';
import { readFile, readlink } from 'node:fs/promises';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { z } from 'zod';
import { type Clock, pause } from '../../base/clock.js';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { EbbError, quote } from '../../base/errors.js';
import type { Manifest } from '../manifest/manifest.js';
import { type Repository, repositoryUnavailable } from '../repository/repository.js';

const PREFIX = '.lease-';
const MIN_PERIOD_MS = 1000;
const MAX_PERIOD_MS = 10_000;
/** A lease lasts for this many periods and this much more, so that a renewal can fail and clocks can differ. */
const PERIODS = 3;
const SLACK_MS = 2000;

const recordSchema = z.object({
  host: z.string(),
  dataDirectory: z.string(),
  pid: z.int().positive(),
  /** Names the boot and the namespace in which `pid` has its meaning. */
  pidScope: z.string().optional(),
  expiresAtMs: z.int(),
});

type LeaseRecord = z.output<typeof recordSchema>;

export class Lease {
  /** Names this process in the manifests of the stores that it holds. */
  readonly server = randomUUID();
  private readonly periodMs: number;
  private renewedAtMs = -Infinity;
  private isReleased = false;
  private readonly mutex = new Semaphore();
  private readonly pidScope = readPidScope();

  constructor(
    private readonly repository: Repository,
    private readonly clock: Clock,
    private readonly dataDirectory: string,
    checkpointIntervalMs: number,
  ) {
    this.periodMs = Math.min(MAX_PERIOD_MS, Math.max(MIN_PERIOD_MS, checkpointIntervalMs));
  }

  /** Renews the lease, unless it was renewed within the last half period. */
  hold(): Promise<void> {
    return this.mutex.run(async () => {
      const { repository, clock, dataDirectory, periodMs } = this;
      const startMs = clock.monotonicMs();
      if (this.isReleased || startMs - this.renewedAtMs < periodMs / 2) return;
      const record: LeaseRecord = {
        host: hostname(),
        dataDirectory,
        pid: process.pid,
        pidScope: await this.pidScope,
        expiresAtMs: Math.max(clock.nowMs(), clock.wallMs()) + PERIODS * periodMs + SLACK_MS,
      };
      const path = pathOf(this.server);
      const version = (await repository.read(path))?.version;
      if (!(await repository.swap(path, version, Buffer.from(JSON.stringify(record)))))
        throw repositoryUnavailable("this server's lease was changed by another");
      this.renewedAtMs = startMs;
    });
  }

  /** Renews the lease in each period in which it is needed, until the signal aborts. */
  async keepAlive(isNeeded: () => boolean, log: Logger, signal: AbortSignal): Promise<void> {
    for (let isFailing = false; !signal.aborted; await pause(this.clock, this.periodMs, signal)) {
      if (!isNeeded()) continue;
      try {
        await this.hold();
        isFailing = false;
      } catch (err) {
        if (!isFailing) log.warn({ err }, 'Could not renew the lease. Other servers may open its stores');
        isFailing = true;
      }
    }
  }

  /** Removes the lease, so that other servers can open this server's stores at once. */
  release(): Promise<void> {
    return this.mutex.run(async () => {
      this.isReleased = true;
      if (this.renewedAtMs > -Infinity) await this.repository.remove(pathOf(this.server));
    });
  }

  /** Throws STORE_OWNED if another server holds the store and its lease is still live. */
  async checkFree({ store, holder }: Manifest): Promise<void> {
    if (!holder || holder.server === this.server) return;
    const record = await this.liveRecordOf(holder.server);
    if (!record) return;
    const name = `${quote(record.host)} (process ${record.pid}, data in ${quote(record.dataDirectory)})`;
    const leftMs = record.expiresAtMs - this.clock.nowMs();
    throw new EbbError(
      'STORE_OWNED',
      `The store ${quote(store)} is held by the server on ${name}. Work there, or stop that server. ` +
        `If it has died, try again in ${Math.ceil(leftMs / 1000)} s.`,
      { holder: name, retry_after_ms: `${leftMs}` },
    );
  }

  /** Removes the leases that crashed servers left. */
  async removeDead(): Promise<void> {
    for (const name of await this.repository.list('heads')) {
      const server = name.startsWith(PREFIX) ? name.slice(PREFIX.length) : this.server;
      if (server !== this.server && !(await this.liveRecordOf(server)))
        await this.repository.remove(pathOf(server));
    }
  }

  private async liveRecordOf(server: string): Promise<LeaseRecord | undefined> {
    const stored = await this.repository.read(pathOf(server));
    const record = stored && parseRecord(stored.content);
    if (!record || record.expiresAtMs <= this.clock.nowMs()) return undefined;
    const isOnThisMachine = record.pidScope !== undefined && record.pidScope === (await this.pidScope);
    return isOnThisMachine && !isRunning(record.pid) ? undefined : record;
  }
}

function pathOf(server: string): string {
  return `heads/${PREFIX}${server}`;
}

/** A damaged lease counts as expired. If its server is alive, the next renewal repairs it. */
function parseRecord(content: Buffer): LeaseRecord | undefined {
  try {
    return recordSchema.parse(JSON.parse(content.toString()));
  } catch {
    return undefined;
  }
}

function readPidScope(): Promise<string | undefined> {
  return Promise.all([
    readFile('/proc/sys/kernel/random/boot_id', 'utf8'),
    readlink('/proc/self/ns/pid'),
  ]).then(
    ([boot, namespace]) => `${boot.trim()} ${namespace}`,
    () => undefined,
  );
}

/** Signal 0 is never delivered. It only asks whether the process exists. */
function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
