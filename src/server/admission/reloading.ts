import { readFile } from 'node:fs/promises';
import type { Logger } from 'pino';
import type { Clock } from '../../base/clock.js';
import { messageOf, quote } from '../../base/errors.js';

/** The files are polled, since file events miss the symlink swap by which Kubernetes updates a secret. */
const POLL_MS = 1000;

/** A value that is parsed from files, and reloaded when they change. A bad new file leaves the old value in force. */
export class Reloading<T> {
  readonly listeners = new Set<(value: T) => void>();
  private lastProblem: string | undefined;

  /** `parse` throws to reject the files. Its message is logged, so it must not quote their content. */
  static async load<T>(paths: readonly string[], parse: (files: Buffer[]) => T): Promise<Reloading<T>> {
    try {
      const files = await readAll(paths);
      return new Reloading(paths, parse, files, parse(files));
    } catch (cause) {
      throw new Error(`Cannot use ${paths.map(quote).join(' with ')}: ${messageOf(cause)}`, { cause });
    }
  }

  private constructor(
    private readonly paths: readonly string[],
    private readonly parse: (files: Buffer[]) => T,
    private files: Buffer[],
    public value: T,
  ) {}

  /** Polls the files for changes until the process ends. */
  follow(clock: Clock, log: Logger): void {
    clock.after(POLL_MS, () => void this.reload(log).then(() => this.follow(clock, log)));
  }

  async reload(log: Logger): Promise<void> {
    try {
      const files = await readAll(this.paths);
      if (!files.every((file, index) => this.files[index]?.equals(file))) {
        this.value = this.parse(files);
        this.files = files;
        for (const listener of this.listeners) listener(this.value);
        log.info({ files: this.paths }, 'Reloaded');
      }
      this.lastProblem = undefined;
    } catch (cause) {
      const problem = messageOf(cause);
      if (problem !== this.lastProblem)
        log.error({ files: this.paths, problem }, 'Kept the old files, since the new ones are bad');
      this.lastProblem = problem;
    }
  }
}

function readAll(paths: readonly string[]): Promise<Buffer[]> {
  return Promise.all(paths.map((path) => readFile(path)));
}
