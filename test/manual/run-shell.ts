import { cleanEnvironment, EBBSTORE, type TestServer } from '../support/server.js';
import { execute } from './builders.js';

/** Runs a page's shell commands in the server's directory, with `ebbstore` and the default address aimed at that server. */
export function runShell(script: string, { address, directory }: TestServer): Promise<string> {
  const command = `ebbstore() { "${process.execPath}" "${EBBSTORE}" "$@"; }`;
  const env = { ...cleanEnvironment(), EBBSTORE_SERVER: address, NO_PROXY: '*', TMPDIR: directory };
  const addressed = script.replaceAll('127.0.0.1:7411', address);
  return execute(['bash', '-ec', `${command}\n${addressed}`], directory, env);
}
