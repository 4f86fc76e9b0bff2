import { beforeAll, expect, test } from 'vitest';
import { useServer } from './fixture.js';
import { firstExample, linkModules, runProgram } from './manual.js';

const it = useServer();
const runHere = (code) => runProgram(code, it.server.directory, it.server.address);

beforeAll(() => linkModules(it.server.directory));

test("the README's example runs, and ends by itself even without close", async () => {
  const example = firstExample(new URL('../README.md', import.meta.url));
  expect(await runHere(example)).toBe('Oslo 1\n');
  expect(await runHere(example.replace('await client.close();', ''))).toBe('Oslo 2\n');
});

test('the first worker of the docs reports once, and a second run adds nothing', async () => {
  const example = firstExample(new URL('../../../docs/workers.md', import.meta.url));
  expect(await runHere(example)).toBe('record 1 is unreadable\nu1 clicked 2 times\n');
  expect(await runHere(example)).toBe('');
});
