import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { testDirectory } from '../../test/support/storage.js';
import { formatAddress, listen, parseAddress } from './listen.js';

function listenAt(address) {
  const server = new Server();
  onTestFinished(() => server.forceShutdown());
  const bind = promisify(server.bindAsync.bind(server));
  return listen(address, () => bind(formatAddress(address), ServerCredentials.createInsecure()));
}

test('addresses are host:port or unix:PATH', () => {
  expect(['localhost:7411', '[::1]:0', 'unix:sock', 'unix:///run/sock'].map(parseAddress)).toEqual([
    { host: 'localhost', port: 7411 },
    { host: '[::1]', port: 0 },
    { path: resolve('sock') },
    { path: '/run/sock' },
  ]);
  for (const text of ['', '7411', 'localhost', 'unix:', 'localhost:65536', 'http://localhost:1']) {
    expect(() => parseAddress(text)).toThrow('Write host:port or unix:PATH');
  }
});

test('a port that is taken is named', async () => {
  const bound = await listenAt({ host: '127.0.0.1', port: 0 });
  await expect(listenAt(bound)).rejects.toThrow(new RegExp(`127.0.0.1:${bound.port}.*already in use`));
});

test('a socket that cannot be made is refused with the cause, and no file is harmed', async () => {
  const directory = testDirectory();
  writeFileSync(join(directory, 'file'), 'precious');
  await expect(listenAt({ path: join(directory, 'file') })).rejects.toThrow('not a socket');
  await expect(listenAt({ path: join(directory, 'missing/sock') })).rejects.toThrow('no such file');
  expect(readdirSync(directory)).toEqual(['file']);
  expect(readFileSync(join(directory, 'file'), 'utf8')).toBe('precious');
});

test('the longest socket path is bound uncut', async () => {
  const directory = testDirectory();
  const name = 's'.repeat((process.platform === 'linux' ? 106 : 102) - directory.length);
  await listenAt({ path: join(directory, name) });
  expect(readdirSync(directory)).toEqual([name]);
});
