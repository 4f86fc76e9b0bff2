// The servers under test. Each listens on a Unix socket in a scratch directory, and ends with the benchmark.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const EBBSTORE = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const TICK_MS = 10;
const SAMPLE_MS = 100;
/** An idle store flushes by itself, after some seconds, if it has this much. */
const UNFLUSHED_BYTES = 1 << 20;

const running = new Set<Server>();
process.once('exit', () => {
  for (const server of running) server.discard();
});
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

export class Server {
  readonly directory = mkdtempSync(join(tmpdir(), 'ebb-bench-'));
  readonly socket = join(this.directory, 'sock');
  readonly address = `unix:${this.socket}`;
  private child: ChildProcess | undefined;

  /** Resolves once it prints a line that matches `ready`. */
  static async start(commandFor: (server: Server) => readonly string[], ready: RegExp): Promise<Server> {
    const server = new Server(commandFor, ready);
    running.add(server);
    await server.launch();
    return server;
  }

  private constructor(
    private readonly commandFor: (server: Server) => readonly string[],
    private readonly ready: RegExp,
  ) {}

  /** Starts the process, again after `kill`. */
  launch(): Promise<void> {
    const [command = '', ...args] = this.commandFor(this);
    const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'] });
    this.child = child;
    const said: string[] = [];
    return new Promise<void>((resolve, reject) => {
      child.once('error', (cause) => reject(new Error(`Cannot run ${command}. Is it on PATH?`, { cause })));
      child.once('close', () => reject(new Error(`${command} exited:\n${said.slice(-10).join('\n')}`)));
      for (const output of [child.stdout, child.stderr]) {
        createInterface(output).on('line', (line) => (this.ready.test(line) ? resolve() : said.push(line)));
      }
    });
  }

  get pid(): number {
    return this.child?.pid ?? 0;
  }

  /** Memory that the kernel cannot take back, as it can the page cache. */
  anonymousBytes(): number {
    return 1024 * Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${this.pid}/status`, 'utf8'))?.[1]);
  }

  /** The most anonymous memory that it held while `work` ran. */
  async peakDuring(work: Promise<unknown>): Promise<number> {
    let peakBytes = this.anonymousBytes();
    const sampling = setInterval(() => {
      peakBytes = Math.max(peakBytes, this.anonymousBytes());
    }, SAMPLE_MS);
    await work.finally(() => clearInterval(sampling));
    return peakBytes;
  }

  /** Reads its data files once. Some virtual machines take back page cache that has lain unused for minutes. */
  async warmCache(): Promise<void> {
    for (const path of this.files(/data\.mdb$/))
      await finished(createReadStream(path, { highWaterMark: 1 << 20 }).resume());
  }

  cpuMs(): number {
    const fields = readFileSync(`/proc/${this.pid}/stat`, 'utf8')
      .replace(/^.*\) /, '')
      .split(' ');
    return TICK_MS * (Number(fields[11]) + Number(fields[12]));
  }

  /** Waits until it has finished its background work, a flush or a forked rewrite included, so that the next side pays for none. */
  async settle(): Promise<void> {
    const hasChildren = (): boolean =>
      readFileSync(`/proc/${this.pid}/task/${this.pid}/children`, 'utf8') !== '';
    const hasJournal = (): boolean => this.journalSizes().some((sizeBytes) => sizeBytes > UNFLUSHED_BYTES);
    for (let attempt = 0; attempt < 200; attempt++) {
      const beforeMs = this.cpuMs();
      await delay(300);
      if (this.cpuMs() - beforeMs <= 2 * TICK_MS && !hasChildren() && !hasJournal()) return;
    }
  }

  journalSizes(): number[] {
    return this.files(/journal-\d+\.log$/).map(
      (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0,
    );
  }

  async kill(signal: NodeJS.Signals): Promise<void> {
    const exited = this.child?.exitCode === null ? once(this.child, 'exit') : undefined;
    this.child?.kill(signal);
    await exited;
  }

  async stop(): Promise<void> {
    await this.kill('SIGTERM');
    this.discard();
  }

  private files(pattern: RegExp): string[] {
    const names = readdirSync(this.directory, { recursive: true, encoding: 'utf8' });
    return names.filter((name) => pattern.test(name)).map((name) => join(this.directory, name));
  }

  discard(): void {
    running.delete(this);
    this.child?.kill('SIGKILL');
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** EBBSTORE_BENCH_NODE_FLAGS reaches the server alone, for `--cpu-prof`. */
export function startEbbstore(flagsFor: (server: Server) => readonly string[] = () => []): Promise<Server> {
  const nodeFlags = process.env.EBBSTORE_BENCH_NODE_FLAGS?.split(' ') ?? [];
  return Server.start(
    (server) => [
      ...[process.execPath, ...nodeFlags, EBBSTORE, 'serve'],
      ...['--data', join(server.directory, 'data'), '--listen', server.address, ...flagsFor(server)],
    ],
    /"Ready"/,
  );
}

/** As durable as ebbstore: every write is fsynced before its answer. */
export function startRedis(): Promise<Server> {
  return Server.start(
    ({ directory, socket }) => [
      ...['redis-server', '--port', '0', '--unixsocket', socket, '--dir', directory],
      ...['--appendonly', 'yes', '--appendfsync', 'always', '--save', ''],
    ],
    /ready to accept/i,
  );
}

export function startIdleServer(): Promise<Server> {
  const script = fileURLToPath(new URL('idle-server.ts', import.meta.url));
  return Server.start(({ address }) => [process.execPath, '--import', 'tsx', script, address], /Ready/);
}

/** A single member, which fsyncs every write. etcd wants its sockets named like hosts, in its working directory. */
export function startEtcd(): Promise<Server> {
  const [client, peer] = ['unix://client:0', 'unix://peer:0'];
  return Server.start(
    ({ directory }) => [
      ...['env', '--chdir', directory, 'etcd', '--data-dir', 'data', '--initial-cluster', `default=${peer}`],
      ...['--listen-client-urls', client, '--advertise-client-urls', client],
      ...['--listen-peer-urls', peer, '--initial-advertise-peer-urls', peer],
    ],
    /ready to serve client requests/,
  );
}
