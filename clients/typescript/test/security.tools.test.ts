import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { connect, json, valueState } from '@ebbstore/client';
import { Server, ServerCredentials, status } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../../../test/support/server.js';

function selfSigned(name) {
  const directory = temporaryDirectory();
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key -out cert -subj /CN=${name} -addext subjectAltName=DNS:${name}`;
  execFileSync('openssl', request.split(' '), { cwd: directory, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((file) => readFileSync(join(directory, file)));
  rmSync(directory, { recursive: true });
  return { key, cert };
}

test('mutual TLS and a token reach calls and streams', async () => {
  const [ours, theirs] = [selfSigned('sidecar.test'), selfSigned('worker.test')];
  const server = new Server();
  onTestFinished(() => server.forceShutdown());
  const serve = (method, answer) => {
    const handle = (call) => {
      if (call.metadata.get('authorization')[0] !== 'Bearer right') {
        call.emit('error', { code: status.UNAUTHENTICATED, details: 'Wrong token.' });
      } else call.on('data', () => call.write(Buffer.from(answer))).on('end', () => call.end());
    };
    server.register(
      `/ebbstore.v1.StateService/${method}`,
      handle,
      (bytes) => bytes,
      (bytes) => bytes,
      'bidi',
    );
  };
  serve('Open', []);
  serve('Pipeline', [0x0a, 0]);
  const pair = { private_key: ours.key, cert_chain: ours.cert };
  const port = await promisify(server.bindAsync.bind(server))(
    '127.0.0.1:0',
    ServerCredentials.createSsl(theirs.cert, [pair], true),
  );
  const tls = { ...theirs, ca: ours.cert, serverName: 'sidecar.test' };
  const open = (options) => {
    const client = connect(`127.0.0.1:${port}`, { tls, token: 'right', ...options });
    onTestFinished(() => client.close());
    return client.open('s', { v: valueState(json()) });
  };

  expect(await (await open({ token: 'right\n' })).v.put('k', 1)).toBe('stored');
  let token = 'right';
  const store = await open({ token: () => token });
  token = 'wrong';
  const refused = { reason: 'UNAUTHENTICATED', outcomeUnknown: false };
  await expect(store.v.put('k', 1)).rejects.toMatchObject(refused);
  await expect(open({ token: undefined })).rejects.toMatchObject(refused);
  await expect(open({ tls: { ...tls, ca: theirs.cert }, connectTimeout: 500 })).rejects.toThrow(
    /certificate/,
  );
  const anonymous = { ca: tls.ca, serverName: tls.serverName };
  await expect(open({ tls: anonymous, connectTimeout: 500 })).rejects.toMatchObject({ code: 'UNAVAILABLE' });
});
