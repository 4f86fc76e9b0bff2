// Runs the commands of docs/operations that need openssl, grpcurl, ghz or an S3 server.
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../support/certificates.js';
import { ebbstore } from '../support/command.js';
import { BUCKET, isInstalled, startS3 } from '../support/s3.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { serveAsWritten, shellOf } from './operations-pages.js';
import { runShell } from './run-shell.js';
import { ROOT, replaced } from './snippets.js';

test('the two tokens give full and read-only access over TLS', async () => {
  const directory = testDirectory();
  const { ca, cert, key } = makeCertificates(directory);
  copyFileSync(cert, join(directory, 'server.pem'));
  copyFileSync(key, join(directory, 'server-key.pem'));
  const lines = shellOf('security', 'Tokens').split('\n');
  const serve = replaced(lines.pop(), '0.0.0.0:7411', '127.0.0.1:0');
  await runShell(lines.join('\n'), { address: '', directory });
  const { address } = await serveAsWritten(serve, directory, {
    listen: [],
    through: ['env', '-C', directory],
  });

  const [full, readOnly] = readFileSync(join(directory, 'tokens'), 'utf8').match(/^\w+/gm);
  const errorOfDrop = async (EBBSTORE_TOKEN: string) =>
    (await ebbstore(['drop', 's', '--yes', '--server', address, '--ca', ca], { env: { EBBSTORE_TOKEN } }))
      .stderr;
  expect(await errorOfDrop(readOnly)).toContain('PERMISSION_DENIED');
  expect(await errorOfDrop(full)).toContain('STORE_NOT_FOUND');
});

test('ghz loads the store that grpcurl opens, and every call succeeds', async () => {
  const server = await TestServer.start({ listen: ['127.0.0.1:0'] });
  onTestFinished(() => server.dispose());
  const script = shellOf('load-testing', 'Against a server of your own')
    .replaceAll('bench/ghz', join(ROOT, 'bench/ghz'))
    .replaceAll('ghz --config', 'ghz --duration 300ms --config');
  const output = await runShell(script, server);
  expect(output.match(/(?<=^ +\[)[A-Za-z]+(?=\] +\d+ responses)/gm)).toEqual(['OK', 'OK']);
});

test.runIf(isInstalled('minio'))('each form of an S3 URL starts a repository under its prefix', async () => {
  const s3 = await startS3('minio');
  onTestFinished(s3.stop);
  const lines = [
    shellOf('checkpoints', 'Checkpoints'),
    shellOf('repository', 'The checkpoint repository').split('\n').at(-1),
    shellOf('repository', 'Cloudflare R2'),
  ];
  for (const [index, line] of lines.entries()) {
    const local = replaced(line, 'bucket/ebbstore', `${BUCKET}/${index}`).replace(
      /https?:[^&]+/,
      s3.endpoint,
    );
    await serveAsWritten(local, testDirectory(), { env: s3.env });
    const listing = new ListObjectsV2Command({ Bucket: BUCKET, Prefix: `${index}/repository.json` });
    expect((await s3.client.send(listing)).KeyCount, line).toBe(1);
  }
});
