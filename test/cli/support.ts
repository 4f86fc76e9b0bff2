import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ebbstore, ebbstoreJson } from '../support/command.js';
import { InProcessServer } from '../support/in-process.js';
import { cleanEnvironment, EBBSTORE } from '../support/server.js';

export const STATES = [
  { name: 'v', value: {}, ttl: { ttlMs: 10_000, updateType: 'UPDATE_TYPE_ON_READ_AND_WRITE' } },
  { name: 'm', map: {}, ttl: { ttlMs: 10_000, updateType: 'UPDATE_TYPE_ON_READ_AND_WRITE' } },
  { name: 'l', list: {} },
  { name: 'n', reducing: { reducer: 'REDUCER_SUM' } },
];

/** A server with the store `s`, and ways to run a command against it. */
export async function commandLine(states = STATES) {
  const server = await InProcessServer.start();
  await server.client.call('Open', { store: 's', states });
  return { server, client: server.client, clock: server.clock, ...commandsFor(server) };
}

export function commandsFor({ address }: { address: string }) {
  const env = { EBBSTORE_SERVER: address };
  const run = (...args: string[]) => ebbstore(args, { env });
  const json = (...args: string[]) => ebbstoreJson(args, { env });
  const jsonLines = async (...args: string[]) =>
    (await run(...args, '--json')).stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
  return { env, run, json, jsonLines };
}

/** Runs a code block of the manual against the server, and gives its output. Throws if one of its commands fails. */
export async function inShell(
  { address }: { address: string },
  block: string,
  cwd?: string,
): Promise<string> {
  const script = `ebbstore() { "$NODE" "$MAIN" "$@"; }\n${block}`;
  const env = { ...cleanEnvironment(), NODE: process.execPath, MAIN: EBBSTORE, EBBSTORE_SERVER: address };
  return (await promisify(execFile)('sh', ['-ec', script], { env, cwd })).stdout;
}
