// Runs the manual's programs against real servers:
//
//   const programs = usePrograms();
//   const first = programs.add('go', snippet(PAGE, 'A first worker', 'go'));
//   test('…', async () => expect(await first.run()).toBe(snippet(PAGE, 'A first worker', 'text')));
//
// Add programs while the test file loads. Every program that is added is compiled, whether or not a test runs it. To
// check a fragment, add it inside a program that declares what it uses.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { cleanEnvironment, TestServer } from '../support/server.js';
import { BUILDERS, type BuildOptions, execute } from './builders.js';
import type { Language } from './snippets.js';

const RUN_TIMEOUT_MS = 90_000;
/** For a test that may be the first to build its language, on a machine that has yet to fetch the dependencies. */
export const BUILD_TIMEOUT_MS = 600_000;

export interface Program {
  /** Builds all programs of the language, once, and returns this one's command line. */
  build(): Promise<string[]>;
  /** Runs it in its server's directory, with that server in `EBBSTORE_ADDRESS`, and returns what it prints. */
  run(env?: Record<string, string>): Promise<string>;
}

export interface Programs {
  /** `127.0.0.1:7411` in the source is replaced with the address of the language's server. */
  add(language: Language, source: string): Program;
  /** Each language has a server of its own, since a page uses one store name in all of them. */
  server(language: Language): Promise<TestServer>;
}

export function usePrograms(options: BuildOptions = {}): Programs {
  const sources: Record<Language, string[]> = { ts: [], python: [], go: [], java: [] };
  const servers: Partial<Record<Language, Promise<TestServer>>> = {};
  const builds: Partial<Record<Language, Promise<string[][]>>> = {};
  afterAll(() => Promise.all(Object.values(servers).map(async (started) => (await started).dispose())));

  const server = (language: Language): Promise<TestServer> => (servers[language] ??= TestServer.start());

  async function buildAll(language: Language): Promise<string[][]> {
    const { address, directory } = await server(language);
    const addressed = sources[language].map((source) => source.replaceAll('127.0.0.1:7411', address));
    mkdirSync(join(directory, 'build'));
    return BUILDERS[language](addressed, join(directory, 'build'), options);
  }

  function add(language: Language, source: string): Program {
    if (builds[language]) throw new Error('Add programs while the test file loads, not inside a test.');
    const index = sources[language].push(source) - 1;
    const build = async (): Promise<string[]> => {
      builds[language] ??= buildAll(language);
      return (await builds[language])[index] as string[];
    };
    const run = async (env = {}): Promise<string> => {
      const { address, directory } = await server(language);
      const variables = { ...cleanEnvironment(), EBBSTORE_ADDRESS: address, ...env };
      return execute(await build(), directory, variables, RUN_TIMEOUT_MS);
    };
    return { build, run };
  }

  return { add, server };
}
