import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { connect, json, valueState } from '@ebbstore/client';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../../../test/support/certificates.js';
import { TestServer, temporaryDirectory } from '../../../test/support/server.js';
import { collect } from './fixture.js';

const FULL = 'full-token-0123456789';
const READ_ONLY = 'read-token-0123456789';
const states = { v: valueState(json()) };

const directory = temporaryDirectory();
const [files, strangers] = [makeCertificates(directory), makeCertificates(directory, 'other')];
writeFileSync(join(directory, 'tokens'), `${FULL}\n${READ_ONLY} read-only\n`);
const server = await TestServer.start({
  directory,
  listen: ['127.0.0.1:0', `unix:${join(directory, 'sock')}`],
  args: [
    ...['--tls-cert', files.cert, '--tls-key', files.key, '--tls-client-ca', files.ca],
    ...['--tokens', join(directory, 'tokens')],
  ],
});
afterAll(() => server.dispose().then(() => rmSync(directory, { recursive: true })));

const identityOf = ({ clientCert, clientKey }) => ({
  cert: readFileSync(clientCert),
  key: readFileSync(clientKey),
});
const tls = { ca: readFileSync(files.ca), ...identityOf(files), serverName: 'localhost' };

function clientWith(options = {}, address = server.address) {
  const client = connect(address, { tls, token: FULL, connectTimeout: '30s', ...options });
  onTestFinished(() => client.close());
  return client;
}

test('mutual TLS and a token reach every kind of call', async () => {
  const client = clientWith({ token: `${FULL}\n` });
  const store = await client.open('all', states);
  expect(await store.v.put('k', 1)).toBe('stored');
  await client.restore('copy', client.snapshot('all'));
  const owner = await client.own('copy', states);
  expect(await owner.transaction(() => owner.v.get('k'))).toBe(1);
  expect(await collect(owner.v.scan())).toHaveLength(1);
  await owner.release();
});

test('a missing or wrong token is refused, on a socket too, and is known to have changed nothing', async () => {
  const refused = { reason: 'UNAUTHENTICATED', outcomeUnknown: false };
  let token = FULL;
  const store = await clientWith({ token: () => token }).open('tokens', states);
  token = 'wrong';
  await expect(store.v.put('k', 1)).rejects.toMatchObject(refused);
  token = FULL;
  expect(await store.v.get('k')).toBeUndefined();
  await expect(clientWith({ token: undefined }).own('tokens', states)).rejects.toMatchObject(refused);
  const onSocket = (options) =>
    clientWith({ tls: false, ...options }, server.addresses[1]).admin.listStores();
  await expect(onSocket({ token: undefined })).rejects.toMatchObject(refused);
  expect(await onSocket({})).toContain('tokens');
});

test('a read-only token reads, and cannot write', async () => {
  await (await clientWith().open('read', states)).v.put('k', 1);
  const reader = clientWith({ token: READ_ONLY });
  const store = await reader.open('read', states);
  const denied = { reason: 'PERMISSION_DENIED', outcomeUnknown: false };
  await expect(store.v.put('k', 2)).rejects.toMatchObject(denied);
  await expect(reader.own('read', states)).rejects.toMatchObject(denied);
  expect(await store.v.get('k')).toBe(1);
});

test.each([
  ['an untrusted server', { ...tls, ca: readFileSync(strangers.ca) }, /certificate/],
  ['a server of another name', { ...tls, serverName: 'elsewhere.test' }, /altnames/],
  ['a server of another IP address', { ...tls, serverName: '127.0.0.2' }, /altnames/],
  ['an untrusted client', { ...tls, ...identityOf(strangers) }, /nothing was sent/],
  ['a client with no certificate', { ca: tls.ca, serverName: tls.serverName }, /nothing was sent/],
  ['a client without TLS', false, /nothing was sent/],
])('%s makes no connection', async (_name, given, message) => {
  await expect(clientWith({ tls: given, connectTimeout: '1s' }).admin.listStores()).rejects.toMatchObject({
    code: 'UNAVAILABLE',
    message: expect.stringMatching(message),
  });
});

test.each([
  ['the address', undefined],
  ['serverName', '127.0.0.1'],
])(
  'an IP address in %s is checked against the certificate, and not sent as a name',
  async (_name, serverName) => {
    const names: string[] = [];
    const front = createServer({
      cert: readFileSync(files.cert),
      key: readFileSync(files.key),
      SNICallback(name, done) {
        names.push(name);
        done(null);
      },
    });
    await once(front.listen(0, '127.0.0.1'), 'listening');
    const options = { tls: { ...tls, serverName } };
    const toFront = clientWith(options, `127.0.0.1:${front.address().port}`);
    const asked = toFront.admin.listStores().catch(() => {});
    const [socket] = await once(front, 'secureConnection');
    await toFront.close();
    await asked;
    socket.destroy();
    front.close();
    expect(names.filter((name) => isIP(name))).toEqual([]);
    expect(await clientWith(options).admin.listStores()).toBeInstanceOf(Array);
  },
);
