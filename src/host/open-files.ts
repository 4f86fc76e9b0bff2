import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { existsSync, readdirSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import { EbbError } from '../base/errors.js';
import { openFileLimit } from '../base/node-internals.js';

/** The data file, its lock file, the journal, and one that is open briefly, such as a directory being synced. */
const FILES_PER_STORE = 4;
/**
 * A third of the unused descriptors, and at most this many, stay free for flushes, compaction and snapshots or
 * checkpoints.
 */
const MOST_FOR_WORK = 160;
/** Stores leave an eighth of the shared descriptors to connections, and at most this many. */
const MOST_KEPT_FOR_CONNECTIONS = 256;
const WARN_EVERY_MS = 60_000;
/** The diagnostics channel on which Node reports each connection that any listener of the process accepts. */
const ACCEPTED = 'net.server.socket';
const REMEDY = 'Raise the hard limit (`ulimit -n`, LimitNOFILE in systemd, --ulimit nofile in Docker)';

/**
 * Shares the limit on open files (`ulimit -n`) between stores and connections. If they used it up,
 * a store that serves could not start its next journal file.
 */
export class OpenFiles {
  private readonly limit = openFileLimit();
  /** The number of descriptors for stores and connections together. */
  private readonly shared: number;
  private connections = 0;
  private quietUntilMs = 0;

  constructor(
    private readonly countStores: () => number,
    private readonly log: Logger,
  ) {
    const unused = this.limit - (existsSync('/dev/fd') ? readdirSync('/dev/fd').length : 0);
    this.shared = unused - Math.min(MOST_FOR_WORK, Math.ceil(unused / 3));
    subscribe(ACCEPTED, this.admit);
  }

  /** How many stores may be open beside the present connections. */
  get maxStores(): number {
    const kept = Math.min(MOST_KEPT_FOR_CONNECTIONS, this.shared / 8);
    return Math.floor((this.shared - Math.max(kept, this.connections)) / FILES_PER_STORE);
  }

  refusal(): EbbError {
    return new EbbError(
      'LIMIT_REACHED',
      `The server's limit of ${this.limit} open files (ulimit -n) has room for ${this.maxStores} stores ` +
        `beside its connections, of which it has ${this.connections}. ${REMEDY} and restart it, or drop a store.`,
    );
  }

  close(): void {
    unsubscribe(ACCEPTED, this.admit);
  }

  private readonly admit = (message: unknown): void => {
    const { socket } = message as { socket: Socket };
    const { limit, connections } = this;
    if (connections + FILES_PER_STORE * this.countStores() < this.shared) {
      this.connections++;
      socket.once('close', () => this.connections--);
      return;
    }
    socket.destroy();
    if (performance.now() < this.quietUntilMs) return;
    this.quietUntilMs = performance.now() + WARN_EVERY_MS;
    this.log.warn({ limit, connections }, `Refused a connection at the limit on open files. ${REMEDY}`);
  };
}
