import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { useServer } from './fixture.js';
import { firstExample, linkModules, run, runProgram } from './manual.js';

const it = useServer();
const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));
const runHere = (code) => runProgram(code, it.server.directory, it.server.address);

const snippets = readFileSync(pathOf('../../../docs/guides/windows.md'), 'utf8').match(
  /(?<=```ts\n).*?(?=```)/gs,
);
/** The page's snippets, and a use of what they declare. */
const PROGRAM = `
import { connect, defineJob, reducingState, rolling, type SourceRecord, testJob, windowed } from '@ebbstore/client';
const client = connect(process.env.EBBSTORE_ADDRESS);
${snippets.join('')}
const harness = await testJob(client, job);
for (const timeMs of [5000, 61_000, 59_000]) await harness.send('clicks', JSON.stringify({ user: 'u1', timeMs }));
console.log(JSON.stringify([await harness.advanceWatermark(120_000), lastWeek]));
await harness.close();
await client.close();`;

beforeAll(() => linkModules(it.server.directory));

test('the snippets of the page on windows run', async () => {
  expect(JSON.parse(await runHere(PROGRAM))).toEqual([
    ['u1 clicked 2 times from 0', 'u1 clicked 1 times from 60000'],
    1,
  ]);
});

test('the first worker counts one session, in whichever order the clicks come', async () => {
  const example = firstExample(new URL('../../../docs/guides/workers.md', import.meta.url));
  const log = [0, 65_000, 58_000].map((timeMs) => JSON.stringify({ user: 'u1', timeMs }));
  expect(await runHere(example.replace(/const log = .*/, `const log = ${JSON.stringify(log)};`))).toBe(
    'u1 clicked 3 times\n',
  );
});

test('the types accept the snippets, and refuse wrong uses of windows and readers', async () => {
  const { directory: cwd } = it.server;
  writeFileSync(join(cwd, 'windows.mts'), PROGRAM);
  writeFileSync(
    join(cwd, 'worker.mts'),
    firstExample(new URL('../../../docs/guides/workers.md', import.meta.url)),
  );
  const flags = '--noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node'.split(' ');
  const files = ['windows.mts', 'worker.mts', pathOf('types.ts')];
  const compiled = run(pathOf('../../../node_modules/.bin/tsc'), [...flags, ...files], { cwd });
  expect(await compiled.catch((error) => error)).toEqual({ stdout: '', stderr: '' });
});
