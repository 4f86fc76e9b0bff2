// What people type into the server's variables, flags and file is taken as they meant it, or refused.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { repositoryAt } from '../../src/checkpoint/repository/repository-url.js';
import { readConfig } from '../../src/cli/serve/config-file.js';
import { ebbstore, ebbstoreJson } from '../support/command.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

function fileWith(content: string): string {
  const path = join(testDirectory(), 'file');
  writeFileSync(path, content);
  return path;
}

/** The message of a start that is refused, after checking that it made no file. */
async function refusalOf(env: Record<string, string>, ...args: string[]): Promise<string> {
  const cwd = testDirectory();
  // No socket can be made there, so a start that is wrongly allowed ends too.
  const all = { EBBSTORE_LISTEN: 'unix:absent/sock', ...env };
  const { code, stderr } = await ebbstore(['serve', ...args], { env: all, cwd });
  expect({ code, files: readdirSync(cwd) }).toEqual({ code: 2, files: [] });
  return stderr;
}

test.each([
  ['EBBSTORE_CHECKPOINT', 'EBBSTORE_CHECKPOINTS'],
  ['EBBSTORE_CHEKPOINTS', 'EBBSTORE_CHECKPOINTS'],
  ['EBBSTORE_CHECKPOINT_URL', 'EBBSTORE_CHECKPOINTS'],
  ['EBBSTORE_CHECKPOINT_INTERVL', 'EBBSTORE_CHECKPOINT_INTERVAL'],
  ['EBSTORE_CHECKPOINTS', 'EBBSTORE_CHECKPOINTS'],
  ['ebb_store_checkpoints', 'EBBSTORE_CHECKPOINTS'],
  ['EBBSTORE_DATA_DIR', 'EBBSTORE_DATA'],
  ['EBBSTORE_AUTH_TOKEN', 'EBBSTORE_TOKENS'],
  ['EBBSTORE_TLSCLIENTCA', 'EBBSTORE_TLS_CLIENT_CA'],
  ['EBBSTORE_HTTP_PORT', 'EBBSTORE_HTTP'],
])('%s stops the start, and names %s', async (typed, meant) => {
  expect(await refusalOf({ [typed]: '7412' })).toContain(
    `"${typed}" is not a setting. Did you mean ${meant}?`,
  );
});

test.each(['EBBSTORE_TOKEN', 'EBBSTORE_TOKEN_FILE'])(
  '%s stops a server that would ask for none',
  async (name) => {
    const message = await refusalOf({ [name]: 'secret-secret-secret' }, '--insecure');
    expect(message).toMatch(new RegExp(`${name} .*--tokens`));
    expect(message).not.toContain('secret');
  },
);

test('the variables of clients, Kubernetes and Docker links stop nothing, and others are logged', async () => {
  const token = 'a-token-that-is-long-enough-to-be-taken';
  const injected = ['EBBSTORE', 'EBBSTORE_HTTP', 'EBBSTORE_DATA', 'EBBSTORE_CHECKPOINTS_0'].flatMap(
    (service) => [
      [`${service}_SERVICE_HOST`, '127.0.0.1'],
      [`${service}_SERVICE_PORT`, '7411'],
      [`${service}_SERVICE_PORT_HTTP`, '7412'],
      [`${service}_PORT`, 'tcp://127.0.0.1:7411'],
      [`${service}_PORT_7411_TCP`, 'tcp://127.0.0.1:7411'],
      [`${service}_PORT_7411_TCP_ADDR`, '127.0.0.1'],
      [`${service}_NAME`, '/worker/ebbstore'],
      [`${service}_ENV_EBBSTORE_DATA`, '/var/lib/ebbstore'],
    ],
  );
  const ofClients = ['SERVER', 'ADDRESS', 'TOKEN', 'TOKEN_FILE', 'CLIENT_TLS', 'CLIENT_CA', 'CLIENT_CERT'];
  const env = {
    ...Object.fromEntries([...injected, ...ofClients.map((name) => [`EBBSTORE_${name}`, token])]),
    EBBSTORE_CHECKPOINT: '',
    EBBSTORE_VERSION: '1',
    EBBSTORE_BENCH_CGROUP: '1',
    WEBSTORE_CONFIG: '1',
  };
  const server = await TestServer.start({ env, args: ['--tokens', fileWith(token)] });
  onTestFinished(() => server.dispose());
  expect(server.logs.flatMap(({ variables }) => variables ?? [])).toEqual([
    'EBBSTORE_VERSION',
    'EBBSTORE_BENCH_CGROUP',
  ]);
});

