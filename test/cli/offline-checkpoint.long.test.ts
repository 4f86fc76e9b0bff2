import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { serverWithStore, take } from '../checkpoints/support.js';
import { put } from '../support/contents.js';
import { cleanEnvironment, EBBSTORE } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

test('the export of a checkpoint leaves no copy of the store behind if its reader leaves early', async () => {
  const { client, options } = await serverWithStore();
  await client.execute(
    's',
    ...Array.from({ length: 2000 }, (_, key) => put('v', `${key}`, randomBytes(300).toString('hex'))),
  );
  await take(client);
  const TMPDIR = testDirectory();
  const args = ['export', '--checkpoint', 's', '--checkpoints', `file:${options.repository}`];
  const child = spawn(process.execPath, [EBBSTORE, ...args], { env: { ...cleanEnvironment(), TMPDIR } });
  await once(child.stdout, 'readable');
  expect(readdirSync(TMPDIR)).toHaveLength(1);
  child.stdout.destroy();
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(readdirSync(TMPDIR)).toEqual([]);
});
