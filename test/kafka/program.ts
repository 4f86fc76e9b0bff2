// A member program or a peer, as README.md describes them.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ALL_LANGUAGES = ['typescript', 'python', 'go', 'java'];
const TRANSCRIPT_CHARACTERS = 6000;

export const LANGUAGES = process.env.EBBSTORE_LANGUAGES?.split(',') ?? ALL_LANGUAGES;

export interface ProgramEvent {
  readonly event: string;
  readonly [field: string]: unknown;
}

export async function commandOf(language: string, task: 'kafka-member' | 'kafka-peer'): Promise<string[]> {
  const tasks = fileURLToPath(new URL(`../../clients/${language}/tasks`, import.meta.url));
  const { stdout } = await promisify(execFile)(tasks, [task], { maxBuffer: 1 << 26 });
  return JSON.parse(stdout);
}

export class Program {
  readonly events: ProgramEvent[] = [];
  /** The end of all that it has printed. */
  transcript = '';
  /** Its exit code or signal, once it has ended and all its output is read. */
  outcome: number | string | undefined;
  readonly ended: Promise<void>;
  private readonly child: ChildProcessWithoutNullStreams;

  constructor([command = '', ...args]: readonly string[], settings: object, env = process.env) {
    this.child = spawn(command, [...args, JSON.stringify(settings)], { env });
    const note = (text: unknown): void => {
      if (this.transcript.endsWith(`\n${text}\n`)) return;
      this.transcript = `${this.transcript}${text}\n`.slice(-TRANSCRIPT_CHARACTERS);
    };
    this.child.on('error', note);
    this.child.stdin.on('error', note);
    createInterface(this.child.stderr).on('line', note);
    createInterface(this.child.stdout).on('line', (line) => {
      note(line);
      if (line.startsWith('{')) this.events.push(JSON.parse(line));
    });
    this.ended = new Promise((resolve) => {
      this.child.once('close', (code, signal) => {
        this.outcome = code ?? String(signal);
        resolve();
      });
    });
  }

  all(event: string): ProgramEvent[] {
    return this.events.filter((each) => each.event === event);
  }

  askToStop(): void {
    this.child.stdin.end();
  }

  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  kill(): Promise<void> {
    this.signal('SIGKILL');
    return this.ended;
  }
}
