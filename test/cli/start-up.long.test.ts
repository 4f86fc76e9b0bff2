import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, onTestFinished, test } from 'vitest';
import { bytesOf } from '../../src/cli/arguments/bytes.js';
import { DEFAULT_ADDRESS } from '../../src/cli/connection-options.js';
import { MODULES } from '../../src/cli/program.js';
import { SETTING_NAMES, settingsFrom, variableOf } from '../../src/cli/serve/settings.js';
import { ebbstore } from '../support/command.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';

test('each module adds the commands that it is loaded for', async () => {
  for (const { names, load } of MODULES) {
    const program = new Command();
    (await load())(program);
    expect(program.commands.map((command) => command.name())).toEqual(names);
  }
});

test("commands look where the server listens, and none of their variables is the server's", async () => {
  const program = new Command();
  (await MODULES.find(({ names }) => names.includes('health')).load())(program);
  const variables = [...program.commands[0].helpInformation().matchAll(/EBBSTORE_\w+/g)].flat();
  expect(variables).toContain('EBBSTORE_CLIENT_CERT');
  expect(variables.filter((name) => SETTING_NAMES.map(variableOf).includes(name))).toEqual([]);
  expect(settingsFrom({}).listen).toEqual([DEFAULT_ADDRESS]);
});

test.each([
  ['hex', 'abc'],
  ['hex', '0g'],
  ['base64', 'a!b='],
  ['text', 'a\ufffd'],
])('an argument that is not quite %s is refused: %s', (encoding, text) => {
  expect(() => bytesOf(text, { encoding })).toThrow('is not');
});

test('health loads neither the contract nor the storage', async () => {
  const { address } = await InProcessServer.start();
  const env = { NODE_DEBUG: 'esm' };
  const { stdout, stderr, code } = await ebbstore(['health', '--server', address], { env });
  expect({ stdout, code }).toEqual({ stdout: 'Serving.\n', code: 0 });
  expect(stderr).toContain('health-command.js');
  expect(stderr.match(/node_modules\/(lmdb|zod|pino)\/|server\/contract\.js/g)).toBeNull();
});

test('a server that is absent, or accepts and never answers, is unavailable', async () => {
  const path = join(testDirectory(), 'sock');
  const env = { EBBSTORE_SERVER: `unix:${path}`, EBBSTORE_CLIENT_TIMEOUT: '200ms' };
  expect(await ebbstore(['health'], { env: { ...env, EBBSTORE_CLIENT_TIMEOUT: '' } })).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('Start one'),
  });
  const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(path);
  onTestFinished(() => void silent.close());
  await once(silent, 'listening');
  expect(await ebbstore(['sweep', 's'], { env })).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('within 0.2s'),
  });
});
