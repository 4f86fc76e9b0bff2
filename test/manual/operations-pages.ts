// Takes commands from the pages in docs/operations, and starts the servers that they describe.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type ServerOptions, TestServer } from '../support/server.js';
import { execute } from './builders.js';
import { ROOT } from './snippets.js';

/** The commands of a shell block under a heading. The block may be indented in a list, or be a session with output. */
export function shellOf(page: string, heading: string, index = 0): string {
  const sections = readFileSync(join(ROOT, 'docs/operations', `${page}.md`), 'utf8').split(/^#+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const [, language, code] = [...section.matchAll(/^ *```(sh|console)\n(.*?)^ *```/gms)][index] ?? [];
  if (!code) throw new Error(`${page}.md has no shell block number ${index} under "${heading}".`);
  return language === 'sh' ? code.trimEnd() : code.match(/(?<=^\$ ).*/gm).join('\n');
}

/** Starts a server with the arguments of an `ebbstore serve` line, until the test ends. Its data is in `directory`. */
export async function serveAsWritten(line: string, directory: string, options: ServerOptions = {}) {
  const words = await execute(['bash', '-ec', `printf '%s\\n' ${line}`], directory, process.env);
  const args = words.trimEnd().split('\n').slice('ebbstore serve'.split(' ').length);
  const server = await TestServer.start({ directory, args, ...options });
  onTestFinished(() => server.dispose());
  return server;
}
