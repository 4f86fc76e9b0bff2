import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { manifestIn, serverWithStore } from '../checkpoints/support.js';
import { ebbstore, ebbstoreJson } from '../support/command.js';
import { put, valueAt } from '../support/contents.js';
import { testDirectory } from '../support/storage.js';

test('snapshot and restore go through a file, which appears whole or not at all', async () => {
  const { client, address } = await serverWithStore();
  const options = { env: { EBBSTORE_SERVER: address }, cwd: testDirectory() };
  await client.execute('s', put('v', 'k', '1'), { setPosition: { source: 't', offset: '9007199254740993' } });
  expect((await ebbstore(['snapshot', 's', 'a.ebb'], options)).stdout).toMatch(/^Saved s to a.ebb \(\d+ B\)/);
  expect(await ebbstore(['snapshot', 'none', 'b.ebb'], options)).toMatchObject({ code: 3 });
  expect(readdirSync(options.cwd)).toEqual(['a.ebb']);

  expect((await ebbstore(['restore', 't', 'a.ebb'], options)).stdout).toBe(
    'Restored 1 entry into t. It resumes at t=9007199254740993.\n',
  );
  expect(await valueAt(client, 't', 'v', 'k')).toBe('1');
  writeFileSync(join(options.cwd, 'junk'), Buffer.alloc(8 << 20));
  expect(await ebbstore(['restore', 'u', 'junk'], options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('CORRUPT_SNAPSHOT'),
  });
  expect(await ebbstore(['restore', 'u', 'a.ebb', '--partition', '1/2'], options)).toMatchObject({ code: 2 });
  expect(await ebbstore(['snapshot', 's', 'c.ebb', '--server', `${address}-none`], options)).toMatchObject({
    code: 4,
  });
  expect(existsSync(join(options.cwd, 'c.ebb'))).toBe(false);
});

test('checkpoints are taken, listed, pruned, restored, deleted and verified', async () => {
  const { client, address, options } = await serverWithStore();
  const env = { EBBSTORE_SERVER: address };
  const run = (...args: string[]) => ebbstore(['checkpoints', ...args], { env });
  for (const [value, ...flags] of [['1', '--savepoint'], ['2'], ['3']]) {
    await client.execute('s', put('v', 'k', value));
    await run('take', 's', ...flags);
  }
  expect((await run('list')).stdout).toMatch(
    /s@1 +savepoint +2023-11-14 22:13:20Z.*\ns@2 +full.*\ns@3 +incremental/,
  );
  expect((await run('prune', '--keep', '1', '--dry-run')).stdout).toBe(
    's@2\nWould delete 1 checkpoint, which frees 0 B.\n',
  );
  await run('restore', 's', 's@2', '--replace');
  expect(await valueAt(client, 's', 'v', 'k')).toBe('2');
  await run('delete', 's@2');

  rmSync(join(options.repository, 'files', 's', manifestIn(options.repository).checkpoints[0].files[0].name));
  const verified = await run('verify');
  expect(verified.stdout).toMatch(/^s@1: Checkpoint 1 of "s" is damaged.*\ns@3: sound, 1 entry\ns@4: sound/);
  expect(verified.code).toBe(1);
  const summary = await ebbstoreJson([
    'inspect',
    '--checkpoint',
    's@3',
    '--checkpoints',
    `file:${options.repository}`,
  ]);
  expect(summary.states).toMatchObject([{ name: 'v', entries: 1, sizeBytes: 2 }]);
});
