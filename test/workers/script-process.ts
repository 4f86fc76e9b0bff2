import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { cleanEnvironment } from '../support/server.js';
import type { Run } from './script.js';

const TYPESCRIPT = [
  process.execPath,
  '--import',
  'tsx',
  fileURLToPath(new URL('script-worker.ts', import.meta.url)),
];
const [COMMAND, ...ARGUMENTS] = process.env.EBBSTORE_SCRIPT_WORKER?.split(' ') ?? TYPESCRIPT;

export interface Output {
  id: string;
  key: string | null;
  value: string[];
  timeMs: number | null;
}

/** What a run has said so far. Ids have lost the store's name. */
export interface Transcript {
  outputs: Output[];
  side: Output[];
  commits: Record<string, number>[];
  /** Undefined while it runs. */
  end?: { message: string; reason: string; input?: string; offset?: number } | null;
}

/** A script worker, in the language under test. It runs one job at a time. */
export class ScriptProcess {
  readonly child = spawn(COMMAND, ARGUMENTS, { env: cleanEnvironment(), stdio: ['pipe', 'pipe', 'inherit'] });
  transcript: Transcript = { outputs: [], side: [], commits: [], end: null };
  private store = '';
  private hasExited = false;
  private onChange = () => {};

  constructor() {
    this.child.stdin.on('error', () => {});
    this.child.on('close', () => {
      this.hasExited = true;
      this.onChange();
    });
    let rest = '';
    // A line that a kill has cut short has no line break, and is dropped.
    this.child.stdout.setEncoding('utf8').on('data', (chunk) => {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop();
      for (const line of lines) this.take(JSON.parse(line));
      this.onChange();
    });
  }

  start(run: Run): Transcript {
    this.store = run.store;
    this.transcript = { outputs: [], side: [], commits: [] };
    this.child.stdin.write(`${JSON.stringify(run)}\n`);
    return this.transcript;
  }

  stop(): void {
    this.child.stdin.write('"stop"\n');
  }

  /** Waits until the condition holds or the run has ended. */
  async until(isReady: (transcript: Transcript) => boolean = () => false): Promise<Transcript> {
    while (this.transcript.end === undefined && !isReady(this.transcript)) {
      if (this.hasExited) throw new Error('The script worker has exited.');
      await new Promise<void>((resolve) => {
        this.onChange = resolve;
      });
    }
    return this.transcript;
  }

  run(run: Run): Promise<Transcript> {
    this.start(run);
    return this.until();
  }

  /** Resolves once all that it wrote has been read. */
  async kill(): Promise<void> {
    if (this.hasExited) return;
    this.child.kill('SIGKILL');
    await new Promise((resolve) => this.child.once('close', resolve));
  }

  private take({ outputs = [], sink, commit, end }): void {
    const { transcript, store } = this;
    for (const output of outputs) {
      const id = output.id.startsWith(`${store}/`)
        ? output.id.slice(store.length + 1)
        : `not of the store: ${output.id}`;
      transcript[sink ? 'side' : 'outputs'].push({ ...output, id });
    }
    if (commit) transcript.commits.push(commit);
    if (end !== undefined) transcript.end = end;
  }
}
