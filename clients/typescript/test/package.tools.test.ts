import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, replaced, snippet } from '../../../test/manual/snippets.js';
import { cleanEnvironment } from '../../../test/support/server.js';
import { useServer } from './fixture.js';
import { run } from './manual.js';

const README = 'clients/typescript/README.md';
const it = useServer();

test("the README's steps install the packed client in an empty folder, where its program runs and type-checks", async () => {
  const tarballs = it.server.directory;
  // Without scripts, since a build would take dist/ away from the other tests.
  const pack = ['pack', '-w', '@ebbstore/client', '--ignore-scripts', '--pack-destination', tarballs];
  await run('npm', pack, { cwd: ROOT });

  const cwd = join(tarballs, 'project');
  mkdirSync(cwd);
  const quick = { npm_config_audit: 'false', npm_config_prefer_offline: 'true' };
  const env = { ...cleanEnvironment(), ...quick, EBBSTORE_ADDRESS: it.server.address };
  const shell = (script: string) => run('bash', ['-ec', script, tarballs], { cwd, env });
  await shell(replaced(snippet(README, 'Install', 'sh'), 'PATH_TO_CHECKOUT', '"$0"'));
  writeFileSync(join(cwd, 'logins.ts'), snippet(README, 'A first program', 'ts'));
  expect((await shell(snippet(README, 'A first program', 'sh'))).stdout).toBe('Oslo 1\n');

  const flags = '--noEmit --strict --module nodenext --target es2023 --types node logins.ts';
  await run(join(ROOT, 'node_modules/.bin/tsc'), flags.split(' '), { cwd });
  // The client has no native code. On macOS, tsx brings the addon fsevents.
  const files = readdirSync(join(cwd, 'node_modules'), { recursive: true });
  expect(files.filter((file) => file.endsWith('.node') && !file.startsWith('fsevents'))).toEqual([]);
});
