import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));

test('the types refuse wrong uses of windows and readers', () => {
  const flags =
    '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node';
  const tsc = pathOf('../../../node_modules/.bin/tsc');
  const compiled = spawnSync(tsc, [...flags.split(' '), pathOf('types.ts')], { encoding: 'utf8' });
  expect(compiled).toMatchObject({ status: 0, stdout: '', stderr: '' });
});
