import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { useServer } from './fixture.js';
import { firstExample, run, runProgram } from './manual.js';

const it = useServer();
const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

test('the packed client installs, type-checks and works alone', async () => {
  const cwd = it.server.directory;
  // Without scripts, since a build would take dist/ away from the other tests.
  const packed = await run('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', cwd], {
    cwd: pathOf('..'),
  });
  writeFileSync(join(cwd, 'package.json'), '{}');
  await run('npm', ['install', '--no-audit', '--prefer-offline', `./${packed.stdout.trim()}`], { cwd });
  expect(
    readdirSync(join(cwd, 'node_modules'), { recursive: true }).filter((file) => file.endsWith('.node')),
  ).toEqual([]);
  const example = firstExample(new URL('../README.md', import.meta.url));
  expect(await runProgram(example, cwd, it.server.address)).toBe('Oslo 1\n');
  const flags = '--noEmit --strict --module nodenext --target es2023 --types node program.mts';
  await run(pathOf('../../../node_modules/.bin/tsc'), flags.split(' '), { cwd });
});