test('a checkpoint setting with no repository stops the start', async () => {
  expect(await refusalOf({}, '--checkpoint-interval', '60s')).toContain('--checkpoint-interval needs');
  expect(await refusalOf({ EBBSTORE_CHECKPOINT_KEEP: '3' })).toContain('EBBSTORE_CHECKPOINT_KEEP needs');
  expect(await refusalOf({}, '--config', fileWith('checkpointMaxAge: 1d'))).toContain('--checkpoints');
});

test.each([
  ['data: ~/x', '~'],
  ['data: $HOME/x', '$HOME'],
  ['data: s3://bucket/x', 'URL'],
  ['data: \'"/srv/x"\'', 'quotes'],
  ['data: 007', 'quotes'],
  ['tokens: /run/$(POD)/tokens', 'not expanded'],
  ['tlsKey: ~ops/key.pem', '~'],
  ['listen: [unix:~/sock]', '~'],
  ['http: unix:$run/http', '$run'],
  ['checkpoints: file:~/x', '~'],
])('the path in %j is refused', async (line, cause) => {
  const env = line.startsWith('listen') ? { EBBSTORE_LISTEN: '' } : {};
  expect(await refusalOf(env, '--config', fileWith(line))).toContain(cause);
});

test.each([
  [`file:\${DIR}/x`, 'DIR'],
  ['file://~/x', '~'],
  ['file://mnt/x', 'file:///'],
  ['file:///mnt/a#b', '#'],
  ['file: /mnt/x', 'space'],
  ['s3://bucket/orders-$STAGE', '$STAGE'],
  ['s3://bucket/orders\r', 'space'],
  ['s3://bucket/orders?endpoint=', 'empty'],
])('the repository %j is refused', async (url, cause) => {
  await expect(repositoryAt(url)).rejects.toThrow(cause);
});

test.each(['/mnt/c$/x', '/mnt/a~b', '/mnt/~x', '/mnt/a b', '/mnt/100%'])('%j is a path', async (path) => {
  expect((await repositoryAt(`file:${path}`)).identity).toBe(`file:${path}`);
});

test('names in the file are taken as they are written', async () => {
  const names = ['007', '1.10', '1e3', '0x1F', 'True', 'null', '7'];
  const states = names.map((name) => `${name}: { kind: value }`).join(', ');
  const merged = names.slice(1).map((name) => `  ${name}: { <<: *first }\n`);
  const { stores } = await readConfig(
    fileWith(`stores:\n  007: &first { states: { ${states} } }\n${merged.join('')}`),
  );
  expect([...stores.keys()].sort()).toEqual(names.toSorted());
  for (const { states } of stores.values())
    expect(states.map(({ name }) => name).sort()).toEqual(names.toSorted());
});

test.each([
  ['states: {v: {kind: value, ttl: 1M}}', 'months'],
  ['states: {v: {kind: decay, halfLife: 1y}}', 'years'],
  ['states: {v: {kind: value, codec: 1.10}}', 'quotes'],
  ['states: {v: {kind: map, mapKeyCodec: null}}', 'quotes'],
  ['states: {v: {kind: value, codec: !env CODEC}}', '!env'],
  ['watermarkInputs: [00, true]', 'quotes'],
])('a store with %j is refused', async (store, cause) => {
  await expect(readConfig(fileWith(`stores: {a: {${store}}}`))).rejects.toThrow(cause);
});

test('--require-repository refuses a repository until `checkpoints init` has created it', async () => {
  const parent = testDirectory();
  const repository = `file:${parent}/checkpoints`;
  const args = ['--checkpoints', repository, '--require-repository'];
  await expect(TestServer.start({ args })).rejects.toThrow('There is no checkpoint repository');
  expect(readdirSync(parent)).toEqual([]);

  for (const created of [true, false])
    expect(await ebbstoreJson(['checkpoints', 'init', repository])).toEqual({ repository, created });
  await (await TestServer.start({ args })).dispose();
  expect(await refusalOf({}, '--require-repository')).toContain('--checkpoints');
});
