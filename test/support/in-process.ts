import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import type { Clock } from '../../src/base/clock.js';
import { FileRepository } from '../../src/checkpoint/repository/file-repository.js';
import { Host } from '../../src/host/host.js';
import { GrpcServer } from '../../src/server/server.js';
import { ManualClock } from './manual-clock.js';
import { RawClient } from './raw-client.js';
import { testDirectory, testPacer } from './storage.js';

export const START_MS = 1_700_000_000_000;

/** A real file repository whose calls the test can watch, hold or fail. */
export class WatchedRepository extends FileRepository {
  /** Runs before and after each call. Throwing after it is an answer that was lost. */
  intercept = async (_call: string, _name: string, _when: 'before' | 'after'): Promise<void> => {};

  constructor(root: string) {
    super(root);
    // The methods are those of another instance, so that one call is not seen as two.
    const real = new FileRepository(root);
    for (const call of ['read', 'swap', 'upload', 'download', 'list', 'listing', 'remove']) {
      this[call] = async (name, ...rest) => {
        await this.intercept(call, name, 'before');
        const result = await real[call](name, ...rest);
        await this.intercept(call, name, 'after').catch(async (error) => {
          // Or its file would stay open.
          if (call === 'download' && result) await buffer(result);
          throw error;
        });
        return result;
      };
    }
  }
}

/** The whole server inside the test's process, on a clock that the test moves. It stops with the test. */
export class InProcessServer {
  readonly directory = testDirectory();
  readonly address = `unix:${join(this.directory, 'sock')}`;
  readonly logs = [];
  host: Host;
  client: RawClient;
  repository: WatchedRepository;
  server: GrpcServer | undefined;

  /** `repository` is a directory, `security` is the gRPC server's, and `pacer` the host's. The rest are the host's checkpoint options. */
  static async start(
    options = {},
    clock = new ManualClock(START_MS),
    hostClock = (): Clock => clock,
  ): Promise<InProcessServer> {
    const server = new InProcessServer(options, clock, hostClock);
    onTestFinished(() => server.stop());
    await server.start();
    return server;
  }

  private constructor(
    public options,
    readonly clock: ManualClock,
    /** Gives the clock that the host sees, at each start. */
    private readonly hostClock: () => Clock,
  ) {}

  get dataDirectory(): string {
    return join(this.directory, 'data');
  }

  async start(): Promise<void> {
    const { repository: root, security, pacer, ...rest } = this.options;
    this.repository = root && new WatchedRepository(root);
    const defaults = { intervalMs: 60_000, retention: { keep: 3, maxAgeMs: undefined }, deleteOnDrop: false };
    const checkpoints = root && { ...defaults, repository: this.repository, ...rest };
    const log = pino({}, { write: (line) => this.logs.push(JSON.parse(line)) });
    this.host = await Host.start({
      dataDirectory: this.dataDirectory,
      clock: this.hostClock(),
      pacer: pacer ?? testPacer(),
      log,
      checkpoints,
    });
    this.server = new GrpcServer(this.host, log, security);
    await this.server.listen({ path: join(this.directory, 'sock') });
    this.client = new RawClient(this.address);
  }

  async stop(): Promise<void> {
    const { server } = this;
    if (!server) return;
    this.server = undefined;
    this.client.close();
    // Shutting down waits a moment for connections, on the clock.
    const ticking = setInterval(() => this.clock.advance(100), 20);
    await server.drain().finally(() => clearInterval(ticking));
    await this.host.stop();
  }

  async restart(options = this.options): Promise<void> {
    await this.stop();
    this.options = options;
    await this.start();
  }
}
