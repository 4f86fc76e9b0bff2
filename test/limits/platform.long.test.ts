import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Fixture } from '../server/fixture.js';
import { ebbstore } from '../support/command.js';
import { testDirectory } from '../support/storage.js';

/** The lock library knows Alpine by this file. */
const AS_ON_ALPINE = `
  import fs from 'node:fs';
  const { existsSync } = fs;
  fs.existsSync = (path) => path === '/etc/alpine-release' || existsSync(path);`;
const AS_ON_S390X = `Object.defineProperty(process, 'arch', { value: 's390x' });`;
const AS_WITH_OLD_GLIBC = `
  process.dlopen = () => { throw Object.assign(new Error('GLIBC_2.99 not found'), { code: 'ERR_DLOPEN_FAILED' }); };`;

test.runIf(process.platform === 'linux').each([
  ['Alpine', AS_ON_ALPINE, /fs-native-extensions, has no build .* Alpine/],
  ['another processor', AS_ON_S390X, /has no build .*linux on s390x/],
  ['an old C library', AS_WITH_OLD_GLIBC, /does not load .* GLIBC_2.99 not found/],
])('on %s, the server says in one line why it cannot run', async (_name, pretence, cause) => {
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(pretence)}` };
  const serve = ['serve', '--data', testDirectory(), '--listen', '127.0.0.1:0'];
  const { code, stderr } = await ebbstore(serve, { env });
  expect(stderr).toMatch(/^error: .{1,400}\n$/);
  expect(stderr).toMatch(cause);
  expect(code).toBe(1);
});

test.each(['a%20b', '100%', 'a#b', 'a?b=c', 'a b'])('a socket may be named %s', async (name) => {
  const path = join(testDirectory(), name);
  await Fixture.forTest({ listen: [`unix:${path}`] });
  expect(statSync(path).isSocket()).toBe(true);
  for (const server of [`unix:${path}`, `unix://${path}`])
    expect(await ebbstore(['health', '--server', server])).toMatchObject({ code: 0 });
});
