import { beforeAll, expect, test } from 'vitest';
import { snippet } from '../../../test/manual/snippets.js';
import { useServer } from './fixture.js';
import { linkModules, runProgram } from './manual.js';

const it = useServer();
const runHere = (code) => runProgram(code, it.server.directory, it.server.address);

beforeAll(() => linkModules(it.server.directory));

test("the README's example runs, and ends by itself even without close", async () => {
  const example = snippet('clients/typescript/README.md', 'A first program', 'ts');
  expect(await runHere(example)).toBe('Oslo 1\n');
  expect(await runHere(example.replace('await client.close();', ''))).toBe('Oslo 2\n');
});
