import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { cleanEnvironment, EBBSTORE } from './server.js';

/** Runs the real `ebbstore` command. */
export async function ebbstore(args: string[], { input = '', env = {}, cwd = undefined } = {}) {
  const child = spawn(process.execPath, [EBBSTORE, ...args], { env: { ...cleanEnvironment(), ...env }, cwd });
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { stdout, stderr, code };
}

/** Runs it with `--json`, and gives what it prints. Throws if it fails. */
export async function ebbstoreJson(args: string[], options = {}) {
  const { stdout, stderr, code } = await ebbstore([...args, '--json'], options);
  if (code !== 0) throw new Error(`ebbstore ${args.join(' ')} exited with ${code}: ${stderr}`);
  return JSON.parse(stdout);
}
