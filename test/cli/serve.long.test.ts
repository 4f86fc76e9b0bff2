import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readConfig } from '../../src/cli/serve/config-file.js';
import { settingsFrom } from '../../src/cli/serve/settings.js';
import { checkExposure } from '../../src/server/admission/security.js';
import { ebbstore } from '../support/command.js';
import { RawClient } from '../support/raw-client.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

function configFile(content: string | Buffer): string {
  const path = join(testDirectory(), 'ebbstore.yaml');
  writeFileSync(path, content);
  return path;
}

const settingsIn = async (content: string | Buffer, flags = {}) =>
  settingsFrom(flags, (await readConfig(configFile(content))).settings);

test('a configuration declares stores at start, and changes a descriptor only when told to', async () => {
  const declaring = (ttl: string, more = '') =>
    `maxFuture: 5m\nsharedGroup: true\nstores:\n  logins:\n    ${more}\n    states:\n      city: { kind: value, ttl: ${ttl} }\n`;
  const path = configFile(declaring('1h'));
  const server = await TestServer.start({ args: ['--config', path] });
  onTestFinished(() => server.dispose());
  const ask = async (rpc: string) => {
    const client = new RawClient(server.address);
    return client.call(rpc, { store: 'logins' }).finally(() => client.close());
  };
  expect((await ask('DescribeServer')).limits.futureMs).toBe('300000');
  expect((await ask('DescribeStore')).states[0].state.ttl.ttlMs).toBe('3600000');
  expect(statSync(server.address.slice('unix:'.length)).mode & 0o777).toBe(0o770);
  const inData = readdirSync(server.dataDirectory, { recursive: true }).map((name) =>
    statSync(join(server.dataDirectory, name)),
  );
  expect(inData.filter((file) => (file.mode & 0o777) !== (file.isDirectory() ? 0o770 : 0o660))).toEqual([]);

  writeFileSync(path, declaring('2h'));
  await expect(server.restart()).rejects.toThrow(/Cannot declare the store "logins".*Set `update`/);
  writeFileSync(path, declaring('2h', 'update: true'));
  await server.start();
  expect((await ask('DescribeStore')).states[0].state.ttl.ttlMs).toBe('7200000');
});

test('the interval can be 1 s, and no count displaces the history unless one is given', async () => {
  expect(await settingsIn('checkpoints: file:c\ncheckpointInterval: 1s', {})).toMatchObject({
    checkpointInterval: 1000,
    checkpointKeep: undefined,
  });
});

test('a flag beats its variable, which beats the file, which beats the default', async () => {
  vi.stubEnv('EBBSTORE_CHECKPOINT_KEEP', '5')
    .stubEnv('EBBSTORE_BUFFER_MIB', '6')
    .stubEnv('EBBSTORE_INSECURE', 'false');
  onTestFinished(() => void vi.unstubAllEnvs());
  const file =
    'checkpoints: file:c\ncheckpointKeep: 1\nbufferMib: 2\nmin-free-mib: 0\ninsecure: true\nlisten: unix:/run/a';
  expect(await settingsIn(file, { checkpointKeep: '9' })).toMatchObject({
    checkpointKeep: 9,
    bufferMib: 6,
    minFreeMib: 0,
    insecure: false,
    listen: ['unix:/run/a'],
    checkpointInterval: 10_000,
  });
});

test('a file as editors save it reads like a clean one', async () => {
  expect(await settingsIn('\ufeff---\r\n# ours\r\ndata: /srv/ebb  \r\n\r\nstores:\r\n')).toEqual(
    await settingsIn('data: /srv/ebb'),
  );
  expect(await settingsIn('')).toEqual(settingsFrom({}));
});

test.each([
  ['checkpointKep: 3', '"checkpointKep" is not a setting'],
  ['checkpointKeep: many', 'The setting checkpointKeep must be a whole number from 1 to 256'],
  ['checkpointInterval: 60', 'The setting checkpointInterval must be a duration with a unit'],
  ['insecure: maybe', 'The setting insecure must be true or false'],
  ['tokens:', 'The setting tokens must be text'],
  ['data: a\ndata: b', 'Map keys must be unique at line 2'],
  ['- data', 'must be a mapping'],
  ['stores: {a: {states: {v: {kind: value, tll: 1h}}}}', '"stores.a.states.v.tll" is not a known field'],
  ['stores: {a: {states: {v: {kind: valeu}}}}', '"stores.a.states.v.kind" must be one of'],
  ['stores: {"../a": {}}', 'is not a valid store name'],
  [Buffer.from('\ufeffdata: a', 'utf16le'), 'utf-8'],
])('%j is refused with its cause', async (content, cause) => {
  await expect(settingsIn(content)).rejects.toThrow(cause);
});

test('only loopback and sockets may go without authentication', () => {
  const isAllowed = (host: string, security = {}) => {
    try {
      checkExposure({ host, port: 1 }, security);
      return true;
    } catch {
      return false;
    }
  };
  expect(['127.0.0.1', '127.8.8.8', '[::1]', 'localhost'].filter((host) => !isAllowed(host))).toEqual([]);
  expect(
    ['0.0.0.0', '[::]', '10.0.0.1', '127.0.0.1.example', '0', 'localhost.example'].filter((host) =>
      isAllowed(host),
    ),
  ).toEqual([]);
  const guards = [
    { insecure: true },
    { tokens: {} },
    { tls: { value: { ca: 'pem' } } },
    { tls: { value: {} } },
  ];
  expect(guards.map((security) => isAllowed('0.0.0.0', security))).toEqual([true, true, true, false]);
});

test('the server refuses an unguarded address before it touches its data directory', async () => {
  const cwd = testDirectory();
  expect(await ebbstore(['serve', '--listen', '0.0.0.0:0'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--insecure'),
  });
  expect(existsSync(join(cwd, 'ebbstore-data'))).toBe(false);
});
