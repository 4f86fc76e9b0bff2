import { ebbstore, ebbstoreJson } from '../support/command.js';
import { InProcessServer } from '../support/in-process.js';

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
