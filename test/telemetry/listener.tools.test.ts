import { spawn } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Fixture } from '../server/fixture.js';
import { makeCertificates } from '../support/certificates.js';
import { cleanEnvironment, EBBSTORE } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { boundAt, request, WITH_HTTP } from './http.js';

test("HTTP has the server's certificates, follows them, and wants a client's for all but the probes", async () => {
  const [first, second] = ['first', 'second'].map((name) => makeCertificates(testDirectory(), name));
  const [old, renewed] = [first, second].map((files) => ({
    ca: readFileSync(files.ca),
    cert: readFileSync(files.clientCert),
    key: readFileSync(files.clientKey),
  }));
  const { server } = await Fixture.forTest({
    args: [...WITH_HTTP, '--tls-cert', first.cert, '--tls-key', first.key, '--tls-client-ca', first.ca],
  });
  const get = (path: string, options) => request(boundAt(server), path, options);
  await expect(get('/livez', {})).rejects.toThrow();
  expect((await get('/readyz', { ca: old.ca })).status).toBe(200);
  for (const [caller, status] of [
    [old, 200],
    [{ ca: old.ca }, 403],
    [{ ...renewed, ca: old.ca }, 403],
  ]) {
    const options = { ...caller, agent: new Agent({ keepAlive: false }) };
    expect(await get('/metrics', options)).toMatchObject({ status, isResumed: false });
    expect(await get('/metrics', options)).toMatchObject({ status, isResumed: true });
  }

  for (const file of ['cert', 'key', 'ca']) copyFileSync(second[file], first[file]);
  await expect.poll(async () => (await get('/', renewed)).status, { timeout: 20_000 }).toBe(200);
  expect((await get('/', { ...old, ca: renewed.ca })).status).toBe(403);
});

test('on a terminal, the log is lines for people', async () => {
  const command = 'exec "$NODE" "$MAIN" serve --listen unix:sock --http 127.0.0.1:0';
  const terminal = spawn('script', ['--quiet', '--command', command, '/dev/null'], {
    cwd: testDirectory(),
    env: { ...cleanEnvironment(), SHELL: '/bin/sh', NODE: process.execPath, MAIN: EBBSTORE },
  });
  onTestFinished(() => void terminal.kill());
  let output = '';
  terminal.stdout.on('data', (chunk) => {
    output += chunk;
  });
  const shown = expect.poll(() => stripVTControlCharacters(output), { timeout: 30_000 });
  await shown.toMatch(/^\[[\d:.]+\] INFO: Ready \{"addresses":\["unix:.*"\],"http":"127\.0\.0\.1:\d+"\}\r$/m);
  terminal.stdin.write('\x03');
  await shown.toMatch(/INFO: Stopped/);
});
