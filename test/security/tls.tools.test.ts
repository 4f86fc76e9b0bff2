import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { credentials } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../support/certificates.js';
import { RawClient } from '../support/raw-client.js';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

async function serving(files, ...more: string[]) {
  const server = await TestServer.start({
    listen: ['127.0.0.1:0'],
    args: ['--tls-cert', files.cert, '--tls-key', files.key, ...more],
  });
  onTestFinished(() => server.dispose());
  return server;
}

/** Over a new connection. With no authority it speaks plain text. */
async function isServed({ address }, trusted?, identity?): Promise<boolean> {
  const pem = [trusted?.ca, identity?.clientKey, identity?.clientCert].map(
    (path) => path && readFileSync(path),
  );
  const security = trusted ? credentials.createSsl(...pem) : credentials.createInsecure();
  const client = new RawClient(address.replace('127.0.0.1', 'localhost'), undefined, security);
  const [outcome] = await Promise.allSettled([client.call('ListStores')]);
  client.close();
  return outcome.status === 'fulfilled';
}

const logged = (server, start: string) =>
  expect.poll(() => server.logs.filter(({ msg }) => msg.startsWith(start)).length, { timeout: 20_000 });

test('TLS serves those who trust it, follows new files, and outlives bad ones', async () => {
  const [first, second] = ['first', 'second'].map((name) => makeCertificates(testDirectory(), name));
  const server = await serving(first);
  expect([await isServed(server, first), await isServed(server, second), await isServed(server)]).toEqual([
    true,
    false,
    false,
  ]);

  // Half-way through a renewal, the certificate and the key do not match.
  copyFileSync(second.cert, first.cert);
  await logged(server, 'Kept the old').toBe(1);
  expect(await isServed(server, first)).toBe(true);
  copyFileSync(second.key, first.key);
  await logged(server, 'Reloaded').toBe(1);
  expect([await isServed(server, first), await isServed(server, second)]).toEqual([false, true]);
});

test('mutual TLS serves only those whom the authority signed for, and an emptied authority opens nothing', async () => {
  const [own, clients, others] = ['own', 'clients', 'others'].map((name) =>
    makeCertificates(testDirectory(), name),
  );
  const server = await serving(own, '--tls-client-ca', clients.ca);
  const served = async () => [
    await isServed(server, own, clients),
    await isServed(server, own, others),
    await isServed(server, own),
  ];
  expect(await served()).toEqual([true, false, false]);

  writeFileSync(clients.ca, '');
  await logged(server, 'Kept the old').toBe(1);
  expect(await served()).toEqual([true, false, false]);
  copyFileSync(others.ca, clients.ca);
  await logged(server, 'Reloaded').toBe(1);
  expect(await served()).toEqual([false, true, false]);
});
