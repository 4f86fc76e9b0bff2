import { once } from 'node:events';
import { statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { mayShowKeys } from '../../src/monitoring/http/access.js';
import { HttpListener } from '../../src/monitoring/http/listener.js';
import { parseAddress } from '../../src/server/listen.js';
import { bytes, Fixture } from '../server/fixture.js';
import { ebbstore } from '../support/command.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { boundAt, request, WITH_HTTP } from './http.js';
import { exercise, SECRET_KEY, SECRET_VALUE } from './workload.js';

const [FULL, READER, WRONG] = ['full', 'reader', 'wrong'].map((name) => `secret-token-of-${name}`);
const GUARDED = ['/', '/page.js', '/status.json', '/metrics'];

const statuses = (address, paths, options?) =>
  Promise.all(paths.map(async (path) => (await request(address, path, options)).status));

/** The detail of a state that was there when the server started, and so in its first sample. */
async function detailAfterRestart(fixture: Fixture, options?) {
  await exercise(fixture.client, 'a');
  fixture.client.close();
  await fixture.server.stop();
  const { metadata } = fixture.client;
  await fixture.resume();
  fixture.client.metadata.merge(metadata);
  await fixture.client.execute('a', { state: 'kept', key: bytes(SECRET_KEY), get: {} });
  const ask = async () =>
    JSON.parse((await request(boundAt(fixture.server), '/status.json?selected=a/kept', options)).body);
  await expect.poll(async () => (await ask()).detail, { timeout: 20_000 }).toBeDefined();
  return ask();
}

test('both listeners want a token and a known name, and the log holds no token, key or value', async () => {
  const tokens = join(testDirectory(), 'tokens');
  writeFileSync(tokens, `${FULL}\n${READER} read-only\n`);
  const fixture = await Fixture.forTest({
    args: [...WITH_HTTP, '--tokens', tokens, '--http-host', 'One.example', '--http-host', 'two.example'],
    env: {
      OTEL_METRICS_EXPORTER: 'prometheus',
      OTEL_EXPORTER_PROMETHEUS_HOST: 'localhost',
      OTEL_EXPORTER_PROMETHEUS_PORT: '0',
    },
  });
  const { server } = fixture;
  const bearer = (token: string, host = 'localhost') => ({
    headers: { authorization: `Bearer ${token}`, host },
  });
  for (const [address, paths] of [
    [boundAt(server), GUARDED],
    [boundAt(server, 'prometheus'), ['/metrics']],
  ]) {
    const all = (status: number) => paths.map(() => status);
    expect(await statuses(address, ['/livez', '/readyz'])).toEqual([200, 200]);
    for (const refused of [{}, bearer(WRONG), { auth: `${FULL}:` }, { auth: `:${WRONG}` }])
      expect(await statuses(address, paths, refused)).toEqual(all(401));
    for (const admitted of [bearer(FULL), bearer(READER), { auth: `anyone:${READER}` }])
      expect(await statuses(address, paths, admitted)).toEqual(all(200));
    for (const host of ['one.example:80', 'TWO.example.', hostname(), '127.0.0.2:1', '[::1]:1'])
      expect(await statuses(address, paths, bearer(FULL, host)), host).toEqual(all(200));
    for (const host of ['other.example', 'localhost.other.example', '127.0.0.1.example', 'x@localhost'])
      expect(await statuses(address, paths, bearer(FULL, host)), host).toEqual(all(421));
    expect(await statuses(address, paths, { ...bearer(FULL), method: 'POST' })).toEqual(all(405));
  }
  expect(await statuses(boundAt(server), ['/../package.json', '//', '/%'], bearer(FULL))).toEqual([
    404, 404, 404,
  ]);
  expect((await request(boundAt(server), '/')).headers['www-authenticate']).toMatch(/^Basic /);

  writeFileSync(tokens, `${FULL}\n${READER} mistyped\n`);
  await expect
    .poll(() => server.logs.some(({ msg }) => msg.startsWith('Kept the old')), { timeout: 20_000 })
    .toBe(true);
  writeFileSync(tokens, `${FULL}\n`);
  fixture.client.metadata.set('authorization', `Bearer ${WRONG}`);
  await expect(exercise(fixture.client, 'a')).rejects.toThrow('token');
  fixture.client.metadata.set('authorization', `Bearer ${FULL}`);
  await expect(fixture.client.call('Execute', bytes(SECRET_VALUE))).rejects.toThrow('not a valid');
  const { detail } = await detailAfterRestart(fixture, bearer(FULL));
  expect(detail.keys.hottest).toEqual([[SECRET_KEY, '100%']]);
  expect(JSON.stringify(server.logs) + server.errorOutput).not.toContain('secret');
});

test('a page on loopback shows no key while gRPC is on a private socket alone', async () => {
  const status = await detailAfterRestart(await Fixture.forTest({ args: WITH_HTTP }));
  expect(status.detail.shardEntries).toHaveLength(64);
  expect(JSON.stringify(status)).not.toContain('secret');
});

test('idle connections are bounded, and keep no probe out', async () => {
  const address = { path: join(testDirectory(), 'http') };
  const listener = new HttpListener({ address, security: {}, hosts: [], log: pino({ enabled: false }) });
  onTestFinished(() => listener.close());
  await listener.listen();
  const idle = [];
  while (idle.length < 300) {
    idle.push(connect(address.path).resume());
    await once(idle.at(-1), 'connect');
  }
  expect(await statuses(`unix:${address.path}`, ['/livez'])).toEqual([200]);
  await expect.poll(() => idle.findIndex(({ closed }) => !closed), { timeout: 5000 }).toBe(301 - 256);
});

const SECURITIES = {
  nothing: {},
  tokens: { tokens: {} },
  certificates: { tls: { value: { ca: bytes('') } } },
};

test.each([
  ['127.0.0.1:1', 'unix:/s', 'nothing', false],
  ['127.0.0.1:1', '127.0.0.1:2', 'nothing', true],
  ['0.0.0.0:1', '127.0.0.1:2', 'nothing', false],
  ['0.0.0.0:1', '192.0.2.1:2', 'nothing', false],
  ['[::]:1', '0.0.0.0:2', 'nothing', false],
  ['192.0.2.1:1', '0.0.0.0:2', 'nothing', true],
  ['0.0.0.0:1', 'unix:/s', 'tokens', true],
  ['unix:/h', '127.0.0.1:2', 'nothing', true],
  ['unix:/h', '127.0.0.1:2', 'certificates', false],
  ['unix:/h', 'unix:/s', 'certificates', true],
])('HTTP at %s, gRPC at %s, guarded by %s: keys are shown: %s', (http, grpc, guard, isShown) => {
  expect(mayShowKeys(parseAddress(http), [parseAddress(grpc)], SECURITIES[guard])).toBe(isShown);
});

test.each([
  [['--http', '0.0.0.0:0'], {}, 'Anybody who can reach "0.0.0.0:0"'],
  [
    [],
    {
      OTEL_METRICS_EXPORTER: 'prometheus',
      OTEL_EXPORTER_PROMETHEUS_HOST: '::',
      OTEL_EXPORTER_PROMETHEUS_PORT: '0',
    },
    'Anybody who can reach "[::]:0"',
  ],
  [['--http-host', 'https://one.example'], {}, '--http-host must be a host name'],
])('%j with %j does not start', async (args, env, message) => {
  const directory = testDirectory();
  const { code, stderr } = await ebbstore(
    ['serve', '--data', directory, '--listen', `unix:${directory}/sock`, ...args],
    { env },
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test('a server that is still starting is live and not ready', async () => {
  const repository = createServer();
  onTestFinished(() => repository.close().closeAllConnections());
  await once(repository.listen(0, '127.0.0.1'), 'listening');
  const socket = join(testDirectory(), 'http');
  const starting = TestServer.start({
    args: ['--http', `unix:${socket}`, '--checkpoints', 's3://bucket/prefix'],
    env: {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${repository.address().port}`,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
    },
  });
  const [, held] = await Promise.race([once(repository, 'request'), starting]);
  expect(await statuses(`unix:${socket}`, ['/livez', '/readyz', '/metrics'])).toEqual([200, 503, 503]);
  expect(statSync(socket).mode & 0o077).toBe(0);

  repository.on('request', (_request, response) => response.writeHead(403).end());
  held.writeHead(403).end();
  await expect(starting).rejects.toThrow('exited');
});
