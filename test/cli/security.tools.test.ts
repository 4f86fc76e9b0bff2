import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../support/certificates.js';
import { ebbstore } from '../support/command.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

const FULL = 'full-0123456789abcdef';
const READER = 'read-0123456789abcdef';

test('commands use TLS, a client certificate and a token, from flags or from variables', async () => {
  const cwd = testDirectory();
  const { ca, cert, key, clientCert, clientKey } = makeCertificates(cwd);
  writeFileSync(join(cwd, 'tokens'), `${FULL}\n${READER} read-only\n`);
  writeFileSync(join(cwd, 'token'), `\ufeff${FULL}\r\n`);
  writeFileSync(join(cwd, 'config'), 'stores: { s: { states: { v: { kind: value } } } }');
  const server = await TestServer.start({
    listen: ['127.0.0.1:0', `unix:${cwd}/sock`],
    args: [
      ...['--tls-cert', cert, '--tls-key', key, '--tls-client-ca', ca],
      ...['--tokens', join(cwd, 'tokens'), '--config', join(cwd, 'config')],
    ],
  });
  onTestFinished(() => server.dispose());

  const flags = ['--ca', ca, '--cert', clientCert, '--key', clientKey, '--token-file', 'token'];
  expect(await ebbstore(['put', 's', 'v', 'k', '1', '--server', server.address, ...flags], { cwd })).toEqual({
    code: 0,
    stdout: 'Stored 1 B.\n',
    stderr: '',
  });
  const env = {
    EBBSTORE_SERVER: server.address,
    EBBSTORE_CLIENT_CA: ca,
    EBBSTORE_CLIENT_CERT: clientCert,
    EBBSTORE_CLIENT_KEY: clientKey,
    EBBSTORE_TOKEN: READER,
  };
  const anonymous = { EBBSTORE_CLIENT_CERT: '', EBBSTORE_CLIENT_KEY: '' };
  for (const [command, changes, code, said] of [
    ['get s v k', {}, 0, 'Value:'],
    ['snapshot s s.ebb', {}, 0, 'Saved s'],
    ['get s v k', { EBBSTORE_SERVER: server.addresses[1] }, 0, 'Value:'],
    ['health', { EBBSTORE_TOKEN: '' }, 0, 'Serving'],
    ['put s v k 2', {}, 1, 'PERMISSION_DENIED'],
    ['stores', { EBBSTORE_TOKEN: '' }, 1, '--token-file'],
    ['stores --token-file=tokens', {}, 2, 'one token'],
    ['stores', anonymous, 4, 'TLS options'],
    ['stores', { ...anonymous, EBBSTORE_CLIENT_CA: '' }, 4, 'TLS options'],
    ['stores', { ...anonymous, EBBSTORE_CLIENT_CA: '', EBBSTORE_CLIENT_TLS: 'true' }, 4, 'certificate'],
    ['stores', { EBBSTORE_CLIENT_KEY: key }, 2, 'must be a pair'],
  ]) {
    const result = await ebbstore(command.split(' '), { cwd, env: { ...env, ...changes } });
    expect(result.stdout + result.stderr, command).toContain(said);
    expect(result.stdout + result.stderr).not.toContain('0123456789abcdef');
    expect(result.code, command).toBe(code);
  }
});

test('a trusted certificate that names another host is refused', async () => {
  const { ca, clientCert, clientKey } = makeCertificates(testDirectory());
  const server = await TestServer.start({
    listen: ['127.0.0.1:0'],
    args: ['--tls-cert', clientCert, '--tls-key', clientKey],
  });
  onTestFinished(() => server.dispose());
  expect(await ebbstore(['health', '--server', server.address, '--ca', ca])).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('does not match'),
  });
});
