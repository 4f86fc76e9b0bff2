import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const EBBSTORE = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export interface ServerOptions {
  /** Default: a new one, which `dispose` removes. */
  directory?: string;
  /** Default: a Unix socket in the directory, which stays the same over restarts. */
  listen?: string[];
  args?: string[];
  env?: Record<string, string>;
  /** Runs the server through another program, such as `['strace', '-f']`. */
  through?: string[];
}

export function temporaryDirectory(): string {
  return mkdtempSync(join(tmpdir(), 'ebb-'));
}

/** The environment without the developer's own ebbstore, telemetry and AWS settings. */
export function cleanEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(EBBSTORE|OTEL|AWS)_/.test(name));
  return { ...Object.fromEntries(kept), AWS_EC2_METADATA_DISABLED: 'true' };
}

/** A real server process, on loopback or a Unix socket. */
export class TestServer {
  readonly directory: string;
  /** What it has logged, over all its restarts. */
  readonly logs: Record<string, unknown>[] = [];
  /** What it has written to stderr since its last start. */
  errorOutput = '';
  addresses: string[] = [];
  private child: ReturnType<typeof spawn> | undefined;
  private exited: Promise<unknown[]> = Promise.resolve([]);

  static async start(options: ServerOptions = {}): Promise<TestServer> {
    const server = new TestServer(options);
    try {
      await server.start();
    } catch (error) {
      await server.dispose();
      throw error;
    }
    return server;
  }

  private constructor(readonly options: ServerOptions) {
    this.directory = options.directory ?? temporaryDirectory();
  }

  get address(): string {
    return this.addresses[0] as string;
  }

  get dataDirectory(): string {
    return join(this.directory, 'data');
  }

  get pid(): number {
    return this.child?.pid as number;
  }

  /** Starts it again after `stop`. Rejects with its error output if it exits instead. */
  async start(): Promise<void> {
    const { listen = [`unix:${join(this.directory, 'sock')}`], args = [], env, through = [] } = this.options;
    const serve = [
      'serve',
      '--data',
      this.dataDirectory,
      ...listen.flatMap((at) => ['--listen', at]),
      ...args,
    ];
    const [command, ...rest] = [...through, process.execPath, EBBSTORE, ...serve];
    const child = spawn(command as string, rest, { env: { ...cleanEnvironment(), ...env } });
    this.child = child;
    this.exited = once(child, 'close');
    const kill = (): unknown => child.kill('SIGKILL');
    process.once('exit', kill);
    child.once('close', () => process.off('exit', kill));
    this.errorOutput = '';
    child.stderr.on('data', (chunk) => {
      this.errorOutput += chunk;
    });
    await new Promise<void>((resolve, reject) => {
      this.exited.then(
        ([code]) => reject(new Error(`The server exited with ${code}: ${this.errorOutput}`)),
        reject,
      );
      createInterface(child.stdout).on('line', (line) => {
        const entry = JSON.parse(line);
        this.logs.push(entry);
        if (entry.msg !== 'Ready') return;
        this.addresses = entry.addresses;
        resolve();
      });
    });
  }

  signal(signal: NodeJS.Signals): void {
    this.child?.kill(signal);
  }

  /** Gives the exit code, or null if the signal killed it. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.signal(signal);
    return (await this.exited)[0] as number | null;
  }

  async restart(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    await this.stop(signal);
    await this.start();
  }

  async dispose(): Promise<void> {
    await this.stop('SIGKILL');
    if (!this.options.directory) rmSync(this.directory, { recursive: true, force: true });
  }
}
