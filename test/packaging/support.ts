import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { cleanEnvironment } from '../support/server.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const jsonAt = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** By their paths in the checkout. */
export const lockedPackages = jsonAt(ROOT, 'package-lock.json').packages;

/** Without what `npm run` adds, through which a build could find the checkout's tools. */
export function outsideEnvironment() {
  const env = cleanEnvironment();
  const PATH = env.PATH.split(':').filter((directory) => !directory.includes('node_modules'));
  const kept = Object.entries(env).filter(
    ([name]) => !/^npm_(package|lifecycle|command|config_(local|global)_prefix)|^NODE_/.test(name),
  );
  return { ...Object.fromEntries(kept), PATH: PATH.join(':'), npm_config_prefer_offline: 'true' };
}

export async function run(command: string, args: string[], options = {}): Promise<string> {
  const { stdout } = await promisify(execFile)(command, args, {
    env: outsideEnvironment(),
    maxBuffer: 64 << 20,
    ...options,
  });
  return stdout;
}

/** The working tree's files, with nothing that was built or installed. */
export async function sourceFiles(): Promise<string[]> {
  const listed = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
  });
  return listed.split('\0').filter((file) => file && existsSync(join(ROOT, file)));
}

export function copySources(files: string[], directory: string): void {
  for (const file of files) cpSync(join(ROOT, file), join(directory, file));
}

/** Starts a server by any command line. The function that it gives sends a signal, and gives the exit code. */
export async function startServer([command, ...args]: string[], options) {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'close');
  const stop = async (signal = 'SIGTERM') => {
    child.kill(signal);
    return (await exited)[0];
  };
  onTestFinished(() => stop('SIGKILL'));
  const addresses = await new Promise<string[]>((resolve, reject) => {
    exited.then(([code]) => reject(new Error(`The server exited with ${code}.`)), reject);
    createInterface(child.stdout).on('line', (line) => {
      const { msg, addresses } = JSON.parse(line);
      if (msg === 'Ready') resolve(addresses);
    });
  });
  return { addresses, stop, pid: child.pid };
}

/** Moves each absolute path of a container into a folder that stands for its root. */
export function under(root: string, text: string): string {
  return text.replace(/(?<=^|[\s=:"])\/(?=\w)/g, `${root}/`);
}
